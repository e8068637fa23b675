#include "codegen/graph/padding.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/coordinates.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using T = DataType;
using Value = Builder::Value;

Value zero_like(Builder& builder, Value x) { return builder.literal(std::int64_t{0}, builder.type(x)); }

Value pad_axis(Builder& builder, Value x, const PadOp& op, const Extent& length, std::optional<Value> fill) {
    Builder::Values inputs{x};
    if (op.mode == PadMode::CONSTANT) inputs.push_back(fill ? *fill : zero_like(builder, x));
    return builder.add(op, inputs, T::FLOAT, builder.type(x), spliced(builder.shape(x), op.axis, {length}));
}

Value triangle(Builder& builder, Value x, M keeps, const Extent& diagonal) {
    const Extents shape = builder.shape(x);
    if (shape.size() < 2)
        fail(ErrorCode::INVALID_VALUE, "a triangle needs two axes, but the shape is {}",
             describe(builder.hints(shape)));
    const Extents matrix(shape.end() - 2, shape.end());
    const Coordinates math(builder, greatest_of(matrix[0], matrix[1]));
    const Value column = math.along(matrix, 1);
    const Value offset = math(M::SUB, column, math.along(matrix, 0));
    const Value is_kept =
        math(keeps, offset, Coordinates(builder, greatest_of(diagonal, -diagonal)).number(diagonal));
    return builder.select(is_kept, x, zero_like(builder, x), builder.type(x));
}

}  // namespace

Value pad(Builder& builder, Value x, std::span<const PadWidth> widths, PadMode mode,
          std::optional<Value> fill) {
    const Extents shape = builder.shape(x);
    if (widths.size() != shape.size()) {
        fail(ErrorCode::INVALID_VALUE, "the shape {} needs {} widths, not {}", describe(builder.hints(shape)),
             shape.size(), widths.size());
    }
    if (fill && volume(builder.hints(builder.shape(*fill))) != 1)
        fail(ErrorCode::INVALID_VALUE, "the fill must be a scalar");
    if (fill) fill = builder.reshape(*fill, {});
    for (std::int64_t axis = 0; axis < std::ssize(widths); ++axis) {
        const auto& [before, after] = widths[axis];
        if (before == 0 && after == 0) continue;
        const Extent length = before + shape[axis] + after;
        if (!builder.symbols().is_at_most(0, length)) {
            fail(ErrorCode::INVALID_VALUE, "the widths crop more than axis {} of the shape {} has", axis,
                 describe(builder.hints(shape)));
        }
        x = pad_axis(builder, x, {axis, before, mode}, length, fill);
    }
    return x;
}

Value roll(Builder& builder, Value x, const Extent& shift, std::int64_t axis) {
    Symbols& symbols = builder.symbols();
    axis = checked_axis(axis, builder.hints(builder.shape(x)));
    const Extent length = builder.shape(x)[axis];
    if (shift == 0 || symbols.is_at_most(length, 1)) return x;
    const bool is_short = symbols.is_at_most(shift, length) && symbols.is_at_most(-length, shift);
    const Extent before = is_short ? shift : shift - length * floor_quotient(shift, length);
    return pad_axis(builder, x, {axis, before, PadMode::WRAP}, length, {});
}

Value tril(Builder& builder, Value x, const Extent& diagonal) {
    return triangle(builder, x, M::CMP_LE, diagonal);
}

Value triu(Builder& builder, Value x, const Extent& diagonal) {
    return triangle(builder, x, M::CMP_GE, diagonal);
}

Value assign_slice(Builder& builder, Value base, std::span<const AxisSlice> slices, Value values) {
    const Extents shape = builder.shape(base);
    Dims axes;
    for (const AxisSlice& slice : slices) axes.push_back(slice.axis);
    axis_set(axes, builder.hints(shape));
    Extents part = shape;
    for (const AxisSlice& slice : slices) part[checked_axis(slice.axis, builder.hints(shape))] = slice.count;
    Extents own = builder.shape(values);
    check_broadcasts(builder.symbols(), own, part);
    if (std::ranges::count(part, 0) > 0) return base;
    own.insert(own.begin(), shape.size() - own.size(), 1);
    values = builder.reshape(values, own);

    std::optional<Value> mask;
    for (AxisSlice slice : slices) {
        const std::int64_t axis = checked_axis(slice.axis, builder.hints(shape));
        if (slice.step == 0) fail(ErrorCode::INVALID_VALUE, "the step is 0");
        if (slice.count == 1) slice.step = 1;
        if (slice.step < 0) {
            values = builder.slice(values, axis, {}, {}, -1);
            slice.start += (slice.count - 1) * slice.step;
            slice.step = -slice.step;
        }
        if (slice.start == 0 && slice.count == shape[axis]) continue;

        const Coordinates math(builder, shape[axis]);
        const Value beyond = math(M::SUB, math.along(shape, axis), math.number(slice.start));
        Value is_written = math.is_below(beyond, (slice.count - 1) * slice.step + 1);
        if (slice.step > 1) {
            const Value place = math(M::DIV, beyond, math.number(slice.step));
            is_written =
                math.both(is_written, math(M::CMP_EQ, math(M::MUL, place, math.number(slice.step)), beyond));
            if (own[axis] != 1) values = builder.gather({axis, OutOfRange::SKIP}, values, place);
        } else if (own[axis] != 1) {
            values = pad_axis(builder, values, {axis, slice.start, PadMode::CONSTANT}, shape[axis], {});
        }
        mask = mask ? math.both(*mask, is_written) : is_written;
    }
    const T type = builder.type(base);
    return mask ? builder.select(*mask, values, base, type)
                : builder.broadcast_to(builder.convert(values, type), shape);
}

}  // namespace hipfuse
