// Expressions: pointwise modes and reductions.
#include <algorithm>
#include <array>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "src/api/expression.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;
using M = PointwiseMode;
using T = DataType;

/// An unsigned number past int64 is held as its bits.
bool fits(const Expr& number, T type) {
    const auto* value = std::get_if<std::int64_t>(&ExprAccess::number(number));
    if (value == nullptr || !is_integer(type)) return true;
    return number.type() == T::UINT64 ? type == T::UINT64 : range_of(type).contains(*value);
}

/// The operands' values, with each number as a literal for computing in this type. Integers of any types
/// compare exactly, so there a number may keep its own.
Builder::Values values_of(const Call& call, std::span<const Expr> operands, T type,
                          bool is_predicate = false) {
    Builder::Values values;
    for (const Expr& operand : operands) {
        const bool is_in_range = operand.tensor() || fits(operand, type);
        if (!is_in_range && !is_predicate) {
            const std::int64_t number = std::get<std::int64_t>(ExprAccess::number(operand));
            fail(ErrorCode::INVALID_VALUE,
                 "the number {} is out of range for {}; cast the tensor to a wider type",
                 operand.type() == T::UINT64 ? std::to_string(static_cast<std::uint64_t>(number))
                                             : std::to_string(number),
                 find_type(type)->name);
        }
        values.push_back(call.value(operand, is_in_range ? working_type(type) : operand.type()));
    }
    return values;
}

/// The type that a function computes for its operands.
T operand_type(const FunctionInfo& function, std::span<const Expr> operands) {
    const bool needs_floats = function.domain == ComputeDomain::floating;
    const auto is_floating_value = [](const Expr& x) { return is_floating(x.type()); };
    if (std::ranges::any_of(operands, is_floating_value)) return common_type(operands);
    if (needs_floats) return T::FLOAT;
    const auto is_in_range = [&](const Expr& x) { return x.tensor() || fits(x, common_type(operands)); };
    const auto is_uint64 = [](const Expr& x) { return x.type() == T::UINT64; };
    const bool needs_no_common_type = function.is_predicate && (std::ranges::any_of(operands, is_uint64) ||
                                                                !std::ranges::all_of(operands, is_in_range));
    return needs_no_common_type ? T::INT64 : common_type(operands);
}

/// `apply` takes the builder, the operands' values and their type.
template <class Apply>
Expr applied(const FunctionInfo& function, const std::vector<Expr>& operands, const Apply& apply) {
    if (std::ssize(operands) != function.arity)
        reject(function.name, "takes {} operands, but has {}", function.arity, operands.size());
    const Call call(function.name, operands);
    const T type = operand_type(function, operands);
    const auto make = [&](Builder& builder) {
        return apply(builder, values_of(call, operands, type, function.is_predicate), type);
    };
    return call.expression(function.is_predicate ? T::BOOLEAN : type, make,
                           std::ranges::all_of(operands, &Expr::is_weak));
}

Expr computed(const PointwiseOp& op, const std::vector<Expr>& operands) {
    const ModeInfo* mode = find_mode(op.mode);
    if (mode == nullptr) reject("pointwise", "{} is not a mode", static_cast<int>(op.mode));
    if (std::ssize(operands) != mode->arity)
        reject(mode->name, "takes {} operands, but has {}", mode->arity, operands.size());
    if (op.mode == M::BINARY_SELECT) return where(operands[2], operands[0], operands[1]);
    if (op.mode == M::IDENTITY) return operands[0];
    if (op.mode == M::BITCAST || op.mode == M::WRAP)
        reject(mode->name, "needs a type; call `{}`", mode->name);
    if (op.mode == M::GEN_INDEX) {
        if (!op.axis) reject(mode->name, "needs an axis; call `indices`");
        return indices(operands[0], *op.axis);
    }

    // On integers these two give floats, as std::pow does.
    const bool has_clips = op.relu_lower_clip || op.relu_upper_clip || op.relu_lower_clip_slope;
    const bool needs_floats = op.mode == M::POW || (op.mode == M::RELU_FWD && has_clips);
    return applied(
        {mode->name, mode->arity, needs_floats ? ComputeDomain::floating : mode->domain, mode->is_predicate},
        operands, [&](Builder& builder, const Builder::Values& values, T type) {
            return apply_mode(builder, op, values, type);
        });
}

Expr bitwise(M mode, M on_booleans, const std::vector<Expr>& operands) {
    return pointwise(common_type(operands) == T::BOOLEAN ? on_booleans : mode, operands);
}

}  // namespace

Expr pointwise(PointwiseMode mode, const std::vector<Expr>& operands) {
    return computed({.mode = mode}, operands);
}

Expr pointwise(const PointwiseAttributes& attributes, const std::vector<Expr>& operands) {
    return computed(lower_op(attributes), operands);
}

Expr elementwise(const std::string& name, const std::vector<Expr>& operands) {
    const FunctionInfo function =
        Call("elementwise", operands).build([&](Builder& /*builder*/) { return find_function(name); });
    return applied(function, operands, [&](Builder& builder, const Builder::Values& values, T type) {
        return apply_function(builder, name, values, type);
    });
}

Expr wrap(const Expr& x, DataType type) {
    const Call call("wrap", x);
    check_type("wrap", type);
    return call.expression(type,
                           [&](Builder& builder) { return wrapping_cast(builder, call.value(x), type); });
}

