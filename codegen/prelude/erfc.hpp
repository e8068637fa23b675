// ERFC, as exp(-x^2) (1 + p) / (1 + 2x). p is small and smooth, and a polynomial in x / (x + k).
#pragma once

#include "twofold.hpp"

namespace hf::math {
HF_TABLE erfc_series[] = {
    -0.007636191251921343, -0.02867014373389869, -0.00809020278903179, 0.060476325865739554,
    0.01643833499896594,   -0.10946634958368731, 0.01974930633187354,  0.18736373054282746,
    -0.18390694519037462,  -0.1999107624548276,  0.616948711212249,    -0.4080752794749942,
    -0.7759599016072499,   2.576368515018458,    -4.146619919133442,   4.7574419919990865,
    -4.245143411937881,    2.999450719897412,    -1.616625056581634,   0.5447764340378985,
    0.06151860841048296,   -0.2792422336811258,  0.2329951186255525};
}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T erfc(T x) {
    constexpr bool single = math::is_single<T>;
    const T vanishes = math::as<T>(single ? 10.25 : 28);
    const T size = math::abs(x) > vanishes ? vanishes : math::abs(x);
    const T u = math::fma(size, math::inverse(size + (single ? 2 : 4)), -0.5);
    T p;
    if constexpr (single) {
        p = math::polynomial(u, 0.0242197807, -0.188884077, -0.320194706, 0.163716808, 0.552833798,
                             -0.257506404, -0.867284253, 1.31242853, -0.66412535, -0.18552783, 0.276978392);
    } else {
        p = math::polynomial(u, math::erfc_series);
    }

    // The estimate of the quotient is mended by its residual, which takes 1 + 2x unrounded.
    const T reciprocal = math::inverse(math::fma(size, 2, 1));
    const T estimate = math::fma(p, reciprocal, reciprocal);
    const T residual = math::fma(-2 * size, estimate, 1 - estimate) + p;
    const T tail = math::fma(residual, reciprocal, estimate) *
                   math::twofold_exp(math::twofold_product<T>({-size, T{}}, {size, T{}}));
    return x < 0 ? 2 - tail : x == 0 ? math::as<T>(1) : tail;
}

}  // namespace hf::op
