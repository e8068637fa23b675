#pragma once

#include <span>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

// Shapes that are given at run time.
namespace hipfuse {

/// Which dims of a graph must be equal to one another. A dim of 1 has no symbol, and stays 1.
struct DimSymbols {
    struct Symbol {
        std::int64_t declared = 0;
        bool is_reduced = false;
        bool is_fixed = false;  // a view, gather or scatter depends on its declared length
        int dense_bytes = 0;  // of the narrowest input or output whose elements are adjacent along it; else 0
    };
    std::vector<Symbol> symbols;
    std::vector<std::vector<int>> by_tensor;  // then by axis; -1 for none
};

DimSymbols link_dims(const GraphSpec& graph);

/// The caller's lists, one entry for each tensor whose shape is given.
struct ShapeOverrides {
    std::span<const std::int64_t> uids;
    std::span<const Dims> dims;
    std::span<const Dims> strides;
};

struct VaryingDim {
    std::int64_t uid = 0;
    std::int64_t axis = 0;
};

/// The shapes of one execution, known to fit the graph.
struct Shapes {
    Dims extents;                       // by symbol
    std::vector<TensorLayout> tensors;  // empty for a virtual one
};

/// The graph with these as its declared shapes.
GraphSpec with_shapes(GraphSpec graph, const DimSymbols& symbols, const Shapes& shapes);

}  // namespace hipfuse
