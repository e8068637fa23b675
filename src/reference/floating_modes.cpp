#include "src/reference/floating_modes.hpp"

#include <initializer_list>
#include <numbers>
#include <utility>

#include "codegen/base/failure.hpp"
#include "src/reference/arithmetic.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real root_two = std::numbers::sqrt2_v<Real>;
constexpr Real root_two_over_pi = root_two * std::numbers::inv_sqrtpi_v<Real>;
constexpr Real negligible = 1e-35L;

// Where the activations and their slopes turn.
constexpr Real gelu_dip = -0.7517915246935645L;
constexpr Real tanh_gelu_dip = -0.7524614220710163L;
constexpr Real tanh_gelu_steepest = 1.4185040087908278L;
constexpr Real swish_dip = -1.278464542761074L;
constexpr Real swish_steepest = 2.399357280515467L;

/// For formulas with an infinity times zero, where a device may give the limit or NaN.
Interval limit_or_nan(Interval x) {
    constexpr Real far = 1e1000L;  // beyond double, and its cube is finite
    if (!x.has_numbers || !std::isinf(x.greatest_magnitude())) return x;
    return {std::clamp(x.low, -far, far), std::clamp(x.high, -far, far), true, true};
}

Real sigmoid(Real t) { return 1 / (1 + std::exp(-t)); }
Real sigmoid_slope(Real t) { return sigmoid(t) * sigmoid(-t); }
Real normal_below(Real t) { return std::erfc(-t / root_two) / 2; }
Real gelu(Real t) { return t * normal_below(t); }
Real gelu_slope(Real t) { return normal_below(t) + t * std::exp(-t * t / 2) * root_two_over_pi / 2; }

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
Real twice_u(Real t) { return 2 * root_two_over_pi * (t + 0.044715L * t * t * t); }
Real tanh_gelu(Real t) { return t * sigmoid(twice_u(t)); }
Real tanh_gelu_slope(Real t) {
    return sigmoid(twice_u(t)) +
           t * sigmoid_slope(twice_u(t)) * 2 * root_two_over_pi * (1 + 0.134145L * t * t);
}

/// Whether the range has an odd multiple of pi / 2, where the sine turns and the tangent has a pole.
bool has_quarter_turn(const Interval& x) {
    if (!x.has_numbers || x.is_point()) return false;
    return !(x.high - x.low < pi) || std::signbit(std::cos(x.low)) != std::signbit(std::cos(x.high));
}

Interval sine(const Interval& x) {
    Interval result = range(x, sinl);
    if (!has_quarter_turn(x)) return result;
    const bool is_wide = !(x.high - x.low < pi);
    if (is_wide || std::cos(x.low) > 0) result.include(1);
    if (is_wide || std::cos(x.low) < 0) result.include(-1);
    return result;
}

Interval cosine(const Interval& x) {
    Interval result = range(x, cosl);
    if (!x.has_numbers || x.is_point()) return result;
    const bool is_wide = !(x.high - x.low < pi);
    const bool rises_at_first = std::signbit(std::sin(x.low));
    const bool turns = rises_at_first != std::signbit(std::sin(x.high));
    if (is_wide || (turns && rises_at_first)) result.include(1);
    if (is_wide || (turns && !rises_at_first)) result.include(-1);
    return result;
}

Interval modulo(const Interval& a, const Interval& b) {
    if (!a.has_numbers || !b.has_numbers) return {.has_nan = true};
    const bool may_be_nan = a.has_nan || b.has_nan || b.has_zero() || std::isinf(a.greatest_magnitude());
    Interval result;
    if (a.is_point() && b.is_point()) {
        result = Interval::of(std::fmod(a.low, b.low));
    } else {
        // The remainder is monotonic in each operand as long as the quotient stays the same.
        const Interval quotient = divide(DataType::DOUBLE, a, b);
        const bool is_steady =
            !may_be_nan && quotient.greatest_magnitude() < 0x1p50L &&
            std::trunc(quotient.low * (1 - 0x1p-51L)) == std::trunc(quotient.high * (1 + 0x1p-51L)) &&
            std::trunc(quotient.low * (1 + 0x1p-51L)) == std::trunc(quotient.high * (1 - 0x1p-51L));
        const Real most = std::min(a.greatest_magnitude(), b.greatest_magnitude());
        if (!is_steady)
            result = Interval::between(std::signbit(a.low) ? -most : 0, std::signbit(a.high) ? -0.0L : most);
        for (const Real x : {a.low, a.high}) {
            for (const Real y : {b.low, b.high}) result.include(std::fmod(x, y));
        }
    }
    result.has_nan |= may_be_nan;
    return result;
}

