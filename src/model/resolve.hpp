#pragma once

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// Checks a graph, fills in its missing types, dims and strides, and sorts its nodes into dependency order.
/// Tensors keep their indices. Fails with a message that names the tensor or node.
GraphSpec resolve_graph(GraphSpec graph);

}  // namespace hipfuse
