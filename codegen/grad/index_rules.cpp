// The gradients of gathers and scatters. The forward pass has checked the indices, so these skip.
#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/grad/rules.hpp"
#include "codegen/graph/coordinates.hpp"
#include "codegen/graph/indexing.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse::grad {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

/// Moves some axes in front of one, or behind it, and makes one axis of them all. They keep a length of 1.
Value merged(Builder& builder, Value x, const Dims& front, std::int64_t axis, const Dims& behind) {
    Extents shape = builder.shape(x);
    Dims order;
    for (std::int64_t own = 0; own < std::ssize(shape); ++own) {
        if (own == axis) order.insert(order.end(), front.begin(), front.end());
        if (std::ranges::count(front, own) + std::ranges::count(behind, own) == 0) order.push_back(own);
        if (own == axis) order.insert(order.end(), behind.begin(), behind.end());
    }
    for (const Dims* others : {&front, &behind}) {
        for (const std::int64_t own : *others) shape[axis] *= std::exchange(shape[own], 1);
    }
    return builder.reshape(builder.permute(x, order), shape);
}

/// If the index only counts, as the first of `x[arange(n), labels]` does, the gather is a view.
std::optional<Value> as_view(const Site& at, std::int64_t axis) {
    const std::optional<std::int64_t> counted = at.sums.counted_axis(at.step.inputs[1]);
    const Extents source = at.shape(at.x());
    if (!counted || at.shape(at.x(1))[*counted] != at.shape(at.y())[*counted] ||
        (*counted != axis && (source[*counted] != 1 || at.shape(at.y())[axis] != 1)))
        return std::nullopt;
    Dims order(source.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order[*counted]);
    const Value moved = window(at.builder, at.builder.permute(at.whole(at.dy), order), axis, 0, source[axis]);
    return at.summed(moved, at.shape(moved), 0);
}

/// A source and one index into some of its neighbouring axes, taken as one.
struct Lookup {
    Value source;
    Extents shape;  // with those axes merged
    std::int64_t axis = 0;
    Value index;
};

/// `x[i, j]` is a gather of a gather, whose inner result is far larger than the outer.
Lookup behind_chain(const Site& at, const GatherOp& op) {
    Lookup found{at.x(), at.shape(at.x()), op.axis, at.x(1)};
    while (!at.flow.is_variable[found.source.tensor]) {
        const std::optional<NodeSpec> node = at.sums.producers().node_of(found.source.tensor);
        const Step step = node ? step_of(at.builder, *node) : Step{};
        const auto* inner = step.as<GatherOp>();
        if (inner == nullptr || inner->axis != found.axis - 1 || found.shape[inner->axis] != 1 ||
            at.shape(at.y())[inner->axis] != 1 || at.sums.counted_axis(step.inputs[1]))
            break;
        Extents shape = at.shape({step.inputs[0]});
        const Extents places = at.shape({step.inputs[1]});
        if (std::any_of(places.begin() + inner->axis, places.begin() + op.axis + 1,
                        [](const Extent& length) { return length != 1; }))
            break;
        const Extent radix = found.shape[found.axis];
        const Coordinates math(at.builder, T::INT64);
        const Value digit{step.inputs[1]};
        const Value is_valid =
            math.both(math.is_below(digit, shape[inner->axis]), math.is_below(found.index, radix));
        const Value place = math(M::ADD, math(M::MUL, digit, math.number(radix)), found.index);
        shape[inner->axis] *= radix;
        std::fill(shape.begin() + found.axis, shape.begin() + op.axis + 1, 1);
        found = {{step.inputs[0]},
                 shape,
                 inner->axis,
                 at.builder.select(is_valid, place, math.number(-1), math.type)};
    }
    return found;
}

class ScatterRule {
public:
    ScatterRule(const Site& at, const ScatterOp& op) : at_(at), op_(op), written_(at.shape(at.y())) {
        op_.out_of_range = OutOfRange::SKIP;
        const Extents given = broadcast_shapes(at.builder.symbols(), at.shape(at.x(0)), at.shape(at.x(1)));
        for (const std::int64_t axis : op.inner_axes) written_[axis] = 1;
        written_[op.axis] = given[op.axis];
        index_ = at.builder.broadcast_to(at.x(1), spliced(at.shape(at.x(1)), op.axis, {given[op.axis]}));
    }

