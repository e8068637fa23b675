// Expressions: their types, and the ways into and out of a graph.
#include "src/api/expression.hpp"

#include <algorithm>

#include "codegen/base/types.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/model/linked_dims.hpp"

namespace hipfuse::detail {
namespace {

using T = DataType;

/// Booleans, integers and floating types, in that order.
int kind_of(T type) { return is_floating(type) ? 2 : type == T::BOOLEAN ? 0 : 1; }

T promote(T a, T b) {
    if (a == b) return a;
    if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
    if (!is_floating(a)) {
        const std::optional<T> common = common_integer_type(a, b);
        if (!common)
            reject("promotion", "no type holds both {} and {}; cast one", find_type(a)->name,
                   find_type(b)->name);
        return *common;
    }
    return size_of(a) == size_of(b) ? T::FLOAT : size_of(a) > size_of(b) ? a : b;
}

int strength_of(const ops::Expr& x) { return !x.tensor() ? 0 : x.is_weak() ? 1 : 2; }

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

}  // namespace

ops::Expr ExprAccess::make(Graph& graph, Value value, DataType type, bool is_weak) {
    const Draft& draft = GraphAccess::draft(graph);
    ops::Expr x(0);
    x.graph_ = &graph;
    x.tensor_ = draft.object(value.tensor);
    if (!value.is_scalar) x.shape_ = draft.builder().graph().tensors[value.tensor].dims;
    x.type_ = type;
    x.is_weak_ = is_weak;
    return x;
}

Call::Call(std::string_view function, std::span<const ops::Expr> operands)
    : Call(function, graph_of(function, operands)) {}

Value Call::value(const ops::Expr& x, DataType type_of_number) const {
    Draft& draft = GraphAccess::draft(graph_);
    if (x.tensor()) return {draft.tensor_of(x.tensor()), x.shape().empty()};
    Builder& builder = draft.builder();
    if (x.type() != T::UINT64) return builder.literal(ExprAccess::number(x), type_of_number);
    // No constant is unsigned, so a number past int64 travels as its bits.
    const Value bits = builder.literal(ExprAccess::number(x), T::INT64);
    return builder.convert(wrapping_cast(builder, bits, T::UINT64), type_of_number);
}

void check_type(std::string_view function, DataType type) {
    const TypeInfo* info = find_type(type);
    if (info == nullptr) reject(function, "{} is not a data type", static_cast<int>(type));
    if (info->bytes == 0) reject(function, "the data type {} is not supported", info->name);
}

DataType working_type(DataType type) { return widest_type(register_of(type)); }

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

using detail::Call;

Expr::Expr(Graph& graph, TensorPtr tensor) : graph_(&graph), tensor_(std::move(tensor)) {
    if (!tensor_) detail::reject("Expr", "the tensor is null");
    shape_ = tensor_->get_dim();
    type_ = tensor_->get_data_type();
    if (shape_.empty() || type_ == DataType::NOT_SET)
        detail::reject("Expr", "the tensor {:?} needs its dims and data type", tensor_->get_name());
    detail::check_type("Expr", type_);
    const Call call("Expr", graph);
    call.build([&](Builder& /*builder*/) {
        check_dims(lower_tensor(*tensor_));
        return call.value(*this);
    });
}

Expr input(Graph& graph, const std::string& name, DataType type, const Shape& shape, const Shape& strides) {
    detail::check_type("input", type);
    return Call("input", graph).expression(type, [&](Builder& builder) {
        return builder.input(name, type, free_extents(builder.symbols(), shape), strides);
    });
}

Expr runtime_scalar(Graph& graph, const std::string& name, DataType type) {
    detail::check_type("runtime_scalar", type);
    return Call("runtime_scalar", graph)
        .expression(type, [&](Builder& builder) { return builder.runtime_scalar(name, type); }, true);
}

Expr constant(Graph& graph, const Expr& number, DataType type) {
    if (number.tensor()) detail::reject("constant", "takes a number; `cast` converts a tensor");
    detail::check_type("constant", type);
    const Call call("constant", graph);
    return call.expression(type, [&](Builder& /*builder*/) { return call.value(number, type); });
}

Expr size(const Expr& x, std::optional<std::int64_t> axis) {
    const Call call("size", x);
    const auto make = [&](Builder& builder) {
        const Extents shape = builder.shape(call.value(x));
        return builder.size(axis ? shape[checked_axis(*axis, x.shape())] : builder.symbols().product(shape));
    };
    Expr result = call.expression(DataType::INT64, make, true);
    // Its shape can then be given, even if nothing reads its elements.
    if (!x.tensor()->get_is_virtual()) detail::GraphAccess::keep(call.graph(), x.tensor());
    return result;
}

TensorPtr output(const Expr& x, const std::string& name, const Shape& strides) {
    const Call call("output", x);
    return call.output(
        [&](Builder& builder) { return builder.output(call.value(x), name, x.type(), strides); });
}

}  // namespace hipfuse::ops
