#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// A kernel has one set of reduced axes, so the results of a reduction that another one reduces further would
/// go through memory. Over all pairs of two arrays, as in a sum of distances, they far outnumber the inputs.
/// A short inner reduction is then spelled out as pointwise values.
class Nesting {
public:
    explicit Nesting(const GraphSpec& spec);

    /// For each element of a row, the point of the domain that a point of the result takes it from. None if
    /// the node should stay a reduction of `value`.
    std::vector<Window> points_to_unroll(const Graph& graph, const NodeSpec& node, int value,
                                         const Shape& domain, const Shape& result) const;

private:
    std::vector<std::int64_t>
        reduced_to_;  // by tensor, the fewest results of any reduction that follows from it
};

}  // namespace hipfuse::ir
