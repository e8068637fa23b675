#include "codegen/graph/indexing.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/coordinates.hpp"
#include "codegen/graph/fixed_point_sum.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;
using Value = Builder::Value;

/// An index as int32 where that holds both it and the length, and otherwise as int64.
Value widened(Builder& builder, Value index, const Extent& length) {
    const T type = builder.type(index);
    if (is_floating(type) || type == T::BOOLEAN)
        fail(ErrorCode::INVALID_VALUE, "an index must be of an integer type, not {}", find_type(type)->name);
    const bool is_narrow = size_of(type) < 4 || type == T::INT32;
    return builder.convert(index, is_narrow ? Coordinates(builder, length).type : T::INT64);
}

Value from_end(Builder& builder, Value index, const Extent& length) {
    index = widened(builder, index, length);
    const Coordinates math(builder, builder.type(index));
    return builder.select(math(M::CMP_LT, index, math.number(0)), math(M::ADD, index, math.number(length)),
                          index, math.type);
}

/// What `index_by` and `index_put` make of their arguments.
struct Selection {
    Dims axes;
    Extents places;        // what the indices broadcast to
    Extents others;        // the axes with no index
    std::size_t lead = 0;  // how many of those come before the places

    Selection(Builder& builder, const Extents& shape, const Builder::Values& indices, const Dims& given) {
        const Dims dims = builder.hints(shape);
        for (const std::int64_t axis : given) axes.push_back(checked_axis(axis, dims));
        if (axes.empty() || axes.size() != indices.size() ||
            std::ranges::adjacent_find(axes, std::greater_equal{}) != axes.end()) {
            fail(ErrorCode::INVALID_VALUE, "{} indices need as many axes in rising order, not {}",
                 indices.size(), describe(given));
        }
        for (const Value& index : indices)
            places = broadcast_shapes(builder.symbols(), places, builder.shape(index));
        for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
            if (!has(axis)) others.push_back(shape[axis]);
        }
        if (axes.back() - axes[0] + 1 == std::ssize(axes)) lead = axes[0];
    }

    bool has(std::int64_t axis) const { return std::ranges::count(axes, axis) > 0; }

    /// The shape with others among its axes, where the places go.
    Extents with(Extents shape, const Extents& inner) const {
        shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(lead), inner.begin(), inner.end());
        return shape;
    }
};

/// A scatter node, whose inputs have the base's rank.
Value write(Builder& builder, ScatterOp op, Value base, Value index, Value values,
            const ScatterOptions& options) {
    const T type = builder.type(base);
    op.out_of_range = options.out_of_range;
    op.unique = options.unique;
    op.combine = options.combine;
    if (type == T::BOOLEAN && (op.combine == R::ADD || op.combine == R::MUL))
        op.combine = op.combine == R::ADD ? R::MAX : R::MIN;
    const T compute = size_of(type) >= 4 || type == T::BOOLEAN ? type
                      : is_floating(type)                      ? T::FLOAT
                                                               : T::INT32;
    if (op.combine == R::ADD && is_floating(type) && options.is_deterministic && !op.unique) {
        const Value sums = add_in_fixed_point(builder, op, base, index, values, compute);
        return builder.convert(builder.standing_for(sums, StandIn::Form::node, op, {values, index, base}),
                               type);
    }

    const bool wraps = (op.combine == R::ADD || op.combine == R::MUL) && compute == T::INT32;
    const Value result =
        builder.add(op, {values, index, base}, compute, wraps ? compute : type, builder.shape(base));
    return builder.type(result) == type ? result : wrapping_cast(builder, result, type);
}

/// `place` counts through the selection's axes, and has its shape.
Value write_places(Builder& builder, Value base, const Selection& selection, Value place, Value values,
                   const ScatterOptions& options) {
    const Extent count = builder.symbols().product(selection.places);
    values = builder.broadcast_to(values, selection.with(selection.others, selection.places));
    values = builder.reshape(values, selection.with(selection.others, {count}));
    const std::int64_t axis = selection.axes[0];
    if (std::cmp_not_equal(selection.lead, axis)) {
        Dims order(selection.others.size());
        std::iota(order.begin(), order.end(), 1);
        order.insert(order.begin() + axis, 0);
        values = builder.permute(values, order);
    }
    Extents written = builder.shape(base);
    Extents line(written.size(), 1);
    for (const std::int64_t own : selection.axes) written[own] = 1;
    written[axis] = line[axis] = count;
    const ScatterOp op{.axis = axis, .inner_axes = {selection.axes.begin() + 1, selection.axes.end()}};
    const Value index = builder.reshape(place, line);
    return write(builder, op, base, index, builder.reshape(values, written), options);
}

}  // namespace

