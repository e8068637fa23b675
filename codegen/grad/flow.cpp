#include "codegen/grad/flow.hpp"

#include <algorithm>
#include <ranges>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse::grad {
namespace {

std::vector<bool> marked(const Builder& builder, const Values& values) {
    std::vector<bool> marks(builder.graph().tensors.size());
    for (const Value& value : values) marks[value.tensor] = true;
    return marks;
}

}  // namespace

Step step_of(const Builder& builder, const NodeSpec& node) {
    const auto found = builder.notes().stand_ins.find(node.output);
    if (found != builder.notes().stand_ins.end())
        return {found->second, node.output, builder.type({node.output})};
    return {{StandIn::Form::node, node.op, node.inputs}, node.output, node.compute_type};
}

bool is_differentiable(const Builder& builder, const Step& step, std::size_t input) {
    using enum PointwiseMode;
    if (!is_floating(builder.type({step.output})) || !is_floating(builder.type({step.inputs[input]})))
        return false;
    if (const auto* op = step.as<PointwiseOp>()) {
        const ModeInfo& mode = *find_mode(op->mode);
        if (mode.domain != ComputeDomain::any) return !mode.is_predicate && is_floating(step.compute_type);
        return op->mode != BITCAST && op->mode != GEN_INDEX && input < 2;
    }
    if (const auto* op = step.as<ReductionOp>(); op != nullptr && find_mode(op->mode)->gives_index)
        return false;
    return is_floating(step.compute_type) || (!step.as<ReductionOp>() && !step.as<ScanOp>());
}

std::vector<bool> active_tensors(const Builder& builder, const Values& variables) {
    std::vector<bool> is_active = marked(builder, variables);
    for (const NodeSpec& node : builder.graph().nodes) {
        const Step step = step_of(builder, node);
        for (std::size_t id = 0; id < step.inputs.size(); ++id) {
            if (is_active[step.inputs[id]] && is_differentiable(builder, step, id))
                is_active[step.output] = true;
        }
    }
    return is_active;
}

std::optional<NodeSpec> Producers::node_of(int tensor) const {
    const GraphSpec& graph = builder_.graph();
    nodes_.resize(graph.tensors.size(), -1);
    for (; seen_ < graph.nodes.size(); ++seen_) nodes_[graph.nodes[seen_].output] = static_cast<int>(seen_);
    if (nodes_[tensor] < 0) return std::nullopt;
    return graph.nodes[nodes_[tensor]];
}

std::optional<NodeSpec> Producers::plain_node_of(int tensor) const {
    if (builder_.notes().stand_ins.contains(tensor)) return std::nullopt;
    return node_of(tensor);
}

Flow::Flow(const Builder& builder, const Values& results, const Values& variables)
    : carries(builder.graph().tensors.size()),
      is_result(marked(builder, results)),
      is_variable(marked(builder, variables)) {
    const std::vector<bool> is_active = active_tensors(builder, variables);
    for (const Value& result : results) carries[result.tensor] = is_active[result.tensor];
    for (const NodeSpec& node : builder.graph().nodes | std::views::reverse) {
        if (!carries[node.output]) continue;
        const Step& step = steps.emplace_back(step_of(builder, node));
        for (std::size_t id = 0; id < step.inputs.size(); ++id) {
            if (is_active[step.inputs[id]] && is_differentiable(builder, step, id))
                carries[step.inputs[id]] = true;
        }
    }
    std::ranges::reverse(steps);
}

std::optional<std::int64_t> axis_after_reshape(const Extents& source, const Extents& result,
                                               std::int64_t axis) {
    std::optional<std::int64_t> found;
    std::int64_t to = 0;
    for (std::int64_t from = 0; from < std::ssize(source); ++from) {
        if (source[from] == 1) continue;
        while (to < std::ssize(result) && result[to] == 1) ++to;
        if (to == std::ssize(result) || result[to] != source[from]) return std::nullopt;
        if (from == axis) found = to;
        ++to;
    }
    return found;
}

}  // namespace hipfuse::grad
