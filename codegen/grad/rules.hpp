#pragma once

#include "codegen/grad/gradients.hpp"
#include "codegen/grad/sums.hpp"
#include "codegen/graph/functions.hpp"

// The gradient of each kind of node for one of its inputs.
namespace hipfuse::grad {

/// A value with operators, which compute in one type.
struct Term {
    Steps s;
    Value value;

    operator Value() const { return value; }  // NOLINT(*-explicit-*)
    Term number(double x) const { return {s, s.number(x)}; }
    Term apply(PointwiseMode mode) const { return {s, s(mode, {value})}; }
    Term apply(PointwiseMode mode, Value other) const { return {s, s(mode, {value, other})}; }
    Term apply(PointwiseMode mode, double other) const { return apply(mode, s.number(other)); }
    /// Zero where the mask holds, or where it does not.
    Term unless(Value mask) const { return {s, s.where(mask, s.number(0), value)}; }
    Term only(Value mask) const { return {s, s.where(mask, value, s.number(0))}; }
    /// -1, 0 or 1.
    Term sign() const {
        return apply(PointwiseMode::CMP_GT, 0).apply(PointwiseMode::SUB, apply(PointwiseMode::CMP_LT, 0));
    }

    Term operator-() const { return apply(PointwiseMode::NEG); }
    Term operator+(const auto& other) const { return apply(PointwiseMode::ADD, other); }
    Term operator-(const auto& other) const { return apply(PointwiseMode::SUB, other); }
    Term operator*(const auto& other) const { return apply(PointwiseMode::MUL, other); }
    Term operator/(const auto& other) const { return apply(PointwiseMode::DIV, other); }
    Term equals(const auto& other) const { return apply(PointwiseMode::CMP_EQ, other); }
};

struct Site {
    Builder& builder;
    const Flow& flow;
    const Sums& sums;
    const Options& options;
    const Step& step;
    Term dy;  // broadcasts to the result

    DataType type() const { return dy.s.type; }
    Term term(Value value) const { return {dy.s, {value.tensor}}; }
    Term x(std::size_t input = 0) const { return term({step.inputs[input]}); }
    Term y() const { return term({step.output}); }
    Extents shape(Value value) const { return builder.shape({value.tensor}); }
    /// In the result's shape.
    Term whole(Value value) const { return term(builder.broadcast_to(term(value), shape(y()))); }
    /// A value that broadcasts to `from`, summed for an input.
    Value summed(Value value, const Extents& from, std::size_t input) const {
        return sums.down_to(value, from, shape(x(input)), type());
    }
};

/// It broadcasts to the result, and is not yet summed for the input. Nothing stands for zero.
std::optional<Value> elementwise_gradient(const Site& at, std::size_t input);

// These broadcast to the input.

Value gradient_of(const Site& at, const ReductionOp& op, std::size_t input);
Value gradient_of(const Site& at, const ScanOp& op, std::size_t input);
Value gradient_of(const Site& at, const ReshapeOp& op, std::size_t input);
Value gradient_of(const Site& at, const PermuteOp& op, std::size_t input);
Value gradient_of(const Site& at, const ConcatOp& op, std::size_t input);
Value gradient_of(const Site& at, const PadOp& op, std::size_t input);
Value gradient_of(const Site& at, const ScatterOp& op, std::size_t input);

/// Of the source, or of an earlier one behind a chain of gathers.
std::pair<int, Value> gather_gradient(const Site& at, const GatherOp& op);

/// The gradient of one slice of a tensor.
struct Part {
    AxisSlice slice;
    Value value;
};

/// The sum of the parts in their places. Those that lie apart are concatenated, so each is computed once.
Value joined(const Steps& s, const Extents& shape, std::vector<Part> parts);

/// The values added to zeros of the shape, at the places that the index gives along an axis.
Value scattered_sum(const Site& at, const Extents& shape, std::int64_t axis, Value index, Value values);

/// Element i of the axis is `x[i + start]`, or zero beyond the ends.
Value window(Builder& builder, Value x, std::int64_t axis, const Extent& start, const Extent& length);

inline Value flipped(Builder& builder, Value x, std::int64_t axis) {
    const Extent length = builder.shape(x)[axis];
    return length == 1 ? x : builder.slice(x, {axis, length - 1, length, -1});
}

}  // namespace hipfuse::grad
