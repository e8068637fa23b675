// Both GELUs and their gradients.
#pragma once

#include "erf.hpp"

namespace hf::math {

/// The normal distribution's cumulative probability, within a rounding of 1.
template <class T>
HF_FN T normal_probability(T x) {
    return fma(op::erf(x * as<T>(0.7071067811865476)), 0.5, 0.5);
}

// The tanh form's (1 + tanh u) / 2 is the sigmoid of 2u = gelu_linear x + gelu_cubic x^3.
constexpr double gelu_linear = 1.5957691216057308;
constexpr double gelu_cubic = gelu_linear * 0.044715;

template <class T>
HF_FN T gelu_sigmoid(T x, T square) {
    return falling_sigmoid(x * fma(square, -gelu_cubic * log2_e, -gelu_linear * log2_e));
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T gelu_fwd(T x) {
    if constexpr (math::is_single<T>) {
        const T size = math::abs(x);
        const T tail = math::fading_exp2(math::polynomial(size, -0.000474605244, 0.00711153634, -0.0519574881,
                                                          -0.459758192, -1.15094817, -1.00000679));
        return math::fma(-size, tail, math::larger(x, T{}));
    } else {
        return x * math::normal_probability(x);
    }
}

template <class T>
HF_FN T gelu_bwd(T dy, T x) {
    if constexpr (math::is_single<T>) {
        // The slope at -abs(x) has one root, and what remains without it has a smooth logarithm.
        const T size = math::abs(x);
        const T rest = math::fading_exp2(math::polynomial(size, -1.75371097e-05, 0.000325715402,
                                                          -0.00275282073, 0.0144503191, -0.0544942021,
                                                          -0.560839415, -0.383160979, -0.58840549));
        const T slope = (0.751791525F - size) * rest;
        return dy * (x > 0 ? 1 - slope : slope);
    } else {
        const T density = math::exp2(math::fma(x * x, -0.5 * math::log2_e, -1.3257480647361595));
        return dy * math::fma(x, density, math::normal_probability(x));
    }
}

template <class T>
HF_FN T gelu_approx_tanh_fwd(T x) {
    return x * math::gelu_sigmoid(x, x * x);
}

template <class T>
HF_FN T gelu_approx_tanh_bwd(T dy, T x) {
    const T square = math::smaller(x * x, math::as<T>(1e4));  // an infinite one would meet a zero below
    const T s = math::gelu_sigmoid(x, square);
    const T inner_slope = math::fma(square, 3 * math::gelu_cubic, math::gelu_linear);
    return dy * math::fma(x * math::fma(-s, s, s), inner_slope, s);
}

}  // namespace hf::op
