#pragma once

#include <memory>

#include "codegen/program/workspace.hpp"

namespace hipfuse {

/// A graph's kernels for one class of shapes. Their arguments are formulas in the symbols.
struct Specialization {
    std::shared_ptr<const FusedGraph> fused;
    std::vector<BoundKernel> bound;
    std::vector<SharedLaunch> launches;
    Workspace workspace;
    std::vector<Guard> guards;  // what it assumes beyond the class
};

/// With `roomier`, the same cuts at larger shapes, it keeps to that one's workspace.
Specialization specialize(const GraphSpec& graph, std::shared_ptr<const FusedGraph> fused,
                          const Target& target, Layouts layouts, const Specialization* roomier = nullptr);

/// A kernel of a graph, set up for one execution's shapes.
struct ShapedKernel {
    std::shared_ptr<const KernelSource> source;  // one object for all shapes of a class
    std::vector<Argument> arguments;
    LaunchShape launch;
    std::vector<Part> parts;
};

struct ShapedProgram {
    std::vector<ShapedKernel> kernels;
    std::int64_t workspace_bytes = 0;
};

ShapedProgram program_at(const Specialization& specialization, std::span<const std::int64_t> values);

}  // namespace hipfuse
