#pragma once

#include <memory>

#include "codegen/emit/joint.hpp"
#include "codegen/program/binding.hpp"

namespace hipfuse {

/// Consecutive kernels that start together.
struct SharedLaunch {
    std::size_t first = 0;
    std::size_t count = 1;
    std::shared_ptr<const KernelSource> source;
    std::vector<int> bodies;           // by part; none for a kernel alone
    std::vector<Joint::Field> fields;  // likewise
    int lanes = 1;
};

/// Prints the kernels, and joins those that gain by it. With `roomier`, the launches of larger shapes,
/// buffers of the workspace are in use together only where they are there.
std::vector<SharedLaunch> form_launches(const GraphSpec& graph, const std::vector<Kernel>& kernels,
                                        const std::vector<BoundKernel>& bound, const Target& target,
                                        std::span<const SharedLaunch> roomier = {});

}  // namespace hipfuse