Expr cast(const Expr& x, DataType type) {
    const Call call("cast", x);
    check_type("cast", type);
    return call.expression(type, [&](Builder& builder) { return builder.convert(call.value(x), type); });
}

Expr bitcast(const Expr& x, DataType type) {
    const Call call("bitcast", x);
    check_type("bitcast", type);
    return call.expression(type, [&](Builder& builder) {
        return builder.pointwise({M::BITCAST}, {builder.convert(call.value(x), x.type())}, T::FLOAT, type);
    });
}

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    const std::array operands{if_true, if_false, condition};
    const auto choices = std::span(operands).first(2);
    const Call call("where", operands);
    const bool is_weak = std::ranges::all_of(operands, &Expr::is_weak);
    T type = common_type(choices);
    if (type == T::DOUBLE && !is_weak && std::ranges::all_of(choices, &Expr::is_weak)) type = T::FLOAT;
    const auto make = [&](Builder& builder) {
        const Builder::Values sides = values_of(call, choices, type);
        return builder.select(call.value(condition, T::BOOLEAN), sides[0], sides[1], working_type(type));
    };
    return call.expression(type, make, is_weak);
}

Expr indices(const Expr& x, std::int64_t axis, DataType type) {
    const Call call("indices", x);
    check_type("indices", type);
    return call.expression(type, [&](Builder& builder) {
        const PointwiseOp op{.mode = M::GEN_INDEX, .axis = checked_axis(axis, x.shape())};
        return builder.pointwise(op, {call.value(x)}, T::INT32, type);
    });
}

Expr operator+(const Expr& a, const Expr& b) { return pointwise(M::ADD, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return pointwise(M::SUB, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return pointwise(M::MUL, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return pointwise(M::DIV, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return pointwise(M::MOD, {a, b}); }
Expr operator&(const Expr& a, const Expr& b) { return bitwise(M::BITWISE_AND, M::LOGICAL_AND, {a, b}); }
Expr operator|(const Expr& a, const Expr& b) { return bitwise(M::BITWISE_OR, M::LOGICAL_OR, {a, b}); }
Expr operator^(const Expr& a, const Expr& b) { return bitwise(M::BITWISE_XOR, M::CMP_NEQ, {a, b}); }
Expr operator<<(const Expr& a, const Expr& b) { return pointwise(M::SHIFT_LEFT, {a, b}); }
Expr operator>>(const Expr& a, const Expr& b) { return pointwise(M::SHIFT_RIGHT, {a, b}); }
Expr operator==(const Expr& a, const Expr& b) { return pointwise(M::CMP_EQ, {a, b}); }
Expr operator!=(const Expr& a, const Expr& b) { return pointwise(M::CMP_NEQ, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return pointwise(M::CMP_LT, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return pointwise(M::CMP_LE, {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return pointwise(M::CMP_GT, {a, b}); }
Expr operator>=(const Expr& a, const Expr& b) { return pointwise(M::CMP_GE, {a, b}); }
Expr operator-(const Expr& x) { return pointwise(M::NEG, {x}); }
Expr operator~(const Expr& x) { return bitwise(M::BITWISE_NOT, M::LOGICAL_NOT, {x}); }
Expr operator!(const Expr& x) { return pointwise(M::LOGICAL_NOT, {x}); }

Expr maximum(const Expr& a, const Expr& b) { return pointwise(M::MAX, {a, b}); }
Expr minimum(const Expr& a, const Expr& b) { return pointwise(M::MIN, {a, b}); }
Expr clip(const Expr& x, const Expr& least, const Expr& greatest) {
    return minimum(maximum(x, least), greatest);
}
Expr pow(const Expr& base, const Expr& exponent) { return pointwise(M::POW, {base, exponent}); }
Expr abs(const Expr& x) { return pointwise(M::ABS, {x}); }
Expr ceil(const Expr& x) { return pointwise(M::CEIL, {x}); }
Expr floor(const Expr& x) { return pointwise(M::FLOOR, {x}); }
Expr round(const Expr& x) { return is_floating(x.type()) ? pointwise(M::ROUND, {x}) : x; }
Expr sqrt(const Expr& x) { return pointwise(M::SQRT, {x}); }
Expr rsqrt(const Expr& x) { return pointwise(M::RSQRT, {x}); }
Expr exp(const Expr& x) { return pointwise(M::EXP, {x}); }
Expr expm1(const Expr& x) { return pointwise(M::EXPM1, {x}); }
Expr log(const Expr& x) { return pointwise(M::LOG, {x}); }
Expr log1p(const Expr& x) { return pointwise(M::LOG1P, {x}); }
Expr sin(const Expr& x) { return pointwise(M::SIN, {x}); }
Expr cos(const Expr& x) { return pointwise(M::COS, {x}); }
Expr tan(const Expr& x) { return pointwise(M::TAN, {x}); }
Expr tanh(const Expr& x) { return pointwise(M::TANH_FWD, {x}); }
Expr erf(const Expr& x) { return pointwise(M::ERF, {x}); }
Expr relu(const Expr& x) { return pointwise(M::RELU_FWD, {x}); }
Expr sigmoid(const Expr& x) { return pointwise(M::SIGMOID_FWD, {x}); }
Expr silu(const Expr& x) { return pointwise(M::SWISH_FWD, {x}); }
Expr gelu(const Expr& x) { return pointwise(M::GELU_FWD, {x}); }

}  // namespace hipfuse::ops
