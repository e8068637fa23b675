#pragma once

#include <span>

#include "codegen/ir/maker.hpp"

namespace hipfuse::ir {

/// Spells out the arithmetic of nodes whose operands are already lined up.
class Formulas : public ValueMaker {
public:
    Formulas(const GraphSpec& spec, std::size_t rank, bool fuse) : ValueMaker(rank, fuse), spec_(spec) {}

    int constant(Constant value, DataType type);

    /// Of any mode but GEN_INDEX.
    int pointwise(const NodeSpec& node, const PointwiseOp& op, std::span<const int> inputs);

    /// Pieces of a reduction's input that have one shape, and go to the same results.
    struct Stretch {
        int domain = 0;
        AxisMask reduced = 0;
        std::vector<int> values;
    };
    int reduction(const NodeSpec& node, const ReductionOp& op, std::span<const Stretch> stretches);

    /// Among the axes of the node's input.
    AxisMask reduced_axes(const NodeSpec& node) const;

private:
    /// No type holds the values of both operands.
    int compare_with_uint64(PointwiseMode mode, std::span<const int> inputs, int signed_side);

    /// What a reduction combines in place of the element x.
    int term(ReductionMode mode, DataType type, int x);

    const GraphSpec& spec_;
};

}  // namespace hipfuse::ir
