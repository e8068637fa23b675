#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// The parts of a graph that share no tensor.
struct Components {
    std::vector<int> labels;  // by value
    /// There are many, as in a step of an optimiser. They then keep to their own kernels, which are alike and
    /// share launches, and a single number that several of them use does not connect them.
    bool is_crowd = false;
    std::vector<bool> is_owned;  // by value of a crowd: it is no such number
};

Components find_components(const Graph& graph);

}  // namespace hipfuse::ir