/// Every double past 2^53 is even. glibc's powl gets -inf to the power -2^63 wrong.
Real raised(Real x, Real y) { return std::pow(std::fabs(y) >= 0x1p53L ? std::fabs(x) : x, y); }

Interval power(const Interval& a, const Interval& b) {
    const auto value = [](const Interval& x) { return x.has_numbers ? x.low : std::nanl(""); };
    if (a.is_exact() && b.is_exact()) return Interval::of(raised(value(a), value(b)));
    // A negative base has a result at whole exponents alone.
    if (a.has_numbers && std::signbit(a.low) && !b.is_exact()) return Interval::anything();
    Interval result{.has_nan = a.has_nan || b.has_nan};
    for (const Real y : {value(b), b.has_numbers ? b.high : value(b)})
        result.include(range(a, [=](Real x) { return raised(x, y); }, {-1, -0.0L, 0.0L}));
    if (b.has_zero() || a.contains(1)) result.include(1);  // whatever the other operand is, even NaN
    return result;
}

/// `y` and `x` are a point's coordinates. The angle jumps where y changes its sign to the left of 0.
Interval angle(const Interval& y, const Interval& x) {
    Interval result = corners(y, x, atan2l);
    if (result.has_numbers && std::signbit(y.low) != std::signbit(y.high) && std::signbit(x.low))
        result.include(Interval::between(-pi, pi));
    return result;
}

Interval hypotenuse(const Interval& a, const Interval& b) {
    Interval result = corners(magnitude(a), magnitude(b), hypotl);
    const auto may_be_infinite = [](const Interval& x) {
        return x.has_numbers && std::isinf(x.greatest_magnitude());
    };
    if (may_be_infinite(a) || may_be_infinite(b)) result.include(infinity);  // even beside NaN
    if ((a.is_exact() && may_be_infinite(a)) || (b.is_exact() && may_be_infinite(b))) result.has_nan = false;
    return result;
}

/// A NaN's sign is open.
Interval with_sign(const Interval& a, const Interval& b) {
    Interval result;
    if (b.has_nan || !std::signbit(b.high)) result.include(magnitude(a));
    if (b.has_nan || std::signbit(b.low)) result.include(negate(magnitude(a)));
    return result;
}

bool is_whole(const Interval& x) { return x.is_point() && std::floor(x.low) == x.low; }

/// Within 4 ulp, but exact where that is promised and the type holds the result.
Interval exact_if(bool is_promised, const Precision& precision, const Interval& exact) {
    const bool is_held =
        exact.is_point() && exact.low != 0 && convert(precision.type, exact.low) == exact.low;
    return is_promised && is_held ? exact : precision.within_ulps(exact);
}

Interval logarithm(const Precision& precision, const Interval& x, Real (*function)(Real)) {
    const Interval exact = range(x, function, {-0.0L});
    return exact.is_point() && exact.low == 0 ? either_zero(exact)
                                              : exact_if(is_whole(exact), precision, exact);
}

Interval tangent(const Interval& x) {
    Interval result = range(x, tanl);
    if (has_quarter_turn(x)) result.include(Interval::between(-infinity, infinity));
    return result;
}

Interval softplus(const Interval& x, Real beta, const Precision& precision) {
    const auto smooth = [=](Real t) { return std::log1p(std::exp(beta * t)) / beta; };
    Interval result = range(x, [&](Real t) { return beta * t > 20 ? t : smooth(t); });
    // The formula steps at 20, and a device rounds the product before it compares.
    const Interval scaled = exact_product(x, Interval::of(beta));
    const Real margin = 20 * precision.epsilon;
    if (scaled.has_numbers && scaled.low <= 20 + margin && scaled.high >= 20 - margin) {
        result.include(20 / beta);
        result.include(smooth(20 / beta));
    }
    return result;
}

