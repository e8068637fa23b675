#include "codegen/grad/sums.hpp"

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/coordinates.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse::grad {
namespace {

using enum PointwiseMode;

constexpr int deepest_search = 16;

PointwiseMode mode_of(const std::optional<NodeSpec>& node) {
    const auto* op = node ? std::get_if<PointwiseOp>(&node->op) : nullptr;
    return op != nullptr ? op->mode : NOT_SET;
}

}  // namespace

Value with_rank(Builder& builder, Value x, std::size_t rank) {
    Extents shape = builder.shape({x.tensor});
    if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
    return builder.reshape({x.tensor}, {shape.end() - static_cast<std::ptrdiff_t>(rank), shape.end()});
}

Value Sums::down_to(Value x, const Extents& whole, const Extents& part, DataType type) const {
    x.is_scalar = false;
    Dims axes;
    for (std::int64_t back = 1; back <= std::ssize(whole); ++back) {
        const Extent& length = whole.end()[-back];
        if (length == 1 || (back <= std::ssize(part) && part.end()[-back] != 1)) continue;
        const std::optional<Value> sum = closed(x.tensor, {back, length, type});
        if (sum) x = {sum->tensor};
        if (!sum) axes.push_back(-back);
    }
    if (!axes.empty()) {
        // A closed sum may have lost an axis that was put off for the reduction.
        Extents shape = builder_.shape(with_rank(builder_, x, whole.size()));
        for (const std::int64_t axis : axes) shape.end()[axis] = whole.end()[axis];
        x = builder_.reduce({ReductionMode::ADD}, builder_.broadcast_to(x, shape), axes, true, type, type);
    }
    return builder_.shape(x).size() > part.size() ? with_rank(builder_, x, part.size()) : x;
}

bool Sums::is_uniform(int tensor, const Line& line) const {
    const Extents shape = builder_.shape({tensor});
    return line.back > std::ssize(shape) || shape.end()[-line.back] == 1;
}

bool Sums::is_literal(int tensor, int number) const {
    const TensorSpec& own = builder_.graph().tensors[tensor];
    return own.is_literal && !own.size && value_of(*own.constant) == number;
}

std::optional<std::int64_t> Sums::counted_axis(int tensor) const {
    const std::optional<NodeSpec> node = producers_.plain_node_of(tensor);
    const DataType type = builder_.type({tensor});
    if (!node || !is_integer(type) || size_of(type) < 4) return std::nullopt;
    const std::vector<int>& x = node->inputs;
    const PointwiseMode mode = mode_of(node);
    if (mode == GEN_INDEX) return std::get<PointwiseOp>(node->op).axis;

    int source = -1;
    if (std::holds_alternative<ReshapeOp>(node->op) || mode == IDENTITY || mode == WRAP ||
        (mode == MUL && is_literal(x[1], 1)) || (mode == ADD && is_literal(x[1], 0)))
        source = x[0];
    if (mode == BINARY_SELECT) {  // no position counts from the end
        const std::optional<NodeSpec> test = producers_.plain_node_of(x[2]);
        if (mode_of(test) == CMP_LT && test->inputs[0] == x[1] && is_literal(test->inputs[1], 0))
            source = x[1];
    }
    const std::optional<std::int64_t> axis = source < 0 ? std::nullopt : counted_axis(source);
    if (!axis) return std::nullopt;
    const Extents from = builder_.shape({source});
    const Extents to = builder_.shape({tensor});
    if (mode == NOT_SET) return axis_after_reshape(from, to, *axis);
    const std::int64_t moved = *axis + std::ssize(to) - std::ssize(from);
    return to[moved] == from[*axis] ? std::optional(moved) : std::nullopt;
}

std::optional<Value> Sums::closed(int tensor, Line line) const {
    const Steps s{builder_, line.type};
    if (is_uniform(tensor, line)) return s(MUL, {{tensor}, builder_.size(line.length)});
    const std::optional<NodeSpec> node = producers_.plain_node_of(tensor);
    if (!node || ++line.depth > deepest_search) return std::nullopt;
    // A later gradient may be taken by a value of the forward pass, so only converted truths are opened.
    const bool is_floating_one = is_floating(builder_.type({tensor}));
    if (tensor < first_own_ && is_floating_one &&
        (node->inputs.size() > 1 || is_uniform(node->inputs[0], line)))
        return std::nullopt;
    const PointwiseMode mode = mode_of(node);
    if (mode == NOT_SET) return closed_view(*node, line);
    if (!is_floating_one && mode != CMP_EQ &&
        (mode != IDENTITY || builder_.type({node->inputs[0]}) != DataType::BOOLEAN))
        return std::nullopt;
    return closed_pointwise(*node, mode, line);
}

std::optional<Value> Sums::closed_pointwise(const NodeSpec& node, PointwiseMode mode,
                                            const Line& line) const {
    const Steps s{builder_, line.type};
    const std::vector<int>& x = node.inputs;
    if (mode == IDENTITY) return closed(x[0], line);
    if (mode == NEG || mode == ADD) {
        Values sums;
        for (const int term : x) {
            const std::optional<Value> sum = closed(term, line);
            if (!sum) return std::nullopt;
            sums.push_back(*sum);
        }
        return s(mode, sums);
    }
    if (mode == BINARY_SELECT && is_literal(x[1], 0)) {
        if (is_uniform(x[2], line)) {
            const std::optional<Value> sum = closed(x[0], line);
            return sum ? std::optional(s.where({x[2]}, *sum, {x[1]})) : sum;
        }
        if (!is_uniform(x[0], line) || builder_.type({x[2]}) != DataType::BOOLEAN) return std::nullopt;
        const std::optional<Value> count = closed(x[2], line);
        return count ? std::optional(s.where(*count, s(MUL, {{x[0]}, *count}), {x[1]})) : count;
    }
    if (mode != MUL && mode != CMP_EQ) return std::nullopt;
    const int side = is_uniform(x[0], line) ? 0 : 1;
    const Value same{x[side]};
    const int varying = x[1 - side];
    if (!is_uniform(same.tensor, line)) return std::nullopt;
    if (mode == MUL) {
        const std::optional<Value> sum = closed(varying, line);
        return sum ? std::optional(s(MUL, {same, *sum})) : sum;
    }
    if (!is_integer(builder_.type(same)) ||
        counted_axis(varying) != std::ssize(builder_.shape({varying})) - line.back)
        return std::nullopt;
    return builder_.convert(Coordinates(builder_, DataType::INT64).is_below(same, line.length), line.type);
}

std::optional<Value> Sums::closed_view(const NodeSpec& node, Line line) const {
    const Extents source = builder_.shape({node.inputs[0]});
    const Extents result = builder_.shape({node.output});
    const std::int64_t axis = std::ssize(result) - line.back;
    const auto* permute = std::get_if<PermuteOp>(&node.op);
    std::optional<std::int64_t> own;
    if (permute != nullptr) own = permute->order[axis];
    if (std::holds_alternative<ReshapeOp>(node.op)) own = axis_after_reshape(result, source, axis);
    if (!own) return std::nullopt;
    line.back = std::ssize(source) - *own;
    const std::optional<Value> sum = closed(node.inputs[0], line);
    if (!sum) return sum;
    const Value whole = builder_.broadcast_to({sum->tensor}, spliced(source, *own, {1}));
    return permute != nullptr ? builder_.permute(whole, permute->order)
                              : builder_.reshape(whole, spliced(result, axis, {1}));
}

}  // namespace hipfuse::grad
