#pragma once

#include <hipfuse/ops.hpp>
#include <span>
#include <stdexcept>
#include <string_view>

#include "codegen/base/failure.hpp"
#include "codegen/graph/graph_spec.hpp"

// What the definitions of <hipfuse/ops.hpp> share. An expression's tensor may be wider than its type: a
// computed bfloat16 is held in float, and a computed int8 in int32.
namespace hipfuse::detail {

struct ExprAccess {
    static ops::Expr make(Graph& graph, TensorPtr tensor, Dims shape, DataType type, bool is_weak = false);
    static Graph* graph(const ops::Expr& x) { return x.graph_; }
    static const std::variant<std::int64_t, double>& number(const ops::Expr& x) { return x.number_; }
};

template <class... Args>
[[noreturn]] void reject(std::string_view function, fmt::format_string<Args...> format, Args&&... args) {
    throw std::invalid_argument(
        fmt::format("{}: {}", function, fmt::format(format, std::forward<Args>(args)...)));
}

/// The one graph of the operands that are not numbers.
Graph& graph_of(std::string_view function, std::span<const ops::Expr> operands);
inline Graph& graph_of(std::string_view function, const ops::Expr& x) { return graph_of(function, {&x, 1}); }

/// A tensor has at least one axis.
inline Dims tensor_dims(const Dims& shape) { return shape.empty() ? Dims{1} : shape; }
inline DataType held_type(const ops::Expr& x) { return x.tensor()->get_data_type(); }

void check_type(std::string_view function, DataType type);
void check_shape(std::string_view function, const Dims& shape);

/// The axis counted from the front.
std::int64_t checked_axis(std::string_view function, std::int64_t axis, const Dims& shape);

Dims broadcast_shapes(std::string_view function, const Dims& a, const Dims& b);

/// A constant that holds a number in this type.
TensorPtr constant_tensor(const ops::Expr& number, DataType type);

/// A complete tensor in memory.
TensorPtr memory_tensor(std::string_view function, const std::string& name, DataType type, const Dims& shape,
                        const Dims& strides, bool is_written);

/// Adds a node with this output, or with a new virtual one, and returns the output.
TensorPtr add_node(Graph& graph, NodeSpec node, std::vector<TensorPtr> inputs, TensorPtr output);
TensorPtr add_node(Graph& graph, NodeSpec node, std::vector<TensorPtr> inputs, DataType type,
                   const Dims& shape);

/// A node that only converts and broadcasts.
inline NodeSpec identity_node() {
    return {.compute_type = DataType::FLOAT, .op = PointwiseOp{.mode = PointwiseMode::IDENTITY}};
}

/// What a type is computed in.
DataType working_type(DataType type);

/// The type in which operands meet. It follows the array API standard, and PyTorch where that is silent.
DataType common_type(std::span<const ops::Expr> operands);

}  // namespace hipfuse::detail
