#pragma once

#include <functional>
#include <span>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// Takes a graph as hipDNN describes it: sorts its nodes, fills in its defaults, and passes it through the
/// Builder. Tensors keep their indices. Fails with a message that names the tensor or node at fault.
GraphSpec resolve_graph(GraphSpec graph);

/// Whether a resolved graph would get the same extents and guards from its dims alone.
bool dims_tell_extents(const GraphSpec& graph);

/// Applies a rule to a node, and names the node and its tensors in any fault.
void naming_node(const NodeSpec& node, std::span<const TensorSpec> tensors,
                 const std::function<void()>& rule);

/// Each tensor of the node is one of the graph's.
void check_tensors_present(const GraphSpec& graph, const NodeSpec& node);

}  // namespace hipfuse
