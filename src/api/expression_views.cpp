// Expressions: views, gathers and scatters.
#include <algorithm>

#include "codegen/base/types.hpp"
#include "codegen/graph/limits.hpp"
#include "src/api/expression.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;

template <class Op>
NodeSpec addressing_node(Op op) {
    return {.compute_type = DataType::FLOAT, .op = std::move(op)};
}

/// The result of a node that keeps the type of `x`, its first input.
Expr view(const Expr& x, NodeSpec node, const Shape& shape, const TensorPtr& index = nullptr) {
    Graph& graph = *ExprAccess::graph(x);
    std::vector inputs{x.tensor()};
    if (index) inputs.push_back(index);
    return ExprAccess::make(graph, add_node(graph, std::move(node), std::move(inputs), held_type(x), shape),
                            shape, x.type());
}

/// `shape` with one axis replaced by several.
Shape spliced(Shape shape, std::int64_t axis, const Shape& inner) {
    shape.insert(shape.erase(shape.begin() + axis), inner.begin(), inner.end());
    return shape;
}

/// The index as one line along an axis of a tensor of this rank.
Expr along_axis(const Expr& index, std::int64_t axis, std::size_t rank) {
    return reshape(index, spliced(Shape(rank, 1), axis, {volume(index.shape())}));
}

void check_index(std::string_view function, const Expr& index) {
    if (index.type() != DataType::INT32 && index.type() != DataType::INT64)
        reject(function, "the index must be int32 or int64, not {}", find_type(index.type())->name);
}

Expr index_tensor(Graph& graph, const Expr& index) {
    return index.tensor() ? index : constant(graph, index, DataType::INT64);
}

}  // namespace

Expr reshape(const Expr& x, const Shape& shape) {
    Graph& graph = graph_of("reshape", x);
    Shape dims = shape;
    const auto open = std::ranges::find(dims, -1);
    if (open != dims.end()) *open = 1;
    if (std::ranges::any_of(dims, [](std::int64_t dim) { return dim < 0; }))
        reject("reshape", "the shape {} may have one -1, and no other negative dim", describe(shape));
    check_shape("reshape", dims);
    if (open != dims.end()) {
        if (volume(dims) == 0) reject("reshape", "the -1 in {} could be any length", describe(shape));
        *open = volume(x.shape()) / volume(dims);
    }
    if (volume(dims) != volume(x.shape())) {
        reject("reshape", "the {} elements of the shape {} do not fill the shape {}", volume(x.shape()),
               describe(x.shape()), describe(shape));
    }
    if (tensor_dims(dims) == tensor_dims(x.shape()))
        return ExprAccess::make(graph, x.tensor(), dims, x.type());
    return view(x, addressing_node(ReshapeOp{}), dims);
}

Expr broadcast_to(const Expr& x, const Shape& shape) {
    graph_of("broadcast_to", x);
    check_shape("broadcast_to", shape);
    if (broadcast_shapes("broadcast_to", x.shape(), shape) != shape)
        reject("broadcast_to", "the shape {} is larger than {}", describe(x.shape()), describe(shape));
    return shape == x.shape() ? x : view(x, identity_node(), shape);
}

Expr permute(const Expr& x, const Shape& order) {
    graph_of("permute", x);
    PermuteOp op;
    Shape shape;
    for (const std::int64_t given : order) {
        const std::int64_t axis = checked_axis("permute", given, x.shape());
        if (std::ranges::find(op.order, axis) != op.order.end())
            reject("permute", "axis {} is named twice", axis);
        op.order.push_back(axis);
        shape.push_back(x.shape()[axis]);
    }
    if (shape.size() != x.shape().size())
        reject("permute", "the order {} leaves out an axis of the shape {}", describe(order),
               describe(x.shape()));
    return std::ranges::is_sorted(op.order) ? x : view(x, addressing_node(std::move(op)), shape);
}

