// Expressions: their tensors and nodes, and the ways into and out of a graph.
#include "src/api/expression.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/base/types.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/api/graph_access.hpp"

namespace hipfuse::detail {
namespace {

using T = DataType;

template <class Check>
void rejecting(std::string_view function, const Check& check) {
    try {
        check();
    } catch (const Failure& failure) {
        reject(function, "{}", failure.what());
    }
}

/// Booleans, integers and floating types, in that order.
int kind_of(T type) { return is_floating(type) ? 2 : type == T::BOOLEAN ? 0 : 1; }

T promote(T a, T b) {
    if (a == b) return a;
    if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
    if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
    return is_floating(a) ? T::FLOAT : T::INT32;
}

int strength_of(const ops::Expr& x) { return !x.tensor() ? 0 : x.is_weak() ? 1 : 2; }

}  // namespace

ops::Expr ExprAccess::make(Graph& graph, TensorPtr tensor, Dims shape, DataType type, bool is_weak) {
    ops::Expr x(0);
    x.graph_ = &graph;
    x.tensor_ = std::move(tensor);
    x.shape_ = std::move(shape);
    x.type_ = type;
    x.is_weak_ = is_weak;
    return x;
}

Graph& graph_of(std::string_view function, std::span<const ops::Expr> operands) {
    Graph* graph = nullptr;
    for (const ops::Expr& operand : operands) {
        Graph* own = ExprAccess::graph(operand);
        if (own != nullptr && graph != nullptr && own != graph)
            reject(function, "the operands belong to different graphs");
        if (own != nullptr) graph = own;
    }
    if (graph == nullptr)
        reject(function, "needs a tensor, not only numbers; `constant` makes one of a number");
    return *graph;
}

void check_type(std::string_view function, DataType type) {
    const TypeInfo* info = find_type(type);
    if (info == nullptr) reject(function, "{} is not a data type", static_cast<int>(type));
    if (info->bytes == 0) reject(function, "the data type {} is not supported", info->name);
}

void check_shape(std::string_view function, const Dims& shape) {
    rejecting(function, [&] { check_dims({.name = "result", .dims = shape}); });
}

std::int64_t checked_axis(std::string_view function, std::int64_t axis, const Dims& shape) {
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape))
        reject(function, "axis {} is out of range for the shape {}", axis, describe(shape));
    return axis < 0 ? axis + std::ssize(shape) : axis;
}

Dims broadcast_shapes(std::string_view function, const Dims& a, const Dims& b) {
    Dims common = a.size() >= b.size() ? a : b;
    const Dims& shorter = a.size() >= b.size() ? b : a;
    std::transform(shorter.rbegin(), shorter.rend(), common.rbegin(), common.rbegin(),
                   [&](std::int64_t dim, std::int64_t other) {
                       if (dim != other && dim != 1 && other != 1)
                           reject(function, "the shapes {} and {} do not broadcast", describe(a),
                                  describe(b));
                       return dim == 1 ? other : dim;
                   });
    return common;
}

TensorPtr constant_tensor(const ops::Expr& number, DataType type) {
    TensorPtr tensor = Graph::tensor({});
    std::visit(
        [&](auto value) {
            // The narrowest form that converts to the same result keeps 64-bit arithmetic out of kernels.
            const auto narrow = static_cast<float>(value);
            if (type == T::FLOAT ||
                (is_floating(type) && type != T::DOUBLE && std::is_floating_point_v<decltype(value)> &&
                 static_cast<double>(narrow) == static_cast<double>(value))) {
                tensor->set_value(narrow);
            } else if (type == T::DOUBLE) {
                tensor->set_value(static_cast<double>(value));
            } else if (std::is_integral_v<decltype(value)> && type != T::INT64 && value >= INT32_MIN &&
                       value <= INT32_MAX) {
                tensor->set_value(static_cast<std::int32_t>(value));
            } else {
                tensor->set_value(value);
            }
            tensor->set_data_type(type).set_name(fmt::format("{}", value));
        },
        ExprAccess::number(number));
    return tensor;
}