    Value of_values() const {
        if (op_.combine == R::ADD) return at_.summed(read(at_.dy), written_, 0);
        if (op_.combine != R::NOT_SET) return at_.summed(read(share()).only(value_wins()), written_, 0);
        if (op_.unique || at_.options.credits_overwritten || written_[op_.axis] == 1)
            return at_.summed(read(at_.dy), written_, 0);
        const Coordinates math(at_.builder, written_[op_.axis]);
        const Value turn = math.along(written_, op_.axis);
        const Value is_last = math(M::CMP_EQ, turn, read(write(turn, math.number(0), R::MAX, math.type)));
        return at_.summed(read(at_.dy).only(is_last), written_, 0);
    }

    Value of_base() const {
        const Value value = op_.combine == R::ADD ? at_.dy.value
                            : op_.combine != R::NOT_SET
                                ? share().only(base_wins()).value
                                : write(at_.dy.number(0), at_.dy, R::NOT_SET, at_.type());
        return at_.summed(value, at_.shape(at_.y()), 2);
    }

private:
    Term read(Value x) const {
        const Value flat = merged(at_.builder, at_.whole(x), {}, op_.axis, op_.inner_axes);
        return at_.term(at_.builder.gather({op_.axis, OutOfRange::SKIP}, flat, index_));
    }

    /// Without a reduction all the values must be equal, so it does not matter which is the last.
    Value write(Value values, Value base, R combine, T type) const {
        ScatterOp op = op_;
        op.combine = combine;
        op.unique |= combine == R::NOT_SET;
        return at_.builder.add(op, {at_.builder.broadcast_to({values.tensor}, written_), index_, base}, type,
                               type, at_.shape(at_.y()));
    }

    Term rounded(Value x) const { return at_.term(at_.builder.convert(x, at_.builder.type(at_.y()))); }
    Value value_wins() const { return rounded(at_.x(0)).equals(read(at_.y())); }
    Value base_wins() const { return rounded(at_.x(2)).equals(at_.y()); }
    /// Those that attain an extreme share its gradient.
    Term share() const { return at_.dy / write(value_wins(), base_wins(), R::ADD, T::INT32); }

    const Site& at_;
    ScatterOp op_;
    Extents written_;
    Value index_;
};

}  // namespace

Value scattered_sum(const Site& at, const Extents& shape, std::int64_t axis, Value index, Value values) {
    const ScatterOptions options{OutOfRange::SKIP, false, R::ADD, at.options.is_deterministic};
    return scatter_onto(at.builder, at.builder.broadcast_to(at.dy.number(0), shape), index, values, axis,
                        options);
}

std::pair<int, Value> gather_gradient(const Site& at, const GatherOp& op) {
    if (const std::optional<Value> view = as_view(at, op.axis)) return {at.step.inputs[0], *view};
    Builder& builder = at.builder;
    const auto [source, shape, axis, index] = behind_chain(at, op);
    const Extents result = at.shape(at.y());

    Dims spread;  // the other axes along which the index reads one line again and again
    Extents places = at.shape(index);
    for (std::int64_t own = 0; own < std::ssize(shape); ++own) {
        if (own == axis || shape[own] != 1 || result[own] == 1) continue;
        spread.push_back(own);
        places[own] = result[own];
    }
    Value total;
    if (spread.empty() && result[axis] == 1) {  // one index a line, so no sums and no fill
        const Coordinates math(builder, shape[axis]);
        total = at.dy.only(math(M::CMP_EQ, builder.convert(index, math.type), math.along(shape, axis)));
    } else {
        total = scattered_sum(at, shape, axis,
                              merged(builder, builder.broadcast_to(index, places), spread, axis, {}),
                              merged(builder, at.whole(at.dy), spread, axis, {}));
    }
    return {source.tensor, builder.reshape(builder.broadcast_to(total, shape), at.shape(source))};
}

Value gradient_of(const Site& at, const ScatterOp& op, std::size_t input) {
    const ScatterRule rule(at, op);
    return input == 0 ? rule.of_values() : rule.of_base();
}

}  // namespace hipfuse::grad
