// The Builder: its tensors, nodes of any kind, and the finished graph.
#include "codegen/graph/builder.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

using T = DataType;
using M = PointwiseMode;

/// The narrowest form that converts to the same result keeps 64-bit arithmetic out of kernels.
template <class Number>
Constant narrowest_constant(Number number, T type) {
    const auto narrow = static_cast<float>(number);
    const bool is_exact = static_cast<double>(narrow) == static_cast<double>(number);
    if (type == T::DOUBLE) return constant_from(type, static_cast<double>(number));
    if (type == T::FLOAT || (is_floating(type) && std::is_floating_point_v<Number> && is_exact))
        return constant_from(T::FLOAT, narrow);
    if (std::is_floating_point_v<Number>) return constant_from(T::DOUBLE, number);
    if (size_of(type) < 8 && number >= INT32_MIN && number <= INT32_MAX)
        return constant_from(T::INT32, static_cast<std::int32_t>(number));
    return constant_from(T::INT64, number);
}

}  // namespace

Builder::Builder(GraphSpec graph)
    : graph_(std::move(graph)),
      symbols_(std::exchange(graph_.symbols, {}), std::exchange(graph_.guards, {})) {}

Extent Builder::integer(std::int64_t hint) {
    return graph_.integers.emplace_back(symbols_.add({hint, -Symbol::unbounded}));
}

Extents Builder::extents_of(int tensor) const {
    Extents extents = shape_of(graph_.tensors[tensor]);
    for (Extent& extent : extents) extent = symbols_.simplified(extent);
    return extents;
}

Extents Builder::shape(Value x) const { return x.is_scalar ? Extents{} : extents_of(x.tensor); }

Dims Builder::hints(std::span<const Extent> shape) const { return hints_of(symbols_, shape); }

int Builder::add(TensorSpec tensor) {
    check_tensor_count(graph_.tensors.size() + 1);
    graph_.tensors.push_back(std::move(tensor));
    return static_cast<int>(graph_.tensors.size()) - 1;
}

TensorSpec Builder::described(const std::string& name, T type, const Extents& shape) const {
    TensorSpec tensor{.uid = std::ssize(graph_.tensors), .name = name, .type = type};
    tensor.extents = shape.empty() ? Extents{1} : shape;
    tensor.dims = hints(tensor.extents);
    return tensor;
}

TensorSpec Builder::in_memory(const std::string& name, T type, const Extents& shape, const Dims& strides) {
    TensorSpec tensor = described(name, type, shape);
    if (!strides.empty() && strides.size() != shape.size()) {
        fail(ErrorCode::INVALID_VALUE, "{:?} has the shape {} but the strides {}", name,
             describe(hints(shape)), describe(strides));
    }
    check_dims(tensor);
    tensor.strides = strides.empty() ? packed_strides(tensor.dims) : strides;
    check_tensor(tensor);
    return tensor;
}

Builder::Value Builder::input(const std::string& name, T type, const Extents& shape, const Dims& strides) {
    return {add(in_memory(name, type, shape, strides)), shape.empty()};
}

Builder::Value Builder::runtime_scalar(const std::string& name, T type) {
    const Value x = input(name, type, {});
    tensor(x.tensor).is_runtime_scalar = true;
    return x;
}

Builder::Value Builder::literal(Number number, T type) {
    const Value x = input(std::visit([](auto own) { return fmt::format("{}", own); }, number), type, {});
    tensor(x.tensor).constant = std::visit([&](auto own) { return narrowest_constant(own, type); }, number);
    tensor(x.tensor).is_literal = true;
    return x;
}

Builder::Value Builder::size(const Extent& extent) {
    const Value x = literal(symbols_.hint(extent), T::INT64);
    tensor(x.tensor).size = symbols_.kept_short(extent);
    return x;
}

int Builder::output(Value x, const std::string& name, T type, const Dims& strides) {
    return add(PointwiseOp{M::IDENTITY}, {x}, T::FLOAT, in_memory(name, type, shape(x), strides));
}

void Builder::add(NodeSpec node) {
    check_node_count(graph_.nodes.size() + 1);
    check_operand_count(node);
    std::vector<Extents> inputs;
    for (const int input : node.inputs) {
        inputs.push_back(extents_of(input));
    }
    TensorSpec& output = graph_.tensors[node.output];
    check_dims(output);
    output.extents = infer_shape(symbols_, node.op, inputs, extents_of(node.output));
    output.dims = hints(output.extents);
    check_dims(output);
    for (Extent& extent : output.extents) symbols_.is_at_most(0, extent = symbols_.kept_short(extent));
    if (output.strides.empty()) output.strides = default_strides(node, graph_.tensors);
    check_tensor(output);
    check_writable(output);
    check_node_types(node, graph_.tensors);
    graph_.nodes.push_back(std::move(node));
}

