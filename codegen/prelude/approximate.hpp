// The operations that a GPU estimates in one instruction, within 2 ulp in float. Each may flush a subnormal
// result. Double, and the host, compute them from exact operations, so no CPU model gives different bits.
#pragma once

#include "amd_approximate.hpp"
#include "bundle.hpp"

namespace hf::math {

constexpr double log2_e = 1.4426950408889634;

// ln 2 in two parts. The first is rounded up in either precision, so the second is negative.
constexpr double ln2 = 0.6931471805599454;
template <class T>
constexpr double ln2_tail = is_single<T> ? -1.904654299957768e-09 : -8.783183432405265e-17;

HF_TABLE exp2_series[] = {6.263477229583186e-10,  6.559523127745547e-09,  1.0253213927450952e-07,
                          1.3208367086233765e-06, 1.5253175072661952e-05, 0.00015403512308701582,
                          0.0013333558629599052,  0.009618129099550097,   0.05550410866560234,
                          0.2402265069590633,     0.693147180559946,      1.0};

/// x - n ln 2, where that is far smaller than x.
template <class T>
HF_FN T less_ln2_times(T x, T n) {
    return fma(n, -ln2_tail<T>, fma(n, -ln2, x));
}

/// 2 to a whole power from -bias, which gives zero, to bias + 1, which gives infinity.
template <class T>
HF_FN T power_of_two(T whole) {
    return as_exponent(whole + as<T>(Traits<T>::bias + (1ULL << Traits<T>::fraction_bits)));
}

/// 2 to the power x.
template <class T>
HF_FN T exp2(T x) {
    constexpr double bias = Traits<T>::bias;
#ifdef HF_HOST
    x = smaller(as<T>(bias + 1), larger(as<T>(-bias), x));  // in this order the host's keep a NaN
#else
    x = x < -bias ? -bias : x > bias + 1 ? bias + 1 : x;
#endif
    const T whole = floor(x);
    const T f = x - whole;
    const T scale = power_of_two(whole);
    if constexpr (is_single<T>) {
        return scale * polynomial(f, 0.000216128625, 0.00124678621, 0.00967544969, 0.0554852821, 0.240229309,
                                  0.693147063, 1.0);
    } else {
        return scale * polynomial(f, exp2_series);
    }
}

/// 1 / x, for x that is not subnormal.
template <class T>
HF_FN T inverse(T x) {
    return 1 / x;
}

template <class T>
HF_FN T inverse_sqrt(T x) {
    return 1 / sqrt(x);
}

#if defined(HF_NVIDIA)

HF_FN F32 exp2(F32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
HF_FN F32 inverse(F32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
HF_FN F32 inverse_sqrt(F32 x) {
    asm("rsqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

#endif

/// e to the power x, with a relative error of about abs(x) roundings.
template <class T>
HF_FN T rough_exp(T x) {
    return exp2(x * as<T>(log2_e));
}

#ifdef HF_HOST

/// Adding this rounds a float to a whole n, and leaves the exponent field of 2^n in the last bits.
constexpr float field_maker = 0x1p23 + 127;

/// 1 / (1 + 2^(rate x)) in float. The power of the rest is a ratio, so the one division serves that too.
template <class T>
HF_FN T host_sigmoid(T x, double rate) {
    const double low = rate > 0 ? -127 / rate : 128 / rate;
    const double high = rate > 0 ? 128 / rate : -127 / rate;
    x = smaller(as<T>(high), larger(as<T>(low), x));
    const T field = fma(x, rate, field_maker);
    const T rest = fma(field - field_maker, -1 / rate, x);
    const T even = fma(rest, rest, 25.039195268 / (rate * rate));
    const T below = fma(rest, -8.677869334 / rate, even);
    return below / fma(as_exponent(field), fma(rest, 8.677869334 / rate, even), below);
}

#endif

/// 2 to the power x, for x that is not positive.
template <class T>
HF_FN T fading_exp2(T x) {
#ifdef HF_HOST
    if constexpr (is_single<T>) {
        x = larger(as<T>(-127), x);
        const T field = x + field_maker;
        return as_exponent(field) * polynomial(x - (field - field_maker), 0.00132647324, 0.00967151314,
                                               0.0555073373, 0.240222421, 0.693146978, 1.0);
    }
#endif
    return exp2(x);
}

/// 1 / (1 + 2^x): the sigmoid of -x ln 2.
template <class T>
HF_FN T falling_sigmoid(T x) {
#ifdef HF_HOST
    if constexpr (is_single<T>) return host_sigmoid(x, 1);
#endif
    return inverse(1 + exp2(x));
}

}  // namespace hf::math
