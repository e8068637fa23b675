// Numbers with twice a register's precision, and an exponential that takes one and uses no estimate.
#pragma once

#include "approximate.hpp"

namespace hf::math {

HF_TABLE exp_series[] = {2.091577846431406e-09,
                         2.5105506645023565e-08,
                         2.755727074045303e-07,
                         2.755725470238583e-06,
                         2.480158732820053e-05,
                         0.0001984126987537228,
                         0.0013888888888882783,
                         0.008333333333325976,
                         0.04166666666666667,
                         0.1666666666666667,
                         0.5};

/// A sum that is left unevaluated, in which `low` is about a rounding error of `high`.
template <class T>
struct Twofold {
    T high;
    T low;
};

/// a is zero, or the larger.
template <class T>
HF_FN Twofold<T> twofold_sum(Twofold<T> a, Twofold<T> b) {
    const T high = a.high + b.high;
    return {high, a.high - high + b.high + (a.low + b.low)};
}

template <class T>
HF_FN Twofold<T> twofold_product(Twofold<T> a, Twofold<T> b) {
    const T high = a.high * b.high;
    return {high, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)))};
}

/// x times 2 to a whole power within twice the bias. Only the last product may overflow or underflow.
template <class T>
HF_FN T scaled_by(T x, T whole) {
    const T half = floor(whole * 0.5F);
    return x * power_of_two(half) * power_of_two(whole - half);
}

/// e to the power x, times 2 to the power `shift`. Before its last rounding it is within a quarter of an ulp,
/// so a result that the type holds comes out exact.
template <class T>
HF_FN T twofold_exp(Twofold<T> x, int shift = 0) {
    const T far = as<T>((Traits<T>::bias + 62) * ln2);  // the result is zero or infinite by then
    const auto is_far = abs(x.high) > far;
    const T high = is_far ? with_sign(far, x.high) : x.high;
    const T whole = nearest(high * as<T>(log2_e));
    const T head = fma(whole, -ln2, high);
    const T tail = fma(whole, -ln2_tail<T>, is_far ? T{} : x.low);
    const T r = head + tail;
    const T lost = head - r + tail;

    T series;
    if constexpr (is_single<T>) {
        series = polynomial(r, 0.000198920078, 0.00139338944, 0.00833330978, 0.0416664627, 0.166666667, 0.5);
    } else {
        series = polynomial(r, exp_series);
    }
    const T linear = 1 + r;
    const T rest = fma(series * r, r, fma(lost, linear, 1 - linear + r));
    return scaled_by(linear + rest, whole + as<T>(shift));
}

}  // namespace hf::math
