#pragma once

#include <string>

#include "codegen/kernel/geometry.hpp"

// Operands are p0, p1 and so on, as in the source. The rest is named as in the printed graph.
namespace hipfuse {

/// A line for the domain, and one for each operand, step and store.
std::string print_kernel(const Kernel& kernel);

/// The axes, outermost first, and each operand's strides along them.
std::string print_geometry(const Geometry& geometry);

}  // namespace hipfuse
