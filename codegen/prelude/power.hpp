// POW, EXP2, CBRT and HYPOT. POW is exp(y ln x), whose exponent may reach the hundreds, so the logarithm
// needs more than T's precision.
#pragma once

#include "logarithm.hpp"
#include "twofold.hpp"

namespace hf::math {

/// For a positive finite x. ln(1 + f) = 2 atanh(s) = 2s + s^3 (2/3 + 2/5 s^2 + ...), where s = f / (2 + f).
template <class T>
HF_FN Twofold<T> twofold_log(T x) {
    const auto parts = factor(x);
    const T f = parts.f;
    const T reciprocal = inverse(2 + f);
    const T estimate = f * reciprocal;
    const T correction = fma(-estimate, f, fma(estimate, -2, f)) * reciprocal;
    const Twofold<T> s{estimate, correction};
    const Twofold<T> square = twofold_product(s, s);

    const T z = square.high + square.low;
    T high_terms = as<T>(2. / 13);
    if constexpr (!is_single<T>) {
        high_terms = polynomial(z, 2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15, high_terms);
    }
    const T rest = z * polynomial(z, high_terms, 2. / 11, 2. / 9, 2. / 7, 2. / 5);
    const Twofold<T> two_thirds{as<T>(2. / 3), as<T>(is_single<T> ? -0x1p-24 / 3 : 0x1p-53 / 3)};
    const Twofold<T> cubic =
        twofold_product(twofold_product(square, s), twofold_sum(two_thirds, {rest, T{}}));

    const Twofold<T> whole = twofold_product<T>({parts.exponent, T{}}, {as<T>(ln2), as<T>(ln2_tail<T>)});
    return twofold_sum(whole, twofold_sum({2 * s.high, 2 * s.low}, cubic));
}

template <class T>
HF_FN T floating_power(T x, T y) {
    const T size = abs(x);
    Twofold<T> logarithm = twofold_log(size);
    logarithm.high = log_or_limit(size, logarithm.high);
    const T one = as<T>(1);
    const T magnitude = size == 1 ? one : twofold_exp(twofold_product(logarithm, {y, T{}}));

    const auto is_whole = floor(y) == y;
    const auto is_odd = is_whole & (floor(y * 0.5F) * 2 != y);
    const auto has_no_root = (x < 0) & (size < infinity<T>()) & (floor(y) != y);
    return y == 0 ? one : has_no_root ? not_a_number<T>() : is_odd ? with_sign(magnitude, x) : magnitude;
}

/// By repeated squaring. A negative exponent leaves 0, but of 1 and -1, where only its parity matters.
template <class T>
HF_FN T integer_power(T x, T y) {
    Bits<T> square = bits_of(x);
    Bits<T> product = as<Bits<T>>(1);
    for (Bits<T> rest = bits_of(y < 0 ? y & 1 : y); any(rest != 0); rest >>= 1) {
        product = (rest & 1) != 0 ? product * square : product;
        square *= square;
    }
    return ((y < 0) & (x != 1) & (x != as<T>(-1))) ? T{} : bit_cast<T>(product);
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T pow(T x, T y) {
    if constexpr (math::is_floating<T>) {
        return math::floating_power(x, y);
    } else {
        return math::integer_power(x, y);
    }
}

template <class T>
HF_FN T exp2(T x) {
    const T far = math::as<T>(math::Traits<T>::bias + 62);
    x = math::abs(x) > far ? math::with_sign(far, x) : x;
    const T whole = math::nearest(x);
    return math::scaled_by(math::exp2(x - whole), whole);
}

/// One step of Newton's method, from an exact residual.
template <class T>
HF_FN T cbrt(T x) {
    const T size = math::abs(x);
    const auto parts = math::factor(size);
    const T third = math::as<T>(1. / 3);
    const T exponent = math::nearest(parts.exponent * third);
    const T left = math::fma(exponent, -3, parts.exponent);
    const T cube = (1 + parts.f) * math::power_of_two(left);
    const T estimate = math::exp2(math::fma(math::log_near_one(parts.f), math::log2_e, left) * third);
    const T square = estimate * estimate;
    const T residual =
        math::fma(math::fma(-estimate, estimate, square), estimate, math::fma(-square, estimate, cube));
    const T root =
        math::fma(residual * third, math::inverse(square), estimate) * math::power_of_two(exponent);
    return ((size > 0) & (size < math::infinity<T>())) ? math::with_sign(root, x) : x;
}

template <class T>
HF_FN T hypot(T a, T b) {
    using math::as;
    const T up = as<T>(math::is_single<T> ? 0x1p90 : 0x1p700);
    const T down = as<T>(math::is_single<T> ? 0x1p-90 : 0x1p-700);
    const T limit = as<T>(math::is_single<T> ? 0x1p40 : 0x1p300);
    a = math::abs(a);
    b = math::abs(b);
    const T longer = a > b ? a : b;
    const auto is_large = longer > limit;
    const auto is_small = longer * limit < 1;
    const T scale = is_large ? down : is_small ? up : as<T>(1);
    const T x = longer * scale;
    const T y = (a > b ? b : a) * scale;
    const T length = math::sqrt(math::fma(x, x, y * y)) * (is_large ? up : is_small ? down : as<T>(1));
    return ((a == math::infinity<T>()) | (b == math::infinity<T>())) ? math::infinity<T>() : length;
}

}  // namespace hf::op
