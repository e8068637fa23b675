#include "codegen/fusion/fuse.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/fusion/boards.hpp"
#include "codegen/fusion/lower.hpp"
#include "codegen/fusion/rounds.hpp"
#include "codegen/ir/build.hpp"
#include "codegen/ir/reducers.hpp"
#include "codegen/schedule/schedule.hpp"

namespace hipfuse {
namespace {

constexpr std::int64_t most_elements = std::int64_t{1}
                                       << 62;  // so that rounding up to whole tiles cannot overflow

struct Split {
    ir::AxisMask axes = 0;  // that the partial results reduce; none to leave the reduction whole
    ir::AxisMask host = 0;  // the row axes of another kernel that can work them out on its way
};

/// A reduction across the rows of a kernel nearby rides along in it, which saves reading its operands again.
Split ride_along(const FusedGraph& fused, const std::vector<bool>& can_host, std::size_t guest) {
    const Group& group = fused.groups[guest];
    const ir::AxisMask all = ir::varying_axes(fused.graph.shape(group.domain));
    const auto is_near = [&](std::size_t id, int stages) {
        return std::abs(fused.groups[id].stage - group.stage) <= stages;
    };
    std::size_t id = guest;
    while (id > 0 && is_near(id - 1, 1)) --id;
    for (; id < guest || (id < fused.groups.size() && is_near(id, 0)); ++id) {
        const Group& host = fused.groups[id];
        if (id == guest || !can_host[id] || host.domain != group.domain || host.component != group.component)
            continue;
        if (group.row_axes == all || group.row_axes == (all & ~host.row_axes))
            return {group.row_axes, host.row_axes};
    }
    return {};
}

/// The splits to make, by value.
std::map<int, Split> choose_splits(const FusedGraph& fused, const GraphSpec& spec, const Target& target,
                                   Layouts layouts) {
    std::vector<Split> splits;
    std::vector<bool> can_host;
    std::vector<bool> can_ride;
    for (const Kernel& kernel : fused.kernels) {
        const Geometry geometry = bind_geometry(kernel, layouts);
        const Problem problem{geometry, traits_of(kernel), target};
        splits.push_back({kernel.row_axes != 0 && board_words(problem) == 0 ? axes_to_split(problem) : 0});
        can_host.push_back(kernel.row_axes != 0 && !spec.is_batch_invariant && splits.back().axes == 0 &&
                           can_host_partials(problem));
        // A host holds a total for each element of its row, which leaves room for few fields.
        can_ride.push_back(kernel.row_axes != 0 && problem.body.sweeps == 1 &&
                           problem.body.most_fields <= 2 && !can_host.back());
    }

    std::map<int, Split> by_value;
    for (std::size_t id = 0; id < splits.size(); ++id) {
        const Split ride = can_ride[id] ? ride_along(fused, can_host, id) : Split{};
        const Split split = ride.axes != 0 ? ride : splits[id];
        for (const int value : fused.groups[id].computed) {
            if (split.axes != 0 && fused.graph.values[value].op == ir::Op::reduce) by_value[value] = split;
        }
    }
    return by_value;
}

/// By value, whether it is in a kernel that takes its rows from memory in each of several sweeps.
std::vector<bool> find_rereading(const FusedGraph& fused, const Target& target, Layouts layouts) {
    std::vector<bool> by_value(fused.graph.values.size());
    for (std::size_t id = 0; id < fused.kernels.size(); ++id) {
        const Geometry geometry = bind_geometry(fused.kernels[id], layouts);
        if (!reads_rows_again({geometry, traits_of(fused.kernels[id]), target})) continue;
        for (const int value : fused.groups[id].computed) by_value[value] = true;
    }
    return by_value;
}

/// The words of the board that each reduction needs, by value, if groups should share its rows through one.
std::map<int, Extent> choose_boards(const FusedGraph& fused, const Target& target, Layouts layouts) {
    std::map<int, Extent> by_value;
    if (std::ranges::none_of(fused.graph.values, &ir::Value::is_reduction)) return by_value;
    for (std::size_t id = 0; id < fused.kernels.size(); ++id) {
        const Geometry geometry = bind_geometry(fused.kernels[id], layouts);
        layouts.partials[fused.kernels[id].partials] = 1;  // no board depends on their number
        const Extent words = board_words({geometry, traits_of(fused.kernels[id]), target});
        for (const int value : fused.groups[id].computed) {
            const ir::Value& own = fused.graph.values[value];
            if (words == 0 || !own.is_reduction()) continue;
            by_value[value] = words;
            if (own.op != ir::Op::scan) break;  // the totals of a norm share one
        }
    }
    return by_value;
}

/// Replaces each chosen reduce by a partial and a reduce of the partial results.
void apply_splits(ir::Graph& graph, const std::map<int, Split>& splits) {
    std::vector<ir::Value> whole = std::exchange(graph.values, {});
    std::vector<int> new_id;
    for (ir::Value& value : whole) {
        for (int& operand : value.operands) operand = new_id[operand];
        if (value.is_follower()) {
            value.domain = graph.values[value.operands[0]].domain;
            value.reduced = graph.values[value.operands[0]].reduced;
        } else if (const auto entry = splits.find(static_cast<int>(new_id.size())); entry != splits.end()) {
            ir::Value partial = value;
            partial.op = ir::Op::partial;
            partial.reduced = entry->second.axes;
            partial.host_axes = entry->second.host;
            ir::Shape shape = graph.shape(value.domain);
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                if (ir::has_axis(partial.reduced, axis)) shape[axis] = {};
            }
            value.domain = partial.shape = graph.intern(shape);
            value.reduced = (value.reduced & ~partial.reduced) | 1U;
            value.operands[0] = static_cast<int>(graph.values.size());
            graph.values.push_back(partial);
            for (int field = 1; field < std::ssize(partial.terms()); ++field) {
                const DataType type = graph.values[partial.operands[field]].type;
                value.operands[field] = static_cast<int>(graph.values.size());
                graph.values.push_back({ir::follower_of(partial, value.operands[0], field, type),
                                        partial.shape, partial.domain, partial.node});
            }
        }
        new_id.push_back(static_cast<int>(graph.values.size()));
        graph.values.push_back(std::move(value));
    }
    for (ir::Output& output : graph.outputs) output.value = new_id[output.value];
    for (int& value : graph.node_results) value = value < 0 ? value : new_id[value];
}

}  // namespace

