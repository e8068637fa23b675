#pragma once

#include <functional>
#include <span>

#include "codegen/graph/graph_spec.hpp"

// The extents of a whole graph.
namespace hipfuse {

/// A tensor's extents, or its dims if it has none.
Extents shape_of(const TensorSpec& tensor);

/// Visits those of tensors, nodes and integers, but not of guards.
void for_each_extent(GraphSpec& graph, const std::function<void(Extent&)>& visit);

/// The graph with fixed shapes, for these values of its symbols. Strides stay as they are.
GraphSpec at_values(GraphSpec graph, std::span<const std::int64_t> values);

/// The graph with no symbols, at its declared shapes.
GraphSpec at_hints(GraphSpec graph);

}  // namespace hipfuse