TensorPtr memory_tensor(std::string_view function, const std::string& name, DataType type, const Dims& shape,
                        const Dims& strides, bool is_written) {
    if (!strides.empty() && strides.size() != shape.size())
        reject(function, "{:?} has the shape {} but the strides {}", name, describe(shape),
               describe(strides));
    check_type(function, type);
    TensorSpec spec{.name = name, .type = type, .dims = tensor_dims(shape), .strides = strides};
    rejecting(function, [&] {
        check_dims(spec);
        if (strides.empty()) spec.strides = packed_strides(spec.dims);
        check_tensor(spec);
        if (is_written) check_writable(spec);
    });
    TensorPtr tensor = lift_tensor(spec);
    tensor->clear_uid();
    return tensor;
}

TensorPtr add_node(Graph& graph, NodeSpec node, std::vector<TensorPtr> inputs, TensorPtr output) {
    node.name = fmt::format("{}_{}", op_name(node), GraphAccess::node_count(graph));
    if (output->get_is_virtual()) output->set_name(node.name);
    node.inputs.resize(inputs.size());
    std::iota(node.inputs.begin(), node.inputs.end(), 0);
    node.output = static_cast<int>(inputs.size());
    inputs.push_back(output);
    GraphAccess::append(graph, lift_node(node, inputs));
    return output;
}

TensorPtr add_node(Graph& graph, NodeSpec node, std::vector<TensorPtr> inputs, DataType type,
                   const Dims& shape) {
    check_shape(op_name(node), shape);
    TensorPtr output = Graph::tensor({});
    output->set_is_virtual(true).set_data_type(type).set_dim(tensor_dims(shape));
    return add_node(graph, std::move(node), std::move(inputs), std::move(output));
}

DataType working_type(DataType type) {
    if (type == T::DOUBLE || type == T::INT64) return type;
    return is_floating(type) ? T::FLOAT : T::INT32;
}

DataType common_type(std::span<const ops::Expr> operands) {
    const int strongest = strength_of(*std::ranges::max_element(operands, {}, strength_of));
    T type = T::BOOLEAN;
    int kind = 0;
    for (const ops::Expr& operand : operands) {
        if (strength_of(operand) == strongest) type = promote(type, operand.type());
        kind = std::max(kind, kind_of(operand.type()));
    }
    if (kind == kind_of(type)) return type;
    return kind == kind_of(T::FLOAT) ? T::FLOAT : T::INT64;
}

}  // namespace hipfuse::detail

namespace hipfuse::ops {

using detail::ExprAccess;

Expr::Expr(Graph& graph, TensorPtr tensor) : graph_(&graph), tensor_(std::move(tensor)) {
    if (!tensor_) detail::reject("Expr", "the tensor is null");
    shape_ = tensor_->get_dim();
    type_ = tensor_->get_data_type();
    if (shape_.empty() || type_ == DataType::NOT_SET)
        detail::reject("Expr", "the tensor {:?} needs its dims and data type", tensor_->get_name());
    detail::check_type("Expr", type_);
    detail::check_shape("Expr", shape_);
}

Expr input(Graph& graph, const std::string& name, DataType type, const Shape& shape, const Shape& strides) {
    return ExprAccess::make(graph, detail::memory_tensor("input", name, type, shape, strides, false), shape,
                            type);
}

Expr runtime_scalar(Graph& graph, const std::string& name, DataType type) {
    TensorPtr tensor = detail::memory_tensor("runtime_scalar", name, type, {}, {}, false);
    tensor->set_as_runtime_parameter();
    return ExprAccess::make(graph, std::move(tensor), {}, type, true);
}

Expr constant(Graph& graph, const Expr& number, DataType type) {
    if (number.tensor()) detail::reject("constant", "takes a number; `cast` converts a tensor");
    detail::check_type("constant", type);
    return ExprAccess::make(graph, detail::constant_tensor(number, type), {}, type);
}

TensorPtr output(const Expr& x, const std::string& name, const Shape& strides) {
    Graph& graph = detail::graph_of("output", x);
    return detail::add_node(graph, detail::identity_node(), {x.tensor()},
                            detail::memory_tensor("output", name, x.type(), x.shape(), strides, true));
}

}  // namespace hipfuse::ops
