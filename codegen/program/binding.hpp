#pragma once

#include <functional>

#include "codegen/emit/emit.hpp"
#include "codegen/fusion/fuse.hpp"
#include "codegen/schedule/variant.hpp"

namespace hipfuse {

/// A kernel with its sizes known and its schedule chosen.
struct BoundKernel {
    Geometry geometry;
    Instance instance;
    std::vector<Parameter> parameters;
    bool waits = true;  // for a kernel before it; else it could run beside all since the last one that does
};

/// Binds the kernels of a graph, and adds what they write to the layouts. With `roomier`, the same kernels at
/// larger shapes, none leaves more partial results than it does there.
std::vector<BoundKernel> bind_kernels(const FusedGraph& fused, const Target& target, Layouts& layouts,
                                      std::span<const BoundKernel> roomier = {});

}  // namespace hipfuse
