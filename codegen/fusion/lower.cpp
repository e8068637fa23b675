#include "codegen/fusion/lower.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

using ir::Op;

/// Where each stored value first went.
using Homes = std::unordered_map<int, Kernel::Operand>;

class Lowering {
public:
    Lowering(const ir::Graph& graph, const GraphSpec& spec, Homes& homes)
        : graph_(graph), spec_(spec), homes_(homes) {}

    Kernel run(const Group& group) && {
        kernel_.domain = graph_.shape(group.domain);
        kernel_.row_axes = group.row_axes;
        kernel_.is_batch_invariant = spec_.is_batch_invariant;
        for (const int value : group.reloaded) {
            Kernel::Operand home = homes_.at(value);
            home.axes = ir::varying_axes(graph_.shape_of(value));
            home.is_written = home.is_partial = false;
            append(value, {{Op::load, home.type}, home.axes, 0, add_operand(home)});
        }
        for (const int value : group.computed) compute(value);
        for (const Group::Root& root : group.roots)
            store(root, std::ranges::count(group.roots, root.value, &Group::Root::value) == 1);
        return std::move(kernel_);
    }

private:
    int add_operand(const Kernel::Operand& operand) {
        kernel_.operands.push_back(operand);
        return static_cast<int>(kernel_.operands.size()) - 1;
    }

    /// A window on a tensor or a spill. Any indices are the last operands of the step `indexed`.
    Kernel::Operand operand_of(int buffer, int shape, int window, const Kernel::Step* indexed) const {
        const ir::Spill* spill = graph_.find_spill(buffer);
        Kernel::Operand operand{buffer, spill != nullptr ? spill->type : spec_.tensors[buffer].type,
                                ir::varying_axes(graph_.shape(shape))};
        if (window < 0) return operand;
        operand.window = graph_.window(window);
        operand.spill_elements = spill != nullptr ? spill->elements : 0;
        operand.is_status = spill != nullptr && spill->is_status;
        if (indexed == nullptr) return operand;
        operand.index_extents = indexed->index_extents;
        operand.indices.assign(indexed->operands.end() - std::ssize(operand.index_extents),
                               indexed->operands.end());
        return operand;
    }

    /// Gathers that differ only in their indices need one pointer between them.
    void share_pointer(const ir::Value& load, int operand) {
        if (load.operands.empty()) return;
        const auto [first, is_new] = gathers_.try_emplace({load.buffer, load.window}, operand);
        if (!is_new) kernel_.operands[operand].shares = first->second;
    }

    void append(int value, Kernel::Step step) {
        step_of_[value] = static_cast<int>(kernel_.body.size());
        kernel_.body.push_back(std::move(step));
    }

    void compute(int id) {
        const ir::Value& value = graph_.values[id];
        Kernel::Step step{value.instruction(), ir::varying_axes(graph_.shape(value.shape))};
        for (int& operand : step.operands) {
            operand = step_of_.at(operand);
            step.sweep = std::max(step.sweep, kernel_.body[operand].sweep);
        }
        switch (value.op) {
            case Op::load:
                step.source = add_operand(operand_of(value.buffer, value.shape, value.window, &step));
                step.buffer = -1;
                share_pointer(value, step.source);
                break;
            case Op::index:
                step.source = add_operand({-1, value.type, step.axes});
                if (value.has_border()) kernel_.operands.back().window = graph_.window(value.window);
                step.axis = -1;
                break;
            case Op::scatter: step.buffer = -1; break;
            case Op::scalar:
                step.slot = static_cast<int>(kernel_.scalars.size());
                kernel_.scalars.push_back(graph_.scalars[value.slot]);
                break;
            case Op::scan:
            case Op::reduce: step.sweep += value.is_follower() ? 0 : 1; break;
            case Op::partial:
                step.axes &= ~1U;
                kernel_.split_axes |= value.reduced & ~kernel_.row_axes;
                kernel_.partials = graph_.shape(value.shape)[0].partials;
                break;
            default: break;
        }
        append(id, std::move(step));
    }

    /// Encoding a float rounds it, so a conversion before that would be done twice.
    int unrounded(int step, DataType encoding) const {
        const Kernel::Step& last = kernel_.body[step];
        const bool only_rounds = last.op == Op::convert && last.type == encoding &&
                                 register_of(last.type) == Register::f32 &&
                                 register_of(kernel_.body[last.operands[0]].type) == Register::f32;
        return only_rounds ? last.operands[0] : step;
    }

    bool is_operand(int step) const {
        return std::ranges::any_of(kernel_.body, [&](const Kernel::Step& user) {
            return std::ranges::count(user.operands, step) > 0;
        });
    }

    void store(const Group::Root& root, bool is_only_store) {
        int step = step_of_.at(root.value);
        Kernel::Step& stored = kernel_.body[step];
        Kernel::Operand operand{first_value_buffer(graph_) + root.value, graph_.values[root.value].type,
                                stored.axes, true, stored.op == Op::partial};
        if (root.output >= 0) {
            const ir::Output& output = graph_.outputs[root.output];
            operand = operand_of(output.tensor, output.shape, output.window,
                                 stored.op == Op::scatter ? &stored : nullptr);
            operand.is_written = true;
            if (stored.op == Op::scatter) operand.combines = stored.mode;
            const ir::Value& value = graph_.values[root.value];
            if (output.is_base && output.window < 0 && value.op == Op::load && value.window < 0 &&
                value.shape == output.shape && value.type == operand.type)
                operand.copies = value.buffer;
        }
        // The selection then holds unrounded values, so nothing else may read it.
        if (stored.op == Op::select && stored.type == operand.type && is_only_store && !is_operand(step)) {
            for (int& side : std::span(stored.operands).subspan(1)) side = unrounded(side, operand.type);
        }
        int& encoded = stored.op == Op::scatter ? stored.operands[0] : step;
        encoded = unrounded(encoded, operand.type);
        if (root.output < 0 || !graph_.outputs[root.output].is_base) homes_.try_emplace(root.value, operand);
        kernel_.stores.push_back({add_operand(operand), step});
    }

    const ir::Graph& graph_;
    const GraphSpec& spec_;
    Homes& homes_;
    Kernel kernel_;
    std::unordered_map<int, int> step_of_;
    std::map<std::pair<int, int>, int> gathers_;  // operands, by buffer and window
};

}  // namespace

std::vector<Kernel> lower_groups(const ir::Graph& graph, const GraphSpec& spec,
                                 const std::vector<Group>& groups) {
    Homes homes;
    std::vector<Kernel> kernels;
    kernels.reserve(groups.size());
    for (const Group& group : groups) kernels.push_back(Lowering(graph, spec, homes).run(group));
    return kernels;
}

}  // namespace hipfuse
