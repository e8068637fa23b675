#include "codegen/graph/verify.hpp"

#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/graph/builder.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {

void verify_graph(const GraphSpec& graph) {
    std::vector<bool> is_pending(graph.tensors.size());
    const auto exists = [&](int tensor) { return tensor >= 0 && tensor < std::ssize(graph.tensors); };
    for (const TensorSpec& tensor : graph.tensors) check_tensor(tensor);
    for (const NodeSpec& node : graph.nodes) {
        if (!exists(node.output) || is_pending[node.output])
            fail(ErrorCode::INVALID_VALUE, "{} has no output of its own", describe_node(node));
        is_pending[node.output] = true;
    }

    GraphSpec tensors = graph;
    tensors.nodes.clear();
    Builder builder(std::move(tensors));
    for (const NodeSpec& node : graph.nodes) {
        for (const int input : node.inputs) {
            if (!exists(input) || is_pending[input])
                fail(ErrorCode::INVALID_VALUE, "{} reads a tensor that is not yet made", describe_node(node));
        }
        builder.add(node);
        is_pending[node.output] = false;
    }
    if (builder.finish() != graph)
        fail(ErrorCode::INVALID_VALUE, "graph {:?} lacks extents or guards that its nodes need", graph.name);
}

}  // namespace hipfuse
