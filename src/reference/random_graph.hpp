#pragma once

#include <cstdint>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse::reference {

struct RandomGraphOptions {
    bool reductions = false;
    bool views = false;                   // with gathers and scatters
    int max_nodes = 12;                   // roughly: some modes bring a helper
    std::int64_t max_elements = 300'000;  // of one tensor; most are far smaller
};

/// A resolved graph that depends on the seed and options alone, on any machine.
GraphSpec random_graph(std::uint64_t seed, const RandomGraphOptions& options = {});

}  // namespace hipfuse::reference
