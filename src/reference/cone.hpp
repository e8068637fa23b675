#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/offset_walker.hpp"
#include "src/reference/pointwise.hpp"

namespace hipfuse::reference {

/// All that one element of a tensor depends on, in dependency order. It reaches back to memory,
/// constants, and the nodes whose elements the evaluator remembers: reductions, views, gathers and scatters.
struct Cone {
    enum class Source : std::uint8_t { memory, constant, remembered, coordinate, pointwise };
    struct Step {
        int tensor = -1;
        Source source = Source::memory;
        int map = 0;                // says which of the tensor's elements is meant
        std::vector<int> operands;  // earlier steps
        int rule = -1;
    };

    /// Each takes the root's row-major index to a tensor's. The first is the identity and the rest broadcast.
    std::vector<OffsetWalker> maps;
    std::vector<Step> steps;  // the root is last
    std::vector<PointwiseRule> rules;
    bool has_demands = false;
};

/// `producers` has the node that computes each tensor, or -1. A graph output is read from memory, unless it
/// is the root and `computes_root` is set.
Cone trace_cone(const GraphSpec& graph, const std::vector<int>& producers, int root, bool computes_root,
                Rounding rounding);

}  // namespace hipfuse::reference
