#pragma once

#include "codegen/graph/shapes.hpp"
#include "codegen/kernel/geometry.hpp"

// Shapes fall into a few classes, by size and divisibility. A schedule sees only the class, so all shapes of
// one class share their kernels.
namespace hipfuse {

/// The layouts of a graph's inputs and outputs, for shapes with no dim of 0. Whatever differs from the
/// declared shapes is a run-time size.
Layouts classify_shapes(const GraphSpec& spec, const ir::Graph& graph, const DimSymbols& symbols,
                        const Shapes& shapes);

/// A member of each class that these symbols can reach, with the strides either as declared or packed as the
/// declared ones are.
std::vector<Shapes> shapes_of_each_class(const GraphSpec& spec, const DimSymbols& symbols,
                                         std::span<const int> varying);

}  // namespace hipfuse
