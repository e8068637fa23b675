// The Builder's views, gathers and scatters, as array libraries spell them.
#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/builder.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

using Value = Builder::Value;

// Beyond any length, and with room to compute.
constexpr std::int64_t farthest = std::int64_t{1} << 62;

/// The length that -1 stands for.
Extent open_length(Symbols& symbols, const Extents& from, const Extents& to, std::size_t open) {
    const Dims from_dims = hints_of(symbols, from);
    Dims to_dims = hints_of(symbols, to);
    const std::string asked = describe(to_dims);
    to_dims[open] = 1;
    if (std::ranges::min(to_dims) < 0)
        fail(ErrorCode::INVALID_VALUE, "the shape {} may have one -1, and no other negative dim", asked);
    check_dims({.name = "result", .dims = to_dims});
    if (volume(to_dims) == 0) fail(ErrorCode::INVALID_VALUE, "the -1 in {} could be any length", asked);
    if (volume(from_dims) % volume(to_dims) != 0) refuse_reshape(from_dims, asked);

    // Axes that answer to each other are tied first, so that the division asks the least of the others.
    to_dims[open] = volume(from_dims) / volume(to_dims);
    Extents rest_from = from;
    Extents rest_to = to;
    rest_to[open] = 1;
    for (const AxisGroup& group : reshape_groups(from_dims, to_dims)) {
        if (group.has_result_axis(open)) continue;
        symbols.is_equal(symbols.product(group.of_source(from)), symbols.product(group.of_result(to)));
        std::fill_n(rest_from.begin() + group.source, group.source_count, 1);
        std::fill_n(rest_to.begin() + group.result, group.result_count, 1);
    }
    const Extent known = symbols.product(rest_to);
    symbols.is_less(0, known);
    return symbols.divide(symbols.product(rest_from), known);
}

}  // namespace

Value Builder::view(NodeOp op, const Values& inputs, const Extents& shape) {
    return add(std::move(op), inputs, DataType::FLOAT, type(inputs[0]), shape);
}

Value Builder::reshape(Value x, Extents shape) {
    for (Extent& extent : shape) extent = symbols_.simplified(extent);
    const auto open =
        std::ranges::find_if(shape, [&](const Extent& extent) { return symbols_.hint(extent) == -1; });
    if (open != shape.end()) {
        symbols_.fix(*open);
        *open = open_length(symbols_, this->shape(x), shape, open - shape.begin());
    }
    if ((shape.empty() ? Extents{1} : shape) == extents_of(x.tensor)) return {x.tensor, shape.empty()};
    return view(ReshapeOp{}, {x}, shape);
}

Value Builder::broadcast_to(Value x, const Extents& shape) {
    check_dims({.name = "result", .dims = hints(shape)});
    check_broadcasts(symbols_, this->shape(x), shape);
    const auto is_same = [&](const Extent& a, const Extent& b) { return a == symbols_.simplified(b); };
    if (std::ranges::equal(this->shape(x), shape, is_same)) return x;
    return view(PointwiseOp{PointwiseMode::IDENTITY}, {x}, shape);
}

Value Builder::permute(Value x, const Dims& order) {
    const Dims dims = hints(shape(x));
    if (std::ranges::count(axis_set(order, dims), false) > 0) {
        fail(ErrorCode::INVALID_VALUE, "the order {} leaves out an axis of the shape {}", describe(order),
             describe(dims));
    }
    PermuteOp op;
    for (const std::int64_t axis : order) op.order.push_back(checked_axis(axis, dims));
    return std::ranges::is_sorted(op.order) ? x : add(std::move(op), {x}, DataType::FLOAT, type(x));
}

AxisSlice Builder::part(Value x, std::int64_t axis, const std::optional<Extent>& start,
                        const std::optional<Extent>& stop, std::int64_t step) {
    const Extents lengths = shape(x);
    axis = checked_axis(axis, hints(lengths));
    AxisSlice taken = part(lengths[axis], start, stop, step);
    taken.axis = axis;
    return taken;
}

AxisSlice Builder::part(const Extent& length, const std::optional<Extent>& start,
                        const std::optional<Extent>& stop, std::int64_t step) {
    if (step == 0) fail(ErrorCode::INVALID_VALUE, "the step is 0");
    step = std::clamp(step, -farthest, farthest);
    const Extent least = step > 0 ? 0 : -1;
    Extent greatest = least + length;
    const auto clamped = [&](Extent bound) {
        if (bound.is_constant()) bound = std::clamp(bound.constant(), -farthest, farthest);
        if (!symbols_.is_at_most(0, bound)) bound += length;
        const Extent gap = symbols_.simplified(bound) - greatest;
        if (symbols_.hint(gap) >= 0 && symbols_.is_at_most(0, gap)) return greatest;
        symbols_.is_at_most(gap, 0);
        return symbols_.is_at_most(least, bound) ? bound : least;
    };
    Extent first = start ? clamped(*start) : step > 0 ? least : greatest;
    const Extent end = stop ? clamped(*stop) : step > 0 ? greatest : least;
    const Extent distance = symbols_.simplified(step > 0 ? end - first : first - end);
    const Extent count =
        symbols_.is_at_most(0, distance) ? floor_quotient(distance - 1, std::abs(step)) + 1 : 0;
    if (count == 0 || count == 1) step = 1;
    if (count == 0) first = 0;
    return {0, first, count, step};
}

Value Builder::slice(Value x, std::int64_t axis, const std::optional<Extent>& start,
                     const std::optional<Extent>& stop, std::int64_t step) {
    return slice(x, part(x, axis, start, stop, step));
}

Value Builder::slice(Value x, const AxisSlice& taken) {
    if (taken.count == shape(x)[taken.axis] && taken.step == 1) return x;
    return view(SliceOp{taken.axis, taken.start, taken.step}, {x},
                spliced(shape(x), taken.axis, {taken.count}));
}

Value Builder::concat(const Values& parts, std::int64_t axis, DataType type) {
    for (const Value& part : parts) axis = checked_axis(axis, hints(shape(part)));
    return add(ConcatOp{axis}, parts, DataType::FLOAT, type);
}

/// The index as one line along an axis of a tensor of this rank.
Value Builder::along_axis(Value index, std::int64_t axis, std::size_t rank) {
    return reshape(index, spliced(Extents(rank, 1), axis, {symbols_.product(shape(index))}));
}

Value Builder::gather(GatherOp op, Value source, Value index) {
    const Extents from = shape(source);
    op.axis = checked_axis(op.axis, hints(from));
    const bool is_take = shape(index).size() != from.size();
    const Value line = is_take ? along_axis(index, op.axis, from.size()) : index;
    const Value result = add(op, {source, line}, DataType::FLOAT, type(source));
    return is_take ? reshape(result, spliced(from, op.axis, shape(index))) : result;
}

int Builder::scatter(ScatterOp op, Value values, Value index, const std::string& name, DataType type,
                     const Extents& shape, const Dims& strides) {
    op.axis = checked_axis(op.axis, hints(shape));
    const Extents places = this->shape(index);
    if (places.size() == shape.size()) {
        values = broadcast_to(values, broadcast_shapes(symbols_, this->shape(values), places));
    } else {
        index = along_axis(index, op.axis, shape.size());
        values = reshape(broadcast_to(values, spliced(shape, op.axis, places)),
                         spliced(shape, op.axis, {symbols_.product(places)}));
    }
    return add(op, {values, index}, DataType::FLOAT, in_memory(name, type, shape, strides));
}

}  // namespace hipfuse