Value take(Builder& builder, Value x, Value index, std::int64_t axis, OutOfRange out_of_range) {
    return index_by(builder, x, {index}, {axis}, out_of_range);
}

Value take_along_axis(Builder& builder, Value x, Value index, std::int64_t axis, OutOfRange out_of_range) {
    const Extents shape = builder.shape(x);
    axis = checked_axis(axis, builder.hints(shape));
    return builder.add(GatherOp{axis, out_of_range}, {x, from_end(builder, index, shape[axis])}, T::FLOAT,
                       builder.type(x));
}

/// The places get axes of their own beside those of `x`, so no axes are ever merged.
Value index_by(Builder& builder, Value x, const Builder::Values& indices, const Dims& axes,
               OutOfRange out_of_range) {
    const Extents shape = builder.shape(x);
    const Selection selection(builder, shape, indices, axes);
    const auto rank = std::ssize(selection.places);
    x = builder.reshape(x, selection.with(shape, Extents(rank, 1)));
    for (std::size_t id = 0; id < indices.size(); ++id) {
        const std::int64_t axis = selection.axes[id];
        Extents own = builder.shape(indices[id]);
        own.insert(own.begin(), rank - own.size(), 1);
        const Value index = builder.reshape(from_end(builder, indices[id], shape[axis]),
                                            selection.with(Extents(shape.size(), 1), own));
        x = builder.add(GatherOp{axis + rank, out_of_range}, {x, index}, T::FLOAT, builder.type(x));
    }
    return builder.reshape(x, selection.with(selection.others, selection.places));
}

Value scatter_onto(Builder& builder, Value base, Value index, Value values, std::int64_t axis,
                   const ScatterOptions& options) {
    const Extents shape = builder.shape(base);
    axis = checked_axis(axis, builder.hints(shape));
    index = widened(builder, index, shape[axis]);
    if (builder.shape(index).size() != shape.size())
        return write_places(builder, base, Selection(builder, shape, {index}, {axis}), index, values,
                            options);
    const Extents written = broadcast_shapes(builder.symbols(), builder.shape(index), builder.shape(values));
    return write(builder, {axis}, base, index, builder.broadcast_to(values, written), options);
}

Value put_along_axis(Builder& builder, Value base, Value index, Value values, std::int64_t axis,
                     const ScatterOptions& options) {
    const Dims dims = builder.hints(builder.shape(base));
    axis = checked_axis(axis, dims);
    if (const Dims own = builder.hints(builder.shape(index)); own.size() != dims.size())
        fail(ErrorCode::INVALID_VALUE, "the shape {} and the index's {} differ in rank", describe(dims),
             describe(own));
    return scatter_onto(builder, base, from_end(builder, index, builder.shape(base)[axis]), values, axis,
                        options);
}

Value index_put(Builder& builder, Value base, const Builder::Values& indices, const Dims& axes, Value values,
                const ScatterOptions& options) {
    const Extents shape = builder.shape(base);
    const Selection selection(builder, shape, indices, axes);
    Value place = from_end(builder, indices[0], shape[selection.axes[0]]);
    Extent length = shape[selection.axes[0]];
    for (std::size_t id = 1; id < indices.size(); ++id) {
        // Each is tested alone, since one that is too large could make up for another.
        const Extent& radix = shape[selection.axes[id]];
        const Value digit = from_end(builder, indices[id], radix);
        const Coordinates math(builder, length * radix);
        const Value is_valid = math.both(math.is_below(place, length), math.is_below(digit, radix));
        const Value next = math(M::ADD, math(M::MUL, place, math.number(radix)), digit);
        place = builder.select(is_valid, next, math.number(-1), math.type);
        length *= radix;
    }
    return write_places(builder, base, selection, place, values, options);
}

}  // namespace hipfuse
