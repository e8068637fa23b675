#pragma once

#include <span>

#include "codegen/ir/maker.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse::ir {

/// Spells out the arithmetic of nodes whose operands are already lined up.
class Formulas : public ValueMaker {
public:
    Formulas(const GraphSpec& spec, std::size_t rank, bool fuse) : ValueMaker(rank, fuse), spec_(spec) {}

    /// A literal shares its argument with the others of its value, so that what follows from them merges too.
    int constant(Constant value, DataType type, bool is_literal = false);

    /// Of any mode but GEN_INDEX.
    int pointwise(const NodeSpec& node, const PointwiseOp& op, std::span<const int> inputs);

    /// Pieces of a reduction's input that have one shape, and go to the same results.
    struct Stretch {
        int domain = 0;
        AxisMask reduced = 0;
        std::vector<int> values;
        std::vector<Window> places;  // of each in the input
    };
    int reduction(const NodeSpec& node, const ReductionOp& op, std::span<const Stretch> stretches);

    /// Along an axis of the frame, or -1 for one of a single element.
    int scan(const NodeSpec& node, const ScanOp& op, int value, int frame, int axis);

    /// Among the axes of the node's input.
    AxisMask reduced_axes(const NodeSpec& node) const;

private:
    /// No type holds the values of both operands.
    int compare_with_uint64(PointwiseMode mode, std::span<const int> inputs, int signed_side);

    /// The inverse of a literal power of two, which multiplies exactly as that divides; else -1.
    int exact_inverse(int tensor, DataType type);
    /// What a reduction combines in place of the element x.
    int term(ReductionMode mode, DataType type, int x);
    int reduce_fields(const NodeSpec& node, const Reducer& reducer, std::span<const Stretch> stretches);
    /// Counts a piece's elements along the reduced axes of the node's input, in row-major order.
    int position(const NodeSpec& node, const Window& place, const Shape& frame, DataType type);

    const GraphSpec& spec_;
    std::map<std::pair<DataType, std::uint64_t>, int> literals_;
};

}  // namespace hipfuse::ir
