// Expressions: pointwise modes and reductions.
#include <algorithm>
#include <array>
#include <numeric>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "src/api/expression.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;
using M = PointwiseMode;
using T = DataType;

bool fits(const Expr& number, T type) {
    const auto* value = std::get_if<std::int64_t>(&ExprAccess::number(number));
    if (value == nullptr) return true;
    if (type == T::INT8) return std::in_range<std::int8_t>(*value);
    if (type == T::UINT8) return std::in_range<std::uint8_t>(*value);
    return type != T::INT32 || std::in_range<std::int32_t>(*value);
}

/// The operands' values, with each number as a literal for computing in this type.
Builder::Values values_of(const Call& call, std::span<const Expr> operands, T type) {
    Builder::Values values;
    for (const Expr& operand : operands) {
        if (!operand.tensor() && !fits(operand, type)) {
            fail(ErrorCode::INVALID_VALUE,
                 "the number {} is out of range for {}; cast the tensor to a wider type",
                 std::get<std::int64_t>(ExprAccess::number(operand)), find_type(type)->name);
        }
        values.push_back(call.value(operand, working_type(type)));
    }
    return values;
}

/// The type that a mode computes for its operands.
T operand_type(const ModeInfo& mode, const PointwiseOp& op, std::span<const Expr> operands) {
    const T type = common_type(operands);
    if (is_floating(type)) return type;
    const bool has_clips = op.relu_lower_clip || op.relu_upper_clip || op.relu_lower_clip_slope;
    if (!allows_compute_type(mode.domain, T::INT32) || (mode.mode == M::RELU_FWD && has_clips))
        return T::FLOAT;
    const auto is_in_range = [&](const Expr& x) { return x.tensor() || fits(x, type); };
    return mode.is_predicate && !std::ranges::all_of(operands, is_in_range) ? T::INT64 : type;
}

bool can_leave_range(M mode) {
    constexpr std::array modes{M::ABS, M::ADD, M::ADD_SQUARE, M::BITWISE_NOT, M::DIV,
                               M::MUL, M::NEG, M::POW,        M::SHIFT_LEFT,  M::SUB};
    return std::ranges::find(modes, mode) != modes.end();
}

/// A byte is computed in int32, from which a conversion would saturate. This makes it wrap as the wider
/// integers do.
Value wrapped(Builder& builder, Value x, T type) {
    const auto step = [&](M mode, Value operand, std::int64_t number) {
        return builder.pointwise({mode}, {operand, builder.literal(number, T::INT32)}, T::INT32, T::INT32);
    };
    if (type == T::UINT8) return step(M::BITWISE_AND, x, 255);
    return type == T::INT8 ? step(M::SHIFT_RIGHT, step(M::SHIFT_LEFT, x, 24), 24) : x;
}

Expr computed(const PointwiseOp& op, const std::vector<Expr>& operands) {
    const ModeInfo* mode = find_mode(op.mode);
    if (mode == nullptr) reject("pointwise", "{} is not a mode", static_cast<int>(op.mode));
    if (std::ssize(operands) != mode->arity)
        reject(mode->name, "takes {} operands, but has {}", mode->arity, operands.size());
    if (op.mode == M::BINARY_SELECT) return where(operands[2], operands[0], operands[1]);
    if (op.mode == M::IDENTITY) return operands[0];
    if (op.mode == M::BITCAST) reject(mode->name, "needs a type; call `bitcast`");
    if (op.mode == M::GEN_INDEX) {
        if (!op.axis) reject(mode->name, "needs an axis; call `indices`");
        return indices(operands[0], *op.axis);
    }

    const Call call(mode->name, operands);
    const T type = operand_type(*mode, op, operands);
    const T compute = working_type(type);
    if (!allows_compute_type(mode->domain, compute))
        reject(mode->name, "takes integers, not {}", find_type(type)->name);
    const T result = mode->is_predicate ? T::BOOLEAN : type;
    const auto make = [&](Builder& builder) {
        const Value value = builder.pointwise(op, values_of(call, operands, type), compute,
                                              result == T::BOOLEAN ? result : compute);
        return can_leave_range(op.mode) ? wrapped(builder, value, type) : value;
    };
    return call.expression(result, make, std::ranges::all_of(operands, &Expr::is_weak));
}

Expr bitwise(M mode, M on_booleans, const std::vector<Expr>& operands) {
    return pointwise(common_type(operands) == T::BOOLEAN ? on_booleans : mode, operands);
}

T reduced_type(ReductionMode mode, T type) {
    if (is_floating(type) || mode == ReductionMode::MIN || mode == ReductionMode::MAX) return type;
    return allows_compute_type(find_mode(mode)->domain, T::INT64) ? T::INT64 : T::FLOAT;
}

}  // namespace

Expr pointwise(PointwiseMode mode, const std::vector<Expr>& operands) {
    return computed({.mode = mode}, operands);
}

Expr pointwise(const PointwiseAttributes& attributes, const std::vector<Expr>& operands) {
    return computed(lower_op(attributes), operands);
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

Expr reduction(ReductionMode mode, const Expr& x, const Axes& axes, bool keep) {
    if (find_mode(mode) == nullptr) reject("reduction", "{} is not a mode", static_cast<int>(mode));
    const std::string function = fmt::format("{} reduction", find_mode(mode)->name);
    const Call call(function, x);
    Shape all(x.shape().size());
    std::iota(all.begin(), all.end(), 0);
    // Converting to a byte or a boolean here brings the identity of an empty MIN or MAX into its range.
    const T type = reduced_type(mode, x.type());
    return call.expression(type, [&](Builder& builder) {
        return builder.reduce({mode}, call.value(x), axes.list.value_or(all), keep,
                              type == T::BOOLEAN ? type : working_type(type),
                              is_floating(type) ? working_type(type) : type);
    });
}

Expr sum(const Expr& x, const Axes& axes, bool keep) { return reduction(ReductionMode::ADD, x, axes, keep); }
Expr mean(const Expr& x, const Axes& axes, bool keep) { return reduction(ReductionMode::AVG, x, axes, keep); }
Expr max(const Expr& x, const Axes& axes, bool keep) { return reduction(ReductionMode::MAX, x, axes, keep); }
Expr min(const Expr& x, const Axes& axes, bool keep) { return reduction(ReductionMode::MIN, x, axes, keep); }

}  // namespace hipfuse::ops
