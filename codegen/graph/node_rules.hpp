#pragma once

#include <span>
#include <string>

#include "codegen/graph/graph_spec.hpp"

// The rules for one node, which serve whole graphs and the API's lone nodes alike. In a lone node a missing
// tensor has the index -1. Each check fails with a message that names the node.
namespace hipfuse {

/// How messages name a node: `node "scale" (mul)`.
std::string describe_node(const NodeSpec& node);

/// It has a mode, the tensors that the mode takes and, as far as dims are given, shapes that fit.
void check_node_operands(const NodeSpec& node, std::span<const TensorSpec> tensors);

/// Fills in the output's dims and strides where they are missing.
void infer_node_output(const NodeSpec& node, std::span<TensorSpec> tensors);

/// It has a compute type, and its mode allows that type.
void check_compute_type(const NodeSpec& node);

/// A BITCAST node keeps the size of an element. Both of its tensors have been checked.
void check_bitcast_sizes(const NodeSpec& node, std::span<const TensorSpec> tensors);

/// A GEN_INDEX node names an axis of its output.
void check_index_axis(const NodeSpec& node, const TensorSpec& output);

}  // namespace hipfuse
