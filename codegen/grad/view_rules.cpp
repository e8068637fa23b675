// The gradients of views and pads.
#include <algorithm>
#include <tuple>

#include "codegen/grad/rules.hpp"
#include "codegen/graph/coordinates.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/padding.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse::grad {
namespace {

using M = PointwiseMode;

/// For all values of the symbols. Unlike their own questions, it leaves no guard.
bool is_never_negative(const Builder& builder, const Extent& extent) {
    return builder.symbols().range(builder.symbols().simplified(extent)).least >= 0;
}

Value zeros(const Steps& s, const Extents& shape) { return s.builder.broadcast_to(s.number(0), shape); }

std::optional<Value> side_by_side(const Steps& s, const Extents& shape, const std::vector<Part>& parts) {
    const std::int64_t axis = parts[0].slice.axis;
    if (parts.size() == 1 || 2 * parts.size() >= max_concat_inputs) return std::nullopt;
    Values pieces;
    Extent end = 0;
    const auto skip_to = [&](const Extent& start) {
        if (!is_never_negative(s.builder, start - end)) return false;
        if (start != end) pieces.push_back(zeros(s, spliced(shape, axis, {start - end})));
        return true;
    };
    for (const auto& [slice, value] : parts) {
        if (slice.axis != axis || slice.step != 1 || !skip_to(slice.start)) return std::nullopt;
        pieces.push_back(value);
        end = slice.start + slice.count;
    }
    if (!skip_to(shape[axis])) return std::nullopt;
    return s.builder.concat(pieces, axis, s.type);
}

std::optional<Value> interleaved(const Steps& s, const Extents& shape, const std::vector<Part>& parts) {
    const AxisSlice& first = parts[0].slice;
    if (first.step != std::ssize(parts) || first.count * first.step != shape[first.axis] ||
        parts.size() > max_concat_inputs || shape.size() == max_rank)
        return std::nullopt;
    Values pieces;
    for (const auto& [slice, value] : parts) {
        if (slice.axis != first.axis || slice.step != first.step || slice.count != first.count ||
            slice.start != std::ssize(pieces))
            return std::nullopt;
        pieces.push_back(s.builder.reshape(value, spliced(shape, slice.axis, {slice.count, 1})));
    }
    return s.builder.reshape(s.builder.concat(pieces, first.axis + 1, s.type), shape);
}

Value in_place(const Steps& s, const Extents& shape, const Part& part) {
    const auto& [axis, start, count, step] = part.slice;
    if (step == 1) return window(s.builder, part.value, axis, -start, shape[axis]);
    if (step == -1)
        return window(s.builder, flipped(s.builder, part.value, axis), axis, count - 1 - start, shape[axis]);
    return assign_slice(s.builder, zeros(s, shape), std::span(&part.slice, 1), part.value);
}

/// What the borders add to the gradient, if none of them reaches further than one image of the axis.
std::optional<Term> from_borders(const Site& at, const PadOp& op) {
    Builder& builder = at.builder;
    const Extents shape = at.shape(at.x());
    const Extent& length = shape[op.axis];
    const Extent whole = at.shape(at.y())[op.axis];
    const Extent after = whole - op.before - length;
    const Term dy = at.whole(at.dy);
    const Coordinates math(builder, length);
    const Term place{{builder, math.type}, math.along(shape, op.axis)};
    const Value is_first = place.equals(math.number(0));
    const Value is_last = place.equals(math.number(length - 1));
    const auto are_at_most = [&](const Extent& a, const Extent& b, const Extent& limit) {
        return builder.symbols().assumes_at_most(a, limit) && builder.symbols().assumes_at_most(b, limit);
    };

    if (op.mode == PadMode::EDGE) {
        if (!are_at_most(-op.before, -after, 0)) return std::nullopt;
        const auto total = [&](const Extent& start, const Extent& count) {
            if (count == 0) return dy.number(0);
            const Value border = builder.slice(dy, {op.axis, start, count});
            return at.term(
                builder.reduce({ReductionMode::ADD}, border, {op.axis}, true, at.type(), at.type()));
        };
        return total(0, op.before).only(is_first) + total(whole - after, after).only(is_last);
    }
    const int shared = op.mode == PadMode::REFLECT ? 1 : 0;  // elements of the axis that lie on its mirror
    if (!are_at_most(op.before, after, length - shared)) return std::nullopt;
    const auto from = [&](Value x, const Extent& start) {
        return at.term(window(builder, x, op.axis, start, length));
    };
    if (op.mode == PadMode::WRAP) return from(dy, op.before - length) + from(dy, op.before + length);
    const Value mirrored = flipped(builder, dy, op.axis);
    const Term front = from(mirrored, after + length - shared);
    const Term back = from(mirrored, after - length + shared);
    return shared == 0 ? front + back : front.unless(is_first) + back.unless(is_last);
}

}  // namespace

