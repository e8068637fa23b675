#pragma once

#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"
#include "codegen/fusion/partition.hpp"
#include "codegen/kernel/geometry.hpp"

namespace hipfuse {

struct FusedGraph {
    ir::Graph graph;
    std::vector<Group> groups;    // in launch order
    std::vector<Kernel> kernels;  // one per group
    bool is_fused = true;         // else each node has kernels and launches of its own
};

/// What the cuts are chosen for.
struct FusionBasis {
    Layouts layouts;
    bool keeps_strides = true;  // every execution has those of the layouts
    bool may_split = true;      // a reduction or a scan among groups, which takes a workspace
};

/// Decides the kernels of a graph. Asks the scheduler which reductions to split.
FusedGraph fuse_graph(const GraphSpec& spec, const Target& target, const CompileOptions& options,
                      const FusionBasis& basis);
/// For the declared shapes.
FusedGraph fuse_graph(const GraphSpec& spec, const Target& target, const CompileOptions& options);

/// The values that fusion starts from.
ir::Graph values_of(const GraphSpec& spec, const CompileOptions& options, const FusionBasis& basis);
FusionBasis declared_basis(const GraphSpec& spec);

}  // namespace hipfuse