FusionBasis declared_basis(const GraphSpec& spec) {
    return {declared_layouts(spec), !spec.override_shape_enabled};
}

ir::Graph values_of(const GraphSpec& spec, const CompileOptions& options, const FusionBasis& basis) {
    ir::KnownStrides known;
    if (basis.keeps_strides && std::ranges::any_of(spec.nodes, is_addressing)) {
        for (const auto& [tensor, strides] : basis.layouts.strides)
            std::ranges::transform(strides, std::back_inserter(known[tensor]), &Size::exact);
    }
    return ir::build_graph(spec, options.fuse, known);
}

FusedGraph fuse_graph(const GraphSpec& spec, const Target& target, const CompileOptions& options) {
    return fuse_graph(spec, target, options, declared_basis(spec));
}

FusedGraph fuse_graph(const GraphSpec& spec, const Target& target, const CompileOptions& options,
                      const FusionBasis& basis) {
    for (const TensorSpec& tensor : spec.tensors) {
        if (volume(tensor.dims) <= most_elements) continue;
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} has more than 2^62 elements", describe(tensor));
    }
    FusedGraph fused{.graph = values_of(spec, options, basis), .is_fused = options.fuse};
    const auto form_kernels = [&] {
        fused.groups = partition(fused.graph, spec, options.fuse);
        fused.kernels = lower_groups(fused.graph, spec, fused.groups);
    };
    if (options.fuse && target.backend != Backend::cpu) roughen_exponentials(fused.graph);
    form_kernels();
    if (options.fuse && !spec.is_batch_invariant) {
        const std::vector<bool> is_rereading = find_rereading(fused, target, basis.layouts);
        if (merge_rounds(fused.graph, [&](int value) { return is_rereading[value]; })) form_kernels();
    }
    if (!basis.may_split) return fused;
    if (const auto splits = choose_splits(fused, spec, target, basis.layouts); !splits.empty()) {
        apply_splits(fused.graph, splits);
        form_kernels();
    }
    if (const auto boards = choose_boards(fused, target, basis.layouts); !boards.empty()) {
        add_boards(fused.graph, boards);
        form_kernels();
    }
    return fused;
}

}  // namespace hipfuse
