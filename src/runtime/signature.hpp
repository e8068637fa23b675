#pragma once

#include <vector>

#include "codegen/graph/shapes.hpp"

namespace hipfuse {

/// The tensors that a graph is given pointers for, by position. The graph must outlive it.
struct Signature {
    const GraphSpec& graph;
    std::vector<int> tensors;
    std::vector<int> positions;  // by tensor; -1 for none

    explicit Signature(const GraphSpec& own)
        : graph(own), tensors(parameters_of(own)), positions(own.tensors.size(), -1) {
        for (int position = 0; position < std::ssize(tensors); ++position)
            positions[tensors[position]] = position;
    }
    const TensorSpec& operator[](std::size_t position) const { return graph.tensors[tensors[position]]; }
};

}  // namespace hipfuse
