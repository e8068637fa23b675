// The gradients of the pointwise modes. At a kink they are PyTorch's.
#include <cmath>
#include <numbers>

#include "codegen/grad/rules.hpp"

namespace hipfuse::grad {
namespace {

using enum PointwiseMode;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::sqrt2;

/// A backward mode, with the parameters of `op`.
Term backward(PointwiseOp op, PointwiseMode mode, const Term& dy, const Term& x) {
    op.mode = mode;
    return {dy.s, apply_mode(dy.s.builder, op, {dy, x}, dy.s.type)};
}

/// `g` times the second derivative of `x * sigmoid(v)`, given v and its two derivatives.
Term gated_curvature(const Term& g, const Term& x, const Term& v, const Term& first, const Term& second) {
    return g.apply(SIGMOID_BWD, v) * (first * 2.0 + x * (second - first * first * (v * 0.5).apply(TANH_FWD)));
}

/// `g` times the second derivative of the activation whose backward mode this is.
std::optional<Value> curvature(const PointwiseOp& op, const Term& g, const Term& x) {
    switch (op.mode) {
        case ELU_BWD: return backward(op, ELU_BWD, g, x).unless(x.apply(CMP_GT, 0));
        case SIGMOID_BWD: return g.apply(SIGMOID_BWD, x) * (x * -0.5).apply(TANH_FWD);
        case TANH_BWD: return g.apply(TANH_BWD, x) * x.apply(TANH_FWD) * -2.0;
        case SOFTPLUS_BWD: {
            const double beta = op.softplus_beta.value_or(1);
            return g.apply(SIGMOID_BWD, x * beta) * beta;
        }
        case SWISH_BWD: {
            const Term beta = x.number(op.swish_beta.value_or(1));
            return gated_curvature(g, x, x * beta, beta, x.number(0));
        }
        case GELU_BWD: return g * (x * x * -0.5).apply(EXP) * (x.number(2) - x * x) * (inv_sqrtpi / sqrt2);
        case GELU_APPROX_TANH_BWD: {
            constexpr double linear = 2 * sqrt2 * inv_sqrtpi;
            constexpr double cubic = linear * 0.044715;
            return gated_curvature(g, x, x * (x * x * cubic + linear), x * x * (3 * cubic) + linear,
                                   x * (6 * cubic));
        }
        default: return std::nullopt;
    }
}

Value power_gradient(const Site& at, std::size_t input) {
    const Term base = at.x(0);
    const Term exponent = at.x(1);
    if (input == 0) return (at.dy * exponent * base.apply(POW, exponent - 1.0)).unless(exponent.equals(0.0));
    const Value is_flat = at.dy.s.logic(LOGICAL_AND, base.equals(0.0), exponent.apply(CMP_GE, 0));
    return (at.dy * at.y() * base.apply(LOG)).unless(is_flat);
}

// NOLINTNEXTLINE(*-function-size): it is a table
std::optional<Value> pointwise_gradient(const Site& at, const PointwiseOp& op, std::size_t input) {
    const Term& g = at.dy;
    const Term y = at.y();
    const Term x = at.x(input);
    const Term other = at.x(at.step.inputs.size() == 2 ? 1 - input : input);
    const bool is_first = input == 0;
    const auto one_less_square = [&] { return (x.number(1) - x) * (x + 1.0); };
    switch (op.mode) {
        case IDENTITY:
        case WRAP:
        case BINARY_SELECT:  // the walk keeps its mask
        case ADD: return g;
        case NEG: return -g;
        case SUB: return is_first ? g : -g;
        case MUL: return g * other;
        case DIV: return is_first ? g / other : -g * (y / x);
        case ADD_SQUARE: return is_first ? g : g * x * 2.0;
        case MOD: return is_first ? g : -g * ((other - y) / x).apply(ROUND);
        case POW: return power_gradient(at, input);
        case ABS: return g * x.sign();
        case COPYSIGN:
            if (!is_first) return std::nullopt;
            return g * x.sign() * x.number(1).apply(COPYSIGN, other);
        case MAX:
        case MIN:
            return at.term(g.s.where(x.equals(other), g * 0.5, g))
                .unless(x.apply(op.mode == MAX ? CMP_LT : CMP_GT, other));
        case RECIPROCAL: return -g * (y * y);
        case SQRT: return g / (y * 2.0);
        case RSQRT: return g * -0.5 * (y * y * y);
        case CBRT: return g / (y * y * 3.0);
        case HYPOT: return (g * (x / y)).unless(y.equals(0.0));
        case EXP: return g * y;
        case EXP2: return g * y * ln2;
        case EXPM1: return g * x.apply(EXP);
        case LOG: return g / x;
        case LOG2: return g / (x * ln2);
        case LOG10: return g / (x * ln10);
        case LOG1P: return g / (x + 1.0);
        case ERF:
        case ERFC: return g * (-(x * x)).apply(EXP) * (op.mode == ERF ? 2 * inv_sqrtpi : -2 * inv_sqrtpi);
        case SIN: return g * x.apply(COS);
        case COS: return -g * x.apply(SIN);
        case TAN: return g * (y * y + 1.0);
        case ASIN: return g * one_less_square().apply(RSQRT);
        case ACOS: return -g * one_less_square().apply(RSQRT);
        case ATAN2: {
            const Term size = x.apply(HYPOT, other);  // the sum of the squares could overflow
            return ((is_first ? g : -g) * (other / size / size)).unless(size.equals(0.0));
        }
        case SINH: return g * x.apply(COSH);
        case COSH: return g * x.apply(SINH);
        case ASINH: return g / x.apply(HYPOT, 1);
        case ACOSH: return g * ((x - 1.0) * (x + 1.0)).apply(RSQRT);
        case ATANH: return g / one_less_square();
        case RELU_FWD: return backward(op, RELU_BWD, g, x);
        case ELU_FWD: return backward(op, ELU_BWD, g, x);
        case SIGMOID_FWD: return backward(op, SIGMOID_BWD, g, x);
        case TANH_FWD: return backward(op, TANH_BWD, g, x);
        case SOFTPLUS_FWD: return backward(op, SOFTPLUS_BWD, g, x);
        case SWISH_FWD: return backward(op, SWISH_BWD, g, x);
        case GELU_FWD: return backward(op, GELU_BWD, g, x);
        case GELU_APPROX_TANH_FWD: return backward(op, GELU_APPROX_TANH_BWD, g, x);
        case RELU_BWD:
        case ELU_BWD:
        case SIGMOID_BWD:
        case TANH_BWD:
        case SOFTPLUS_BWD:
        case SWISH_BWD:
        case GELU_BWD:
        case GELU_APPROX_TANH_BWD:
            if (is_first) return backward(op, op.mode, g, other);
            return curvature(op, g * other, x);
        // There is no default, so that a new mode does not compile until it has a rule.
        case CEIL:
        case FLOOR:
        case ROUND:
        case CMP_EQ:
        case CMP_NEQ:
        case CMP_GE:
        case CMP_GT:
        case CMP_LE:
        case CMP_LT:
        case LOGICAL_AND:
        case LOGICAL_OR:
        case LOGICAL_NOT:
        case BITWISE_AND:
        case BITWISE_OR:
        case BITWISE_XOR:
        case BITWISE_NOT:
        case SHIFT_LEFT:
        case SHIFT_RIGHT:
        case SHIFT_RIGHT_LOGICAL:
        case PHILOX:
        case BITCAST:
        case GEN_INDEX:
        case COUNT:
        case NOT_SET: break;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Value> elementwise_gradient(const Site& at, std::size_t input) {
    if (const auto* op = at.step.as<PointwiseOp>()) return pointwise_gradient(at, *op, input);
    if (at.step.form == StandIn::Form::log_add_exp)
        return at.dy * (at.x(input) - at.x(1 - input)).apply(SIGMOID_FWD);
    const auto slope = at.step.slopes.find(static_cast<int>(input));
    return slope == at.step.slopes.end() ? at.dy : at.dy * Value{slope->second};
}

}  // namespace hipfuse::grad
