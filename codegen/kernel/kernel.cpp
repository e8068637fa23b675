#include "codegen/kernel/kernel.hpp"

#include <algorithm>
#include <optional>

#include "codegen/base/types.hpp"

namespace hipfuse {

bool have_one_body(const Kernel& a, const Kernel& b) {
    const auto operand = [](const Kernel::Operand& o) {
        return std::tuple(o.buffer < 0, o.type, o.axes, o.is_written, o.is_partial, o.shares, o.is_status);
    };
    const auto store = [](const Kernel::Store& s) { return std::pair(s.operand, s.step); };
    return a.row_axes == b.row_axes && std::ranges::equal(a.operands, b.operands, {}, operand, operand) &&
           std::ranges::equal(a.stores, b.stores, {}, store, store) &&
           std::ranges::equal(a.body, b.body, std::equal_to<ir::Instruction>{});
}

std::vector<int> needed_by(const Kernel& kernel, const std::vector<int>& steps) {
    const std::vector<Kernel::Step>& body = kernel.body;
    std::vector<bool> is_needed(body.size());
    for (const int step : steps) is_needed[step] = true;
    std::vector<int> needed;
    for (int step = static_cast<int>(body.size()); step-- > 0;) {
        if (!is_needed[step] || body[step].is_reduction()) continue;
        needed.push_back(step);
        for (const int operand : body[step].operands) is_needed[operand] = true;
    }
    std::ranges::reverse(needed);
    return needed;
}

std::vector<int> roots_of_sweep(const Kernel& kernel, int sweep, int sweeps) {
    std::vector<int> roots;
    const bool is_last = sweep + 1 >= sweeps;
    for (const Kernel::Step& step : kernel.body) {
        if (step.op == ir::Op::reduce ? step.sweep == sweep + 1 : step.op == ir::Op::partial && is_last)
            std::ranges::copy(step.terms(), std::back_inserter(roots));
    }
    for (const Kernel::Store& store : kernel.stores) {
        const Kernel::Operand& operand = kernel.operands[store.operand];
        const bool covers_row = kernel.row_axes == 0 || (operand.axes & kernel.row_axes) != 0;
        if (is_last && covers_row && !operand.is_partial) roots.push_back(store.step);
    }
    return roots;
}

/// A board's load only names its memory, so no register holds it.
static bool is_board(const Kernel& kernel, const Kernel::Step& step) {
    return step.op == ir::Op::load && step.axes == 0 &&
           std::ranges::any_of(kernel.body, [&](const Kernel::Step& user) {
               return user.has_board && &kernel.body[user.operands.back()] == &step;
           });
}

static Extent least_board_words(const Kernel& kernel) {
    std::optional<Extent> least;
    for (const Kernel::Step& step : kernel.body) {
        if (step.op == ir::Op::scan && !step.has_board) return 0;
        if (!step.has_board) continue;
        const Extent& own = kernel.operands[kernel.body[step.operands.back()].source].spill_elements;
        least = least && *least != own ? least_of(*least, own) : own;
    }
    return least.value_or(0);
}

BodyTraits traits_of(const Kernel& kernel) {
    BodyTraits traits{.is_batch_invariant = kernel.is_batch_invariant};
    const auto words = [](const Kernel::Step& step) { return size_of(register_of(step.type)) / 4; };
    for (const Kernel::Step& step : kernel.body) {
        (step.axes != 0 || step.has_fields() ? traits.cost : traits.fixed_cost) += ir::cost_of(step);
        if (step.axes != 0 && step.sweep == 0 && (step.axes & (kernel.row_axes | kernel.split_axes)) == 0)
            traits.steady_cost += ir::cost_of(step);
        if (step.axes != 0) traits.costliest_step = std::max(traits.costliest_step, ir::cost_of(step));
        if (step.is_reduction() && !step.is_follower()) {
            traits.accumulator_words += words(step);
            for (const int term : step.terms().subspan(1))
                traits.accumulator_words += words(kernel.body[term]);
            traits.most_fields = std::max(traits.most_fields, static_cast<int>(step.terms().size()));
        }
        if (step.op == ir::Op::reduce) traits.rounds = std::max(traits.rounds, step.sweep);
        traits.scans |= step.op == ir::Op::scan;
        traits.has_wide_values |= words(step) == 2 && !is_board(kernel, step);
    }
    traits.sweeps = std::max(traits.rounds, 1);
    traits.board_words = least_board_words(kernel);
    if (traits.scans) return traits;

    for (const Kernel::Store& store : kernel.stores) {
        const Kernel::Step& step = kernel.body[store.step];
        const bool covers_row =
            step.op == ir::Op::partial || (kernel.operands[store.operand].axes & kernel.row_axes) != 0;
        if (covers_row) traits.sweeps = std::max(traits.sweeps, step.sweep + 1);
    }

    // A step runs in the first sweep that wants it, and is kept until the last.
    std::vector<int> first(kernel.body.size(), traits.sweeps - 1);
    std::vector<int> last(kernel.body.size(), 0);
    for (const Kernel::Store& store : kernel.stores) last[store.step] = traits.sweeps - 1;
    for (std::size_t user = kernel.body.size(); user-- > 0;) {
        const Kernel::Step& step = kernel.body[user];
        const int sweep = step.op == ir::Op::reduce ? step.sweep - 1 : first[user];
        for (const int operand : step.operands) {
            first[operand] = std::min(first[operand], sweep);
            last[operand] = std::max(last[operand], sweep);
        }
    }
    for (int boundary = 1; boundary < traits.sweeps; ++boundary) {
        int kept = 0;
        for (std::size_t id = 0; id < kernel.body.size(); ++id) {
            const Kernel::Step& step = kernel.body[id];
            const bool loads_early = step.op == ir::Op::load && step.axes == ir::varying_axes(kernel.domain);
            if ((step.axes & kernel.row_axes) != 0 && (loads_early || first[id] < boundary) &&
                last[id] >= boundary) {
                kept += words(step);
            }
        }
        traits.kept_words = std::max(traits.kept_words, kept);
    }
    return traits;
}

}  // namespace hipfuse
