#pragma once

#include <span>
#include <string>

#include "codegen/kernel/kernel.hpp"

namespace hipfuse {

/// The first rule that a kernel breaks, and where. Empty if it is sound.
std::string find_fault(const Kernel& kernel);

/// The same for a graph's kernels in launch order. Buffers from `first_workspace_buffer` on must be written
/// by an earlier kernel than any that reads them.
std::string find_fault(std::span<const Kernel> kernels, int first_workspace_buffer);

}  // namespace hipfuse
