// LOG, LOG2, LOG10 and LOG1P.
#pragma once

#include "approximate.hpp"

namespace hf::math {

HF_TABLE log_series[] = {
    0.0262713354296744,  -0.060076087418678065, 0.06517867936924238, -0.056731913143794936,
    0.05662067155139996, -0.0619613318874672,   0.066855954001036,   -0.07149659532910158,
    0.07691448026335036, -0.08332887999662977,  0.09090927569908673, -0.10000016732410758,
    0.11111111062469538, -0.12499999640241252,  0.14285714280927334, -0.16666666670768365,
    0.2000000000006701,  -0.24999999999979533,  0.3333333333333311,  -0.5000000000000002};

/// 2^exponent (1 + f), where 1 + f is within a factor of sqrt(2) of 1.
template <class T>
struct Factored {
    T exponent;
    T f;
};

/// For a positive finite x.
template <class T>
HF_FN Factored<T> factor(T x) {
    constexpr auto fraction_bits = Traits<T>::fraction_bits;
    const T all_whole = as<T>(1ULL << fraction_bits);
    const auto tiny = x < as<T>(0x1p-126);
    const auto bits = bits_of(tiny ? x * all_whole : x);
    const auto field = (bits + (bits_of(as<T>(1)) - bits_of(as<T>(0.7071067811865476)))) >> fraction_bits;
    const T offset = all_whole + as<T>(Traits<T>::bias);
    return {bit_cast<T>(field | bits_of(all_whole)) - (tiny ? offset + as<T>(fraction_bits) : offset),
            bit_cast<T>(bits - ((field - Traits<T>::bias) << fraction_bits)) - 1};
}

/// ln(1 + f), for the f of a factored number.
template <class T>
HF_FN T log_near_one(T f) {
    T series;
    if constexpr (is_single<T>) {
        series = polynomial(f, 0.0876781717, -0.143089011, 0.149065152, -0.165698573, 0.199631885,
                            -0.250018001, 0.333339185, -0.499999911);
    } else {
        series = polynomial(f, log_series);
    }
    return fma(series * f, f, f);
}

template <class T>
HF_FN T log_of_factors(T exponent, T f) {
    return fma(exponent, 0.6931471805599453, log_near_one(f));
}

/// `ordinary` where x is positive and finite, and elsewhere the logarithm of x.
template <class T>
HF_FN T log_or_limit(T x, T ordinary) {
    return x > 0 ? (x < infinity<T>() ? ordinary : x) : x == 0 ? -infinity<T>() : not_a_number<T>();
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T log(T x) {
    const auto parts = math::factor(x);
    return math::log_or_limit(x, math::log_of_factors(parts.exponent, parts.f));
}

template <class T>
HF_FN T log2(T x) {
    const auto parts = math::factor(x);
    return math::log_or_limit(x, math::fma(math::log_near_one(parts.f), math::log2_e, parts.exponent));
}

/// What is added last is small beside a whole result, so a power of ten rounds to its exponent.
template <class T>
HF_FN T log10(T x) {
    constexpr double log10_2 = 0.3010299956639812;
    constexpr double log10_2_tail = math::is_single<T> ? -1.43209889e-8 : -2.8037281277851703e-18;
    const auto parts = math::factor(x);
    const T rest = math::fma(math::log_near_one(parts.f), 0.4342944819032518,
                             parts.exponent * math::as<T>(log10_2_tail));
    return math::log_or_limit(x, math::fma(parts.exponent, log10_2, rest));
}

template <class T>
HF_FN T log1p(T x) {
    const T sum = 1 + x;
    const auto parts = math::factor(sum);
    const auto is_near_zero = parts.exponent == 0;  // where f is x, rounded
    const T lost = is_near_zero ? T{} : (x - (sum - 1)) * math::inverse(sum);
    return math::log_or_limit(sum, math::log_of_factors(parts.exponent, is_near_zero ? x : parts.f) + lost);
}

}  // namespace hf::op
