#include "codegen/schedule/steps.hpp"

#include <algorithm>

namespace hipfuse {
namespace {

using ir::Op;

constexpr int least_stash_saving = 8;      // instructions per element
constexpr int least_shared_quotients = 4;  // for a divisor's reciprocal to pay for itself

bool is_float_division(const Kernel::Step& step) {
    return step.op == Op::mode && step.mode == PointwiseMode::DIV && step.type == DataType::FLOAT;
}

/// Whether all elements of a lane's vector along a run are at one address of an operand.
bool repeats_in_vector(const Variant& variant, const Access& access, int run) {
    const Addressing& addressing = access.runs[run];
    return !addressing.segments.empty() && addressing.segments[0].stride.is(0) &&
           addressing.crossing == Addressing::Crossing::never && !variant.runs[run].has_partial_vectors &&
           access.staging < 0 && !access.has_slab();
}

/// For each step, how many of a lane's elements along a run, from any multiple of that number on, are equal.
std::vector<int> equal_elements(const Kernel& kernel, const Variant& variant,
                                const std::vector<RunMask>& varies, int run) {
    const Factors& factors = variant.runs[run].factors;
    std::vector<int> counts;
    for (const Kernel::Step& step : kernel.body) {
        int count = factors.per_lane();
        if (has_run(varies[counts.size()], run)) {
            if (step.source >= 0 && has_run(variant.accesses[step.source].varies, run))
                count = repeats_in_vector(variant, variant.accesses[step.source], run) ? factors.vector : 1;
            for (const int operand : step.operands) count = std::min(count, counts[operand]);
            if (step.is_reduction()) count = 1;
        }
        counts.push_back(count);
    }
    return counts;
}

void add_shares(Division& division, int run, int elements, int equal_numerators, int equal_divisors) {
    division.runs |= 1U << run;
    const auto next = [](int place, int period) { return place - place % period + period; };
    for (int first = 0; first < elements;) {
        const int end = std::min({elements, next(first, Division::batch), next(first, equal_divisors)});
        if (end - first >= least_shared_quotients && end > next(first, equal_numerators))
            division.shares.push_back({run, first, end - first});
        first = end;
    }
}

/// Whether the rest of the kernel, given this step and without the stores that are ready at once, loads
/// nothing that one of those might replace.
bool frees_inputs(const Kernel& kernel, int kept) {
    std::vector<bool> is_needed(kernel.body.size());
    for (const Kernel::Step& step : kernel.body) {
        if (!step.is_reduction() || (step.op == Op::reduce && step.sweep == 1)) continue;
        for (const int term : step.terms()) is_needed[term] = true;
    }
    for (const Kernel::Store& store : kernel.stores) {
        if (!is_ready_at_once(kernel, store)) is_needed[store.step] = true;
    }
    const ir::AxisMask all = ir::varying_axes(kernel.domain);
    for (int id = static_cast<int>(kernel.body.size()); id-- > 0;) {
        const Kernel::Step& step = kernel.body[id];
        if (!is_needed[id] || id == kept || step.is_reduction()) continue;
        if (step.op == Op::load && (step.axes == all || !step.operands.empty())) return false;
        for (const int operand : step.operands) is_needed[operand] = true;
    }
    return true;
}

}  // namespace

bool is_ready_at_once(const Kernel& kernel, const Kernel::Store& store) {
    const Kernel::Operand& operand = kernel.operands[store.operand];
    return kernel.body[store.step].sweep == 0 && operand.axes == ir::varying_axes(kernel.domain) &&
           !operand.is_partial && !operand.is_status && operand.indices.empty();
}
RunMask reduced_runs(const Kernel& kernel, const Variant& variant, int step) {
    const Kernel::Step& own = kernel.body[step];
    RunMask runs = 0;
    for (std::size_t id = 0; id < variant.runs.size(); ++id) {
        const Variant::Run& run = variant.runs[id];
        if ((run.is_row && (own.reduced & kernel.row_axes) != 0) || (run.is_split && own.op == Op::partial))
            runs |= 1U << id;
    }
    return runs;
}

std::vector<RunMask> varying_runs(const Kernel& kernel, const Variant& variant) {
    std::vector<RunMask> varies;
    for (const Kernel::Step& step : kernel.body) {
        RunMask runs = step.source >= 0 ? variant.accesses[step.source].varies : 0;
        for (const int operand : step.operands) runs |= varies[operand];
        if (step.is_reduction()) {
            if (variant.peel > 0) runs = (1U << variant.runs.size()) - 1;  // each row has a peel of its own
            const RunMask row = reduced_runs(kernel, variant, static_cast<int>(varies.size()));
            runs = step.op == Op::scan ? runs | row : runs & ~row;
        }
        varies.push_back(runs);
    }
    return varies;
}

Stash choose_stash(const Kernel& kernel, const Variant& variant, int tiles) {
    const std::vector<RunMask> varies = varying_runs(kernel, variant);
    std::vector<int> first(kernel.body.size());
    std::vector<int> uses(kernel.body.size());
    for (int sweep = variant.sweeps; sweep-- > 0;) {
        for (const int step : needed_by(kernel, roots_of_sweep(kernel, sweep, variant.sweeps))) {
            first[step] = sweep;
            ++uses[step];
        }
    }
    Stash stash;
    int best = least_stash_saving - 1;
    const bool has_ready_store = std::ranges::any_of(
        kernel.stores, [&](const Kernel::Store& store) { return is_ready_at_once(kernel, store); });
    for (int step = 0; step < std::ssize(kernel.body); ++step) {
        if (uses[step] < 2 || !has_run(varies[step], 0)) continue;
        int cost = 0;
        for (const int part : needed_by(kernel, {step}))
            cost += has_run(varies[part], 0) ? ir::cost_of(kernel.body[part]) : 0;
        const bool frees = has_ready_store && first[step] == 0 && frees_inputs(kernel, step);
        const int saving = cost * (uses[step] - 1) + (frees ? least_stash_saving : 0);
        if (saving <= best) continue;
        best = saving;
        stash = {step, first[step], tiles, frees};
    }
    return stash;
}

std::vector<Division> choose_divisions(const Kernel& kernel, const Variant& variant) {
    // A CPU divides a pack about as fast as it could check one.
    if (variant.pack > 1 || std::ranges::none_of(kernel.body, is_float_division)) return {};
    const std::vector<RunMask> varies = varying_runs(kernel, variant);
    std::vector<Division> divisions;
    for (int step = 0; step < std::ssize(kernel.body); ++step) {
        if (is_float_division(kernel.body[step])) divisions.push_back({step});
    }
    for (int run = 0; run < std::ssize(variant.runs); ++run) {
        const std::vector<int> equal = equal_elements(kernel, variant, varies, run);
        for (Division& division : divisions) {
            const std::vector<int>& operands = kernel.body[division.step].operands;
            if (has_run(varies[operands[0]], run))
                add_shares(division, run, variant.runs[run].factors.per_lane(), equal[operands[0]],
                           equal[operands[1]]);
        }
    }
    return divisions;
}

void mark_last_uses(const Kernel& kernel, const Geometry& geometry, Variant& variant) {
    const auto mark = [&](int operand, int sweep) {
        const bool is_repeated = std::ranges::any_of(first_axes(geometry.axes.size()), [&](int axis) {
            return geometry.repeats(geometry.operands[operand], axis);
        });
        if (!is_repeated) variant.accesses[operand].evicting_sweep = sweep;
    };
    for (int sweep = 0; sweep < variant.sweeps; ++sweep) {
        for (const int step : needed_by(kernel, roots_of_sweep(kernel, sweep, variant.sweeps))) {
            if (kernel.body[step].op == ir::Op::load) mark(kernel.body[step].source, sweep);
        }
    }
    for (const Kernel::Store& store : kernel.stores) mark(store.operand, variant.sweeps - 1);
}

void pair_stores(const Kernel& kernel, Variant& variant) {
    for (const Kernel::Store& store : kernel.stores) {
        Access& access = variant.accesses[store.operand];
        if (variant.pack == 1 || access.chunk.run != 0 || access.ways > 1) continue;
        const std::vector<Addressing::Segment>& segments = access.runs[0].segments;
        access.pairs_packs = segments.size() == 1 && segments[0].extent.is(0) && access.repeats.empty();
    }
}

}  // namespace hipfuse
