#pragma once

#include <span>
#include <string>

#include "codegen/ir/graph.hpp"

// The printed form of the compiler's graph. Values are %0, %1 and so on, axes i0, symbols s0 and tensors t0.
namespace hipfuse::ir {

/// Like "[i1<4, i2<s0]", with only the axes that vary.
std::string print_shape(const Shape& shape);

/// Like "i1, i2".
std::string print_axes(AxisMask axes);

/// Like "[i1, 2*i2 + 1]", from the first coordinate that is not 0. Its index terms stand for `indices`.
std::string print_window(const Window& window, std::span<const int> indices);

/// A constant's number, or the tensor that the host reads.
std::string print_scalar(const Scalar& scalar, DataType type);

/// Like "mul %0, %1". `subject` is what a load, an index or a scalar refers to.
std::string print_instruction(const Instruction& instruction, std::string_view subject);

/// A line for each spill, value and output.
std::string print_graph(const Graph& graph);

}  // namespace hipfuse::ir
