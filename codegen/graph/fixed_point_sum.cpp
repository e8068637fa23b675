#include "codegen/graph/fixed_point_sum.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/graph/coordinates.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;
using Value = Builder::Value;

// A scaled term is below 2, so an int64 holds the sum of 2^31 digits of this size.
constexpr double radix = 0x1p30;
constexpr std::int64_t most_terms = INT32_MAX;

/// A table with one axis for all that the index counts through, in the shape of the base.
Value unflattened(Builder& builder, Value table, const ScatterOp& op, const Extents& shape) {
    Dims axes;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (std::ranges::count(op.inner_axes, axis) == 0) axes.push_back(axis);
        if (axis == op.axis) axes.insert(axes.end(), op.inner_axes.begin(), op.inner_axes.end());
    }
    Extents split;
    Dims order(axes.size());
    for (const std::int64_t axis : axes) {
        order[axis] = std::ssize(split);
        split.push_back(shape[axis]);
    }
    return builder.permute(builder.reshape(table, split), order);
}

}  // namespace

Value add_in_fixed_point(Builder& builder, const ScatterOp& op, Value base, Value index, Value values,
                         T type) {
    if (!builder.symbols().is_at_most(builder.shape(values)[op.axis], most_terms))
        fail(ErrorCode::GRAPH_NOT_SUPPORTED,
             "a deterministic scatter adds at most 2^31 - 1 values along its axis");
    const Extents shape = builder.shape(base);
    Extents flat = shape;
    for (const std::int64_t axis : op.inner_axes) flat[op.axis] *= std::exchange(flat[axis], 1);

    const Coordinates math(builder, type);
    const auto number = [&](double value) { return builder.literal(value, type); };
    const auto combined = [&](R combine, Value terms, OutOfRange out_of_range = OutOfRange::SKIP) {
        const T own = builder.type(terms);
        const Value zero = builder.literal(std::int64_t{0}, own);
        return builder.add(ScatterOp{op.axis, out_of_range, false, combine}, {terms, index, zero}, own, own,
                           flat);
    };
    const bool is_double = type == T::DOUBLE;
    const auto power_of_two_below = [&](Value x) {
        const Coordinates bits(builder, is_double ? T::INT64 : T::INT32);
        const Value exponent = bits(M::BITWISE_AND, builder.pointwise({M::BITCAST}, {x}, type, bits.type),
                                    bits.number(is_double ? 0x7FF0'0000'0000'0000 : 0x7F80'0000));
        const Value power = builder.pointwise({M::BITCAST}, {exponent}, type, type);
        return math(M::MAX, power, number(is_double ? 0x1p-1022 : 0x1p-126));
    };

    // Infinities and NaN are added as they are, which no order changes.
    values = builder.convert(values, type);
    const Value magnitude = builder.pointwise({M::ABS}, {values}, type, type);
    const Value is_finite = math(M::CMP_LT, magnitude, number(std::numeric_limits<double>::infinity()));
    const Value zero = number(0);
    const Value unbounded = combined(R::ADD, builder.select(is_finite, zero, values, type), op.out_of_range);
    const Value scale =
        power_of_two_below(combined(R::MAX, builder.select(is_finite, magnitude, zero, type)));

    const Value own_scale = builder.add(GatherOp{op.axis, OutOfRange::SKIP}, {scale, index}, type, type);
    Value rest = math(M::DIV, builder.select(is_finite, values, zero, type), own_scale);
    std::vector<Value> sums;
    for (int digits = is_double ? 2 : 1; digits > 0; --digits) {
        const Value shifted = math(M::MUL, rest, number(radix));
        const Value digit = builder.pointwise({M::ROUND}, {shifted}, type, type);
        sums.push_back(builder.convert(combined(R::ADD, builder.convert(digit, T::INT64)), type));
        if (digits > 1) rest = math(M::SUB, shifted, digit);
    }
    Value total = sums[0];
    if (is_double) total = math(M::ADD, total, math(M::MUL, sums[1], number(1 / radix)));
    total = math(M::ADD, math(M::MUL, math(M::MUL, total, number(1 / radix)), scale), unbounded);
    total = unflattened(builder, total, op, shape);
    return builder.select(math(M::CMP_EQ, total, zero), base, math(M::ADD, base, total), type);
}

}  // namespace hipfuse
