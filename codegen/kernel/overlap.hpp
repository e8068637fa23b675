#pragma once

#include "codegen/kernel/geometry.hpp"

namespace hipfuse {

/// Marks the windows of one buffer that are a few steps apart along some axes.
void find_overlaps(const Kernel& kernel, Geometry& geometry);

}  // namespace hipfuse