Value window(Builder& builder, Value x, std::int64_t axis, const Extent& start, const Extent& length) {
    const Extents shape = builder.shape(x);
    if (is_never_negative(builder, start) && is_never_negative(builder, shape[axis] - start - length))
        return builder.slice(x, {axis, start, length});
    const DataType type = builder.type(x);
    return builder.add(PadOp{axis, -start}, {x, builder.literal(0.0, type)}, DataType::FLOAT, type,
                       spliced(shape, axis, {length}));
}

Value joined(const Steps& s, const Extents& shape, std::vector<Part> parts) {
    const Symbols& symbols = s.builder.symbols();
    for (Part& part : parts) {
        part.slice.start = symbols.simplified(part.slice.start);
        part.slice.count = symbols.simplified(part.slice.count);
    }
    const auto key = [&](const Part& part) {
        const auto& [axis, start, count, step] = part.slice;
        return std::tuple(axis, symbols.hint(start), start, count, step);
    };
    std::ranges::stable_sort(parts, {}, key);
    std::vector<Part> distinct;
    for (const Part& part : parts) {
        if (distinct.empty() || key(distinct.back()) != key(part)) {
            distinct.push_back(part);
        } else {
            distinct.back().value = s(M::ADD, {distinct.back().value, part.value});
        }
    }
    if (const std::optional<Value> whole = side_by_side(s, shape, distinct)) return *whole;
    if (const std::optional<Value> whole = interleaved(s, shape, distinct)) return *whole;
    Value total = in_place(s, shape, distinct[0]);
    for (const Part& part : std::span(distinct).subspan(1))
        total = s(M::ADD, {total, in_place(s, shape, part)});
    return total;
}

Value gradient_of(const Site& at, const ReshapeOp& /*op*/, std::size_t /*input*/) {
    if (std::ranges::all_of(at.shape(at.dy), [](const Extent& length) { return length == 1; }))
        return at.builder.reshape(at.dy, {1});
    return at.builder.reshape(at.whole(at.dy), at.shape(at.x()));
}

Value gradient_of(const Site& at, const PermuteOp& op, std::size_t /*input*/) {
    Dims inverse(op.order.size());
    for (std::int64_t axis = 0; axis < std::ssize(inverse); ++axis) inverse[op.order[axis]] = axis;
    return at.builder.permute(with_rank(at.builder, at.dy, inverse.size()), inverse);
}

Value gradient_of(const Site& at, const ConcatOp& op, std::size_t input) {
    Extent start;
    for (std::size_t id = 0; id < input; ++id) start += at.shape(at.x(id))[op.axis];
    return at.builder.slice(at.whole(at.dy), {op.axis, start, at.shape(at.x(input))[op.axis]});
}

Value gradient_of(const Site& at, const PadOp& op, std::size_t input) {
    Builder& builder = at.builder;
    const Extents shape = at.shape(at.x());
    const Extents result = at.shape(at.y());
    const Extent& length = shape[op.axis];
    const Coordinates math(builder,
                           greatest_of(length, result[op.axis]) + greatest_of(op.before, -op.before));
    if (input == 1) {
        const Value place = math(M::SUB, math.along(result, op.axis), math.number(op.before));
        return at.summed(at.dy.unless(math.is_below(place, length)), result, input);
    }
    const Term dy = at.whole(at.dy);
    if (op.mode == PadMode::WRAP && result == shape)
        return builder.add(PadOp{op.axis, -op.before, op.mode}, {dy}, DataType::FLOAT, at.type(), shape);
    const Term inside = at.term(window(builder, dy, op.axis, op.before, length));
    if (op.mode == PadMode::CONSTANT) return inside;
    if (const std::optional<Term> borders = from_borders(at, op)) return inside + *borders;
    // The same pad of the positions tells where each element came from.
    const Value index = builder.add(op, {math.along(shape, op.axis)}, DataType::FLOAT, math.type,
                                    spliced(Extents(shape.size(), 1), op.axis, {result[op.axis]}));
    return scattered_sum(at, shape, op.axis, index, dy);
}

}  // namespace hipfuse::grad
