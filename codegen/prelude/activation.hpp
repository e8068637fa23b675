// SIGMOID, SWISH, SOFTPLUS and ELU with their gradients, and TANH's gradient.
#pragma once

#include "approximate.hpp"

namespace hf::math {

HF_TABLE log1p_series[] = {-9.01008904491253e-05, 0.0009051391063010861, -0.0042973051754544985,
                           0.012929136604581129,  -0.028017842927269998, 0.04743107653970968,
                           -0.06695649394755729,  0.08363045889786101,   -0.09745684594745722,
                           0.11042534405454173,   -0.12486039143470455,  0.14283628913840254,
                           -0.1666644687801366,   0.19999984548987118,   -0.24999999335139436,
                           0.33333333318172575,   -0.4999999999986245,   0.9999999999999979};
HF_TABLE elu_series[] = {0.00019313499845949745,
                         0.0013884454682196344,
                         0.008333314962750816,
                         0.04166666628153165,
                         0.166666666662953,
                         0.49999999999998807,
                         1.0};

/// scale e / (1 + e)^2, where e = exp(-rate abs(x)): the slope of a sigmoid, with nothing to cancel.
template <class T>
HF_FN T bell(T x, double rate, double scale) {
    const T e = fading_exp2(abs(x) * as<T>(-rate * log2_e));
    const T s = inverse(1 + e);
    return e * s * (s * as<T>(scale));
}

/// ln(1 + exp(-abs(x))) is e times this, where e is that exponential.
template <class T>
HF_FN T log1p_ratio(T e) {
    if constexpr (is_single<T>) {
        return polynomial(e, 0.0141409999, -0.0664016306, 0.149223551, -0.23503834, 0.331094384, -0.499869645,
                          0.999998748);
    } else {
        return polynomial(e, log1p_series);
    }
}

/// `line` plus `scale` times ln(1 + exp(-abs(z))).
template <class T>
HF_FN T softplus(T z, T line, T scale) {
    const T e = fading_exp2(-abs(z) * as<T>(log2_e));
    const T sum = fma(e * scale, log1p_ratio(e), line);
    // hipDNN defines the curve to be the line past 20, which only double can tell.
    if constexpr (!is_single<T>) return z > 20 ? line : sum;
    return sum;
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T sigmoid_fwd(T x) {
#ifdef HF_HOST
    if constexpr (math::is_single<T>) return math::host_sigmoid(x, -math::log2_e);
#endif
    return math::falling_sigmoid(x * math::as<T>(-math::log2_e));
}

template <class T>
HF_FN T sigmoid_bwd(T dy, T x) {
    return dy * math::bell(x, 1, 1);
}

template <class T>
HF_FN T tanh_bwd(T dy, T x) {
    return dy * math::bell(x, 2, 4);
}

template <class T>
HF_FN T swish_fwd(T x) {
    return x * sigmoid_fwd(x);
}

template <class T>
HF_FN T swish_fwd(T x, T beta) {
    return x * sigmoid_fwd(beta * x);
}

template <class T>
HF_FN T swish_bwd(T dy, T x) {
    const T s = sigmoid_fwd(x);
    return dy * math::fma(x, math::fma(-s, s, s), s);
}

template <class T>
HF_FN T swish_bwd(T dy, T x, T beta) {
    const T s = sigmoid_fwd(beta * x);
    return dy * math::fma(x, beta * math::fma(-s, s, s), s);  // beta x itself may be infinite
}

template <class T>
HF_FN T softplus_fwd(T x) {
    return math::softplus(x, math::larger(x, T{}), math::as<T>(1));
}

template <class T>
HF_FN T softplus_fwd(T x, T beta) {
    const T z = beta * x;
    return math::softplus(z, z > 0 ? x : T{}, 1 / beta);
}

template <class T>
HF_FN T softplus_bwd(T dy, T x) {
    return dy * sigmoid_fwd(x);
}

template <class T>
HF_FN T softplus_bwd(T dy, T x, T beta) {
    return softplus_bwd(dy, beta * x);
}

template <class T>
HF_FN T elu_fwd(T x, T alpha = math::as<T>(1)) {
    T series;
    if constexpr (math::is_single<T>) {
        series = math::polynomial(x, 0.163092807, 0.499931276, 1.0);
    } else {
        series = math::polynomial(x, math::elu_series);
    }
    return x > 0 ? x : alpha * (x > -0.0625F ? x * series : math::rough_exp(x) - 1);
}

template <class T>
HF_FN T elu_bwd(T dy, T x, T alpha = math::as<T>(1)) {
    return x > 0 ? dy : dy * (alpha * math::rough_exp(x));
}

}  // namespace hf::op
