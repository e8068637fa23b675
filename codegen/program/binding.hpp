#pragma once

#include "codegen/emit/emit.hpp"
#include "codegen/fusion/fuse.hpp"
#include "codegen/schedule/variant.hpp"

namespace hipfuse {

/// A kernel with its sizes known and its schedule chosen.
struct BoundKernel {
    Geometry geometry;
    Instance instance;
    std::vector<Parameter> parameters;
};

/// Binds the next kernel of a graph, and adds what it writes to the layouts.
BoundKernel bind_kernel(const Kernel& kernel, const Target& target, Layouts& layouts,
                        std::int64_t most_partials = INT64_MAX);

}  // namespace hipfuse