struct ReluParameters {
    explicit ReluParameters(const PointwiseOp& op)
        : lower(op.relu_lower_clip.value_or(0)),
          upper(op.relu_upper_clip.value_or(HUGE_VALF)),
          slope(op.relu_lower_clip_slope.value_or(0)) {}
    Real lower;
    Real upper;
    Real slope;
};

Interval relu(const ReluParameters& relu, DataType type, const Interval& x) {
    if (!x.has_numbers) return x;
    Interval result{.has_nan = x.has_nan};
    if (x.low <= relu.lower) {
        const Interval below = Interval::between(x.low, std::min(x.high, relu.lower));
        const Interval lower = Interval::of(relu.lower);
        result.include(relu.slope == 0 ? lower
                                       : multiply_add(type, Interval::of(relu.slope),
                                                      add(type, below, negate(lower)), lower));
    }
    if (x.high > relu.lower) {
        result.include(std::min(std::max(x.low, relu.lower), relu.upper));
        result.include(std::min(x.high, relu.upper));
    }
    return either_zero(result);
}

Interval relu_slope(const ReluParameters& relu, const Interval& x) {
    const auto slope = [&](Real t) -> Real { return t <= relu.lower ? relu.slope : t > relu.upper ? 0 : 1; };
    Interval result = range(x, slope, {relu.upper});
    if (std::exchange(result.has_nan, false)) result.include(1);
    return result;
}

/// The factor by which a backward mode multiplies dy.
Interval gradient(const PointwiseOp& op, const Interval& x) {
    switch (op.mode) {
        case M::RELU_BWD: return relu_slope(ReluParameters(op), x);
        case M::SIGMOID_BWD: return range(x, sigmoid_slope, {0});
        case M::TANH_BWD: return range(x, [](Real t) { return 4 * sigmoid_slope(2 * t); }, {0});
        case M::ELU_BWD:
            return range(x, [&](Real t) { return t > 0 ? 1 : op.elu_alpha.value_or(1) * std::exp(t); }, {0});
        case M::SOFTPLUS_BWD:
            return range(x, [&](Real t) { return sigmoid(op.softplus_beta.value_or(1) * t); });
        case M::GELU_BWD: return range(limit_or_nan(x), gelu_slope, {-root_two, root_two});
        case M::GELU_APPROX_TANH_BWD:
            return range(limit_or_nan(x), tanh_gelu_slope, {-tanh_gelu_steepest, tanh_gelu_steepest});
        case M::SWISH_BWD:
            return range(exact_product(limit_or_nan(x), Interval::of(op.swish_beta.value_or(1))),
                         [](Real t) { return sigmoid(t) + t * sigmoid_slope(t); },
                         {-swish_steepest, swish_steepest});
        default:
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the reference lacks mode {}", static_cast<int>(op.mode));
    }
}

Interval backward(const PointwiseOp& op, const Precision& precision, const Interval& dy, const Interval& x) {
    const Interval factor = gradient(op, x);
    const bool has_infinite_bound =
        dy.has_numbers && factor.has_numbers && std::isinf(dy.greatest_magnitude());
    if (has_infinite_bound && precision.rounding == Rounding::permitted) return Interval::anything();
    return precision.within(exact_product(dy, factor), precision.relative,
                            precision.absolute * dy.greatest_magnitude() + negligible);
}

}  // namespace

