// EXP, TANH_FWD and RSQRT: the modes that keep a hardware estimate within 4 ulp.
#pragma once

#include "approximate.hpp"

namespace hf::math {
HF_TABLE tanh_series[] = {4.5526196448115124e-05, -0.0002017362796665311, 0.0005734730635868217,
                          -0.0014511494311532874, 0.003591265689527099,   -0.008863133201344906,
                          0.021869480988514798,   -0.05396825364741973,   0.13333333332656863,
                          -0.3333333333332839};
}  // namespace hf::math

#ifdef HF_HOST
// A CPU has no estimate to correct, so in float these reduce the argument themselves.
namespace hf::math {

template <class T>
HF_FN T host_exp(T x) {
    x = smaller(as<T>(89), larger(as<T>(-88), x));  // in this order a NaN stays
    const T whole = floor(x * as<T>(log2_e));
    return power_of_two(whole) * polynomial(less_ln2_times(x, whole), 0.00191257393, 0.00786828063,
                                            0.041855067, 0.166631892, 0.500002265, 1.0, 1.0);
}

/// The addition theorem, for a rest and a multiple of ln 2 / 2, whose tanh is (2^n - 1) / (2^n + 1).
template <class T>
HF_FN T host_tanh(T x) {
    x = smaller(as<T>(10), larger(as<T>(-10), x));
    const T field = fma(x, 2 * log2_e, field_maker);
    const T rest = fma(field - field_maker, -ln2 / 2, x);
    const T near = rest * polynomial(rest * rest, 0.131106764, -0.333312741, 1.0);
    const T above = as_exponent(field) + 1;
    const T below = -(1 - as_exponent(field));  // as -0, it keeps the sign of a zero
    return fma(above, near, below) / fma(below, near, above);
}

}  // namespace hf::math
#endif

namespace hf::op {

template <class T>
HF_FN T rsqrt(T x) {
    return math::inverse_sqrt(x);
}

template <class T>
HF_FN T exp(T x) {
    T scaled = x * math::as<T>(math::log2_e);
    if constexpr (!math::is_single<T>) {  // the last double with a finite result would round up to 1024
        scaled = scaled == 1024 ? math::as<T>(0x1.fffffffffffffp9) : scaled;
    }
    const T lost = math::less_ln2_times(x, scaled);
    // Where the power is zero or infinite, `lost` may be any finite number, or NaN, but not infinite.
    return math::exp2(scaled) * math::larger(1 + lost, math::as<T>(0.5));
}

template <class T>
HF_FN T tanh_fwd(T x) {
    const T square = x * x;
    T series;
    if constexpr (math::is_single<T>) {
        series = math::polynomial(square, 0.0156405233, -0.0522311367, 0.133135214, -0.333326221);
#ifdef HF_AMD
        return math::tanh_from(math::fma(series * square, x, x), x);
#endif
    } else {
        series = math::polynomial(square, math::tanh_series);
    }
    const T far = math::fma(math::falling_sigmoid(math::abs(x) * math::as<T>(2 * math::log2_e)), -2, 1);
    return math::abs(x) >= math::as<T>(0.6) ? math::with_sign(far, x) : math::fma(series * square, x, x);
}

#ifdef HF_HOST
HF_FN F32 exp(F32 x) { return math::host_exp(x); }
HF_FN F32 tanh_fwd(F32 x) { return math::host_tanh(x); }
#if HF_PACK > 1
HF_FN math::Bundle exp(math::Bundle x) { return math::host_exp(x); }
HF_FN math::Bundle tanh_fwd(math::Bundle x) { return math::host_tanh(x); }
#endif
#endif

}  // namespace hf::op
