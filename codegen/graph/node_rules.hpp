#pragma once

#include <span>
#include <string>

#include "codegen/graph/graph_spec.hpp"

// The rules for one node, apart from its shapes. A fault names no node, since only some callers' nodes have
// names that their users know.
namespace hipfuse {

/// How messages name a node: `node "scale" (mul)`.
std::string describe_node(const NodeSpec& node);

/// If its kind has modes, it has one.
void check_mode(const NodeSpec& node);

/// It has a mode, and as many inputs as it takes.
void check_operand_count(const NodeSpec& node);

/// It has a compute type, and its mode allows that type.
void check_compute_type(const NodeSpec& node);

void check_index_type(DataType type);

/// Its compute type is allowed, and its tensors, which have been checked alone, are of types that suit it.
void check_node_types(const NodeSpec& node, std::span<const TensorSpec> tensors);

/// Whether it leaves some of its output as it was.
bool writes_in_part(const NodeSpec& node);

/// For an output that has its dims.
Dims default_strides(const NodeSpec& node, std::span<const TensorSpec> tensors);

}  // namespace hipfuse