Interval floating_mode(const PointwiseOp& op, const Precision& precision, const Interval& a,
                       const Interval& b) {
    const DataType type = precision.type;
    const auto activation = [&](const Interval& exact, Real beta = 1) {
        return precision.within(exact, precision.relative, negligible * std::max(1.0L, 1 / std::fabs(beta)));
    };
    const auto gelu_bound = [&](const Interval& exact) {
        const Real near_zero = precision.absolute * std::min(1.0L, a.greatest_magnitude());
        return precision.within(exact, precision.relative, near_zero + negligible);
    };
    switch (op.mode) {
        case M::ADD: return add(type, a, b);
        case M::SUB: return add(type, a, negate(b));
        case M::MUL: return multiply(type, a, b);
        case M::DIV: return divide(type, a, b);
        case M::RECIPROCAL: return divide(type, Interval::of(1), a);
        case M::SQRT:
            return range(a,
                         [=](Real t) {
                             return type == DataType::DOUBLE ? std::sqrt(static_cast<double>(t))
                                                             : std::sqrt(static_cast<float>(t));
                         },
                         {-0.0L});
        case M::NEG: return negate(a);
        case M::ABS: return magnitude(a);
        case M::CEIL: return range(a, ceill);
        case M::FLOOR: return range(a, floorl);
        case M::ROUND: return range(a, nearbyintl);
        case M::MOD: return modulo(a, b);
        case M::COPYSIGN: return with_sign(a, b);
        case M::MIN: return either_zero(minimum(a, b));
        case M::MAX: return either_zero(maximum(a, b));
        case M::ADD_SQUARE: return either_zero(multiply_add(type, magnitude(b), magnitude(b), a));
        case M::RELU_FWD: return relu(ReluParameters(op), type, a);

        case M::EXP: return precision.within_ulps(range(a, expl));
        case M::LOG: return precision.within_ulps(range(a, logl, {-0.0L}));
        case M::SIN: return precision.within_ulps(sine(a));
        case M::COS: return precision.within_ulps(cosine(a));
        // Past this exponent no power is exact, though Real may round one to a value of the type.
        case M::POW: return exact_if(b.greatest_magnitude() <= 1100, precision, power(a, b));
        case M::EXP2: return exact_if(is_whole(a), precision, range(a, exp2l));
        case M::CBRT: return exact_if(true, precision, range(a, cbrtl));
        case M::LOG2: return logarithm(precision, a, log2l);
        case M::LOG10: return logarithm(precision, a, log10l);
        case M::ERFC: return precision.within_ulps(range(a, erfcl));
        case M::ASIN: return precision.within_ulps(range(a, asinl, {-1, 1}));
        case M::ACOS: return precision.within_ulps(range(a, acosl, {-1, 1}));
        case M::ATAN2: return precision.within_ulps(angle(a, b));
        case M::SINH: return precision.within_ulps(range(a, sinhl));
        case M::COSH: return precision.within_ulps(range(a, coshl, {0}));
        case M::ASINH: return precision.within_ulps(range(a, asinhl));
        case M::ACOSH: return precision.within_ulps(range(a, acoshl, {1}));
        case M::ATANH: return precision.within_ulps(range(a, atanhl, {-1, 1}));
        case M::HYPOT: return precision.within_ulps(hypotenuse(a, b));
        case M::LOG1P: return precision.within_ulps(range(a, log1pl, {-1}));
        case M::EXPM1: return precision.within_ulps(range(a, expm1l));
        case M::TAN: return precision.within_ulps(tangent(a));
        case M::ERF: return precision.within_ulps(range(a, erfl));
        case M::TANH_FWD: return precision.within_ulps(range(a, tanhl));
        case M::RSQRT:
            return precision.within_ulps(range(a, [](Real t) { return 1 / std::sqrt(t); }, {-0.0L, 0.0L}));

        case M::SIGMOID_FWD: return activation(range(a, sigmoid));
        case M::ELU_FWD:
            return activation(
                range(a, [&](Real t) { return t > 0 ? t : op.elu_alpha.value_or(1) * std::expm1(t); }, {0}));
        case M::SOFTPLUS_FWD: {
            const Real beta = op.softplus_beta.value_or(1);
            return activation(softplus(a, beta, precision), beta);
        }
        case M::SWISH_FWD: {
            const Real beta = op.swish_beta.value_or(1);
            return activation(
                range(limit_or_nan(a), [=](Real t) { return t * sigmoid(beta * t); }, {swish_dip / beta}),
                beta);
        }
        case M::GELU_FWD: return gelu_bound(range(limit_or_nan(a), gelu, {gelu_dip}));
        case M::GELU_APPROX_TANH_FWD: return gelu_bound(range(limit_or_nan(a), tanh_gelu, {tanh_gelu_dip}));
        default: return backward(op, precision, a, b);
    }
}

}  // namespace hipfuse::reference
