#pragma once

#include <unordered_map>
#include <vector>

#include "codegen/ir/graph.hpp"
#include "codegen/kernel/size.hpp"

namespace hipfuse {

/// The sizes that a graph's kernels are bound to. Binding a kernel adds the buffers that it writes.
struct Layouts {
    Symbols symbols;                                     // with the ranges of one class of shapes
    Dims multiples;                                      // by symbol
    std::unordered_map<int, std::vector<Size>> strides;  // by buffer, for its last axes
    std::unordered_map<int, Size> partials;              // by their name
    Size size(const Extent& extent) const;
    Size extent(const ir::Dim& dim) const {
        return dim.partials < 0 ? size(dim.length) : partials.at(dim.partials);
    }
};

/// The graph's own dims and strides, all as constants.
Layouts declared_layouts(const GraphSpec& spec);

}  // namespace hipfuse
