#pragma once

#include <span>

#include "codegen/graph/graph_spec.hpp"

// The rules for views, gathers and scatters. Each check fails with a message that names the node.
namespace hipfuse {

/// Checks the node, and fills in its output's dims and strides where they are missing. Its inputs must be
/// complete.
void resolve_addressing(const NodeSpec& node, std::span<TensorSpec> tensors);

/// The target of each scatter is in memory, and no node reads it. The nodes must be in dependency order.
void check_scatter_targets(const GraphSpec& graph);

}  // namespace hipfuse