int Builder::add(NodeOp op, const Values& inputs, T compute, TensorSpec output) {
    NodeSpec node{.compute_type = compute, .op = std::move(op)};
    node.name = fmt::format("{}_{}", op_name(node), graph_.nodes.size());
    if (output.is_virtual) output.name = node.name;
    for (const Value& input : inputs) node.inputs.push_back(input.tensor);
    const int result = node.output = add(std::move(output));
    try {
        add(std::move(node));
    } catch (const Failure&) {
        graph_.tensors.pop_back();
        throw;
    }
    return result;
}

Builder::Value Builder::add(NodeOp op, const Values& inputs, T compute, T result,
                            const std::optional<Extents>& shape) {
    TensorSpec output =
        shape ? described("", result, *shape) : TensorSpec{.uid = std::ssize(graph_.tensors), .type = result};
    output.is_virtual = true;
    return {add(std::move(op), inputs, compute, std::move(output)),
            shape ? shape->empty() : std::ranges::all_of(inputs, &Value::is_scalar)};
}

Builder::Value Builder::pointwise(const PointwiseOp& op, const Values& operands, T compute, T result) {
    return add(op, operands, compute, result);
}

Builder::Value Builder::convert(Value x, T type) {
    return this->type(x) == type ? x : add(PointwiseOp{M::IDENTITY}, {x}, T::FLOAT, type);
}

Builder::Value Builder::select(Value mask, Value if_true, Value if_false, T type) {
    return add(PointwiseOp{M::BINARY_SELECT}, {if_true, if_false, mask}, T::FLOAT, type);
}

Builder::Value Builder::indices(const Extents& shape, std::int64_t axis, T type) {
    const PointwiseOp op{.mode = M::GEN_INDEX, .axis = checked_axis(axis, hints(shape))};
    return add(op, {literal(std::int64_t{0}, T::INT32)}, T::INT32, type, shape);
}

Builder::Value Builder::reduce(const ReductionOp& op, Value x, const Dims& axes, bool keeps_axes, T compute,
                               T result) {
    Extents kept = shape(x);
    const std::vector<bool> is_reduced = axis_set(axes, hints(kept));
    Extents squeezed;
    for (std::size_t axis = 0; axis < kept.size(); ++axis) {
        if (!is_reduced[axis]) squeezed.push_back(kept[axis]);
        if (is_reduced[axis]) kept[axis] = 1;
    }
    const Value reduced = add(op, {x}, compute, result, kept);
    return keeps_axes ? reduced : reshape(reduced, squeezed);
}

Builder::Value Builder::scan(ScanOp op, Value x, T compute, T result) {
    op.axis = checked_axis(op.axis, hints(shape(x)));
    return add(op, {x}, compute, result);
}

Builder::Value Builder::standing_for(Value x, StandIn::Form form, NodeOp op, const Values& inputs) {
    StandIn& stand_in = notes_.stand_ins[x.tensor] = {form, std::move(op)};
    for (const Value& input : inputs) stand_in.inputs.push_back(input.tensor);
    return x;
}

Builder::Value Builder::redirect_gradient(Value x, const Values& operands) {
    for (const Value& operand : operands) check_broadcasts(symbols_, shape(operand), shape(x));
    const PointwiseOp copy{M::IDENTITY};
    return standing_for(add(copy, {x}, T::FLOAT, type(x)), StandIn::Form::slopes, copy, operands);
}

GraphSpec Builder::finish(bool varies, std::span<Extent> others) const {
    GraphSpec graph = graph_;
    graph.override_shape_enabled |= varies;
    for (TensorSpec& tensor : graph.tensors) tensor.extents = shape_of(tensor);

    std::map<int, int> new_ids;
    const auto renumbered = [&](int id) {
        const auto [entry, is_new] = new_ids.try_emplace(id, static_cast<int>(new_ids.size()));
        if (is_new) graph.symbols.push_back(symbols_.all()[id]);
        return Extent::symbol(entry->second);
    };
    const auto renew = [&](Extent& extent) { extent = symbols_.simplified(extent).substituted(renumbered); };
    for_each_extent(graph, renew);
    std::ranges::for_each(others, renew);
    graph.guards = symbols_.guards();
    for (Guard& guard : graph.guards) renew(guard.extent);
    std::ranges::sort(graph.guards);

    for (TensorSpec& tensor : graph.tensors) {
        if (tensor.size && tensor.size->is_constant()) tensor.size.reset();
    }
    // A size that lost its formula would be wrong if the graph were later allowed to vary.
    if (graph.override_shape_enabled || std::ranges::any_of(graph.tensors, is_size)) return graph;
    return at_hints(std::move(graph));
}

}  // namespace hipfuse
