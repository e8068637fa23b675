// SINH, COSH and the three inverse functions.
#pragma once

#include "logarithm.hpp"
#include "twofold.hpp"

namespace hf::math {

/// e to the power x, halved before it can overflow.
template <class T>
HF_FN T half_exp(T x) {
    return twofold_exp<T>({x, T{}}, -1);
}

/// ASINH or ACOSH: ln(1 + near), or ln 2x where x is so large that its square might overflow.
template <class T>
HF_FN T area_function(T x, T near) {
    const auto is_huge = x > as<T>(0x1p60);
    return op::log1p(is_huge ? x : near) + (is_huge ? as<T>(ln2) : T{});
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T sinh(T x) {
    const T square = x * x;
    T high_terms = math::as<T>(1. / 362880);
    if constexpr (!math::is_single<T>) {
        high_terms = math::polynomial(square, 1. / 355687428096000, 1. / 1307674368000, 1. / 6227020800,
                                      1. / 39916800, high_terms);
    }
    const T series = math::polynomial(square, high_terms, 1. / 5040, 1. / 120, 1. / 6);
    const T half = math::half_exp(math::abs(x));
    const T far = math::fma(math::inverse(half), -0.25, half);
    return square < 1 ? math::fma(series * square, x, x) : math::with_sign(far, x);
}

template <class T>
HF_FN T cosh(T x) {
    const T half = math::half_exp(math::abs(x));
    return math::fma(math::inverse(half), 0.25, half);
}

template <class T>
HF_FN T asinh(T x) {
    const T size = math::abs(x);
    const T near = math::fma(size / (1 + math::sqrt(math::fma(x, x, 1))), size, size);
    return math::with_sign(math::area_function(size, near), x);
}

template <class T>
HF_FN T acosh(T x) {
    const T excess = x - 1;
    const T near = excess + math::sqrt(math::fma(excess, excess, 2 * excess));
    return x < 1 ? math::not_a_number<T>() : math::area_function(x, near);
}

template <class T>
HF_FN T atanh(T x) {
    const T size = math::abs(x);
    return math::with_sign(0.5F * log1p(2 * size / (1 - size)), x);
}

}  // namespace hf::op