Expr slice(const Expr& x, std::int64_t axis, std::optional<std::int64_t> start,
           std::optional<std::int64_t> stop, std::int64_t step) {
    graph_of("slice", x);
    axis = checked_axis("slice", axis, x.shape());
    if (step == 0) reject("slice", "the step is 0");
    const std::int64_t length = x.shape()[axis];
    const std::int64_t least = step > 0 ? 0 : -1;
    const std::int64_t greatest = least + length;
    const auto clamped = [&](std::int64_t bound) {
        return std::clamp(bound < 0 ? bound + length : bound, least, greatest);
    };
    const std::int64_t first = start ? clamped(*start) : step > 0 ? least : greatest;
    const std::int64_t end = stop ? clamped(*stop) : step > 0 ? greatest : least;
    const bool is_empty = step > 0 ? first >= end : first <= end;
    const std::int64_t count = is_empty ? 0 : (end - first - (step > 0 ? 1 : -1)) / step + 1;
    if (count <= 1) step = 1;
    if (count == length && step == 1) return x;
    return view(x, addressing_node(SliceOp{axis, is_empty ? 0 : first, step}),
                spliced(x.shape(), axis, {count}));
}

std::pair<Expr, Expr> halves(const Expr& x, std::int64_t axis) {
    const std::int64_t length = x.shape()[checked_axis("halves", axis, x.shape())];
    if (length % 2 != 0)
        reject("halves", "axis {} of the shape {} has an odd length", axis, describe(x.shape()));
    return {slice(x, axis, 0, length / 2), slice(x, axis, length / 2, length)};
}

Expr concat(const std::vector<Expr>& parts, std::int64_t axis) {
    if (parts.empty() || parts.size() > max_concat_inputs)
        reject("concat", "takes 1 to {} parts, but has {}", max_concat_inputs, parts.size());
    Graph& graph = graph_of("concat", parts);
    const Shape& first = parts[0].shape();
    axis = checked_axis("concat", axis, first);
    const DataType type = common_type(parts);
    DataType held = type;
    std::int64_t length = 0;
    std::vector<TensorPtr> inputs;
    for (const Expr& part : parts) {
        if (part.shape().size() != first.size() ||
            spliced(part.shape(), axis, {}) != spliced(first, axis, {})) {
            reject("concat", "the shapes {} and {} may differ only on axis {}", describe(first),
                   describe(part.shape()), axis);
        }
        if (__builtin_add_overflow(length, part.shape()[axis], &length))
            reject("concat", "the length of axis {} overflows 63 bits", axis);
        if (held_type(part) != type) held = working_type(type);
        inputs.push_back(part.tensor());
    }
    const Shape shape = spliced(first, axis, {length});
    return ExprAccess::make(
        graph, add_node(graph, addressing_node(ConcatOp{axis}), std::move(inputs), held, shape), shape, type);
}

Expr gather(const Expr& source, const Expr& index, std::int64_t axis) {
    Graph& graph = graph_of("gather", std::vector{source, index});
    axis = checked_axis("gather", axis, source.shape());
    check_index("gather", index);
    const bool is_take = index.shape().size() != source.shape().size();
    const Expr line = is_take ? along_axis(index_tensor(graph, index), axis, source.shape().size()) : index;
    const Shape shape = broadcast_shapes("gather", spliced(source.shape(), axis, {1}), line.shape());
    const Expr result = view(source, addressing_node(GatherOp{axis}), shape, line.tensor());
    return is_take ? reshape(result, spliced(source.shape(), axis, index.shape())) : result;
}

TensorPtr scatter(const Expr& values, const Expr& index, std::int64_t axis, const std::string& name,
                  const Shape& shape, const Shape& strides) {
    graph_of("scatter", values);
    Graph& graph = graph_of("scatter", std::vector{values, index});
    axis = checked_axis("scatter", axis, shape);
    check_index("scatter", index);
    TensorPtr target = memory_tensor("scatter", name, values.type(), shape, strides, true);

    const bool is_put = index.shape().size() != shape.size();
    const Shape written = is_put ? spliced(shape, axis, index.shape())
                                 : broadcast_shapes("scatter", values.shape(), index.shape());
    const bool fits = is_put ? broadcast_shapes("scatter", values.shape(), written) == written
                             : written.size() == shape.size() &&
                                   broadcast_shapes("scatter", spliced(written, axis, {1}), shape) == shape;
    if (!fits) {
        reject("scatter", "values of shape {} and an index of shape {} do not fit axis {} of the shape {}",
               describe(values.shape()), describe(index.shape()), axis, describe(shape));
    }
    const Expr line = is_put ? along_axis(index_tensor(graph, index), axis, shape.size()) : index;
    const Expr rows = reshape(broadcast_to(values, written),
                              is_put ? spliced(shape, axis, {volume(index.shape())}) : written);
    return add_node(graph, addressing_node(ScatterOp{axis}), {rows.tensor(), line.tensor()},
                    std::move(target));
}

}  // namespace hipfuse::ops
