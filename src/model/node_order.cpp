#include "src/model/node_order.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/node_rules.hpp"

namespace hipfuse {

std::vector<int> find_producers(const GraphSpec& graph) {
    std::vector<int> producers(graph.tensors.size(), -1);
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
        const NodeSpec& node = graph.nodes[index];
        int& producer = producers[node.output];
        if (producer >= 0) {
            fail(ErrorCode::INVALID_VALUE, "{} is written by both {} and {}",
                 describe(graph.tensors[node.output]), describe_node(graph.nodes[producer]),
                 describe_node(node));
        }
        producer = index;
    }
    return producers;
}

void sort_nodes(GraphSpec& graph) {
    enum class Visit : std::uint8_t { not_yet, on_path, placed };
    const std::vector<int> producers = find_producers(graph);
    std::vector visits(graph.nodes.size(), Visit::not_yet);
    const auto is_pending = [&](int tensor) {
        return tensor >= 0 && producers[tensor] >= 0 && visits[producers[tensor]] != Visit::placed;
    };

    std::vector<NodeSpec> sorted;
    sorted.reserve(graph.nodes.size());
    std::vector<int> path;
    for (int root = 0; root < std::ssize(graph.nodes); ++root) {
        if (visits[root] == Visit::not_yet) path.push_back(root);
        while (!path.empty()) {
            NodeSpec& node = graph.nodes[path.back()];
            visits[path.back()] = Visit::on_path;
            const auto input = std::ranges::find_if(node.inputs, is_pending);
            if (input == node.inputs.end()) {
                visits[path.back()] = Visit::placed;
                sorted.push_back(std::move(node));
                path.pop_back();
            } else if (visits[producers[*input]] == Visit::on_path) {
                fail(ErrorCode::INVALID_VALUE,
                     "the graph has a cycle: {} reads {}, which depends on that node's output",
                     describe_node(node), describe(graph.tensors[*input]));
            } else {
                path.push_back(producers[*input]);
            }
        }
    }
    graph.nodes = std::move(sorted);
}

}  // namespace hipfuse
