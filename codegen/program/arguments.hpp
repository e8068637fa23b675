#pragma once

#include "codegen/program/workspace.hpp"

namespace hipfuse {

/// A kernel's arguments at these values of the symbols, for which the workspace's slots start as given.
std::vector<Argument> arguments_of(const Kernel& kernel, const BoundKernel& bound, const Workspace& workspace,
                                   const Dims& slot_starts, std::span<const std::int64_t> values);

}  // namespace hipfuse
