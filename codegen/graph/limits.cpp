#include "codegen/graph/limits.hpp"

#include "codegen/base/failure.hpp"

namespace hipfuse {

void check_node_count(std::size_t count) {
    if (count > max_nodes)
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the graph has more than {} nodes", max_nodes);
}

void check_tensor_count(std::size_t count) {
    if (count > max_tensors) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the graph has more than {} tensors", max_tensors);
    }
}

}  // namespace hipfuse
