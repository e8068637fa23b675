#pragma once

#include <hipfuse/ops.hpp>
#include <span>
#include <stdexcept>
#include <string_view>

#include "codegen/base/failure.hpp"
#include "src/api/graph_access.hpp"

// What the definitions of <hipfuse/ops.hpp> share. They choose types, and leave shapes to the Builder. An
// expression's tensor may be wider than its type: a computed bfloat16 is held in float, and an int8 in int32.
namespace hipfuse::detail {

using Value = Builder::Value;

struct ExprAccess {
    static ops::Expr make(Graph& graph, Value value, DataType type, bool is_weak);
    static Graph* graph(const ops::Expr& x) { return x.graph_; }
    static const Builder::Number& number(const ops::Expr& x) { return x.number_; }
};

/// One call of a function of <hipfuse/ops.hpp>.
class Call {
public:
    Call(std::string_view function, Graph& graph) : function_(function), graph_(graph) {}
    /// In the one graph of the operands that are not numbers.
    Call(std::string_view function, std::span<const ops::Expr> operands);
    Call(std::string_view function, const ops::Expr& x) : Call(function, std::span(&x, 1)) {}

    Graph& graph() const { return graph_; }
    /// A number becomes a literal of the given type.
    Value value(const ops::Expr& x, DataType type_of_number = DataType::INT64) const;

    /// Adds to the graph by `make(builder)`, and gives its result. A fault becomes std::invalid_argument.
    template <class Make>
    auto build(const Make& make) const;

    /// The same, for a Value or for the index of an output.
    template <class Make>
    ops::Expr expression(DataType type, const Make& make, bool is_weak = false) const {
        return ExprAccess::make(graph_, build(make), type, is_weak);
    }
    template <class Make>
    TensorPtr output(const Make& make) const {
        return GraphAccess::draft(graph_).object(build(make));
    }

private:
    std::string_view function_;
    Graph& graph_;
};

template <class... Args>
[[noreturn]] void reject(std::string_view function, fmt::format_string<Args...> format, Args&&... args) {
    throw std::invalid_argument(
        fmt::format("{}: {}", function, fmt::format(format, std::forward<Args>(args)...)));
}

template <class Make>
auto Call::build(const Make& make) const {
    try {
        auto result = make(GraphAccess::draft(graph_).builder());
        GraphAccess::publish(graph_);
        return result;
    } catch (const Failure& failure) {
        GraphAccess::publish(graph_);
        reject(function_, "{}", failure.what());
    }
}

void check_type(std::string_view function, DataType type);

/// What a type is computed in.
DataType working_type(DataType type);

/// The type in which operands meet. It follows the array API standard, and PyTorch where that is silent.
DataType common_type(std::span<const ops::Expr> operands);

}  // namespace hipfuse::detail
