#include "codegen/graph/pruning.hpp"

#include <ranges>
#include <utility>

namespace hipfuse {

GraphSpec pruned(GraphSpec graph) {
    std::vector<bool> is_needed;
    for (const TensorSpec& tensor : graph.tensors)
        is_needed.push_back(!tensor.is_virtual && !tensor.constant);
    for (const NodeSpec& node : graph.nodes | std::views::reverse) {
        const auto checks = [](const auto& op) {
            if constexpr (requires { op.out_of_range; }) return op.out_of_range == OutOfRange::ERROR;
            return false;
        };
        if (!is_needed[node.output] && !std::visit(checks, node.op)) continue;
        is_needed[node.output] = true;
        for (const int input : node.inputs) is_needed[input] = true;
    }
    std::erase_if(graph.nodes, [&](const NodeSpec& node) { return !is_needed[node.output]; });

    std::vector<int> new_id;
    for (TensorSpec& tensor : std::exchange(graph.tensors, {})) {
        const bool stays = is_needed[new_id.size()];
        new_id.push_back(static_cast<int>(graph.tensors.size()));
        if (stays) graph.tensors.push_back(std::move(tensor));
    }
    for (NodeSpec& node : graph.nodes) {
        for (int& input : node.inputs) input = new_id[input];
        node.output = new_id[node.output];
    }
    return graph;
}

}  // namespace hipfuse
