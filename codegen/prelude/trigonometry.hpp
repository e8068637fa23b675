// SIN, COS and TAN, over the whole range.
#pragma once

#include "primitives.hpp"

// Rare and long, so kept out of line, except where a call would cost a kernel its stack-free launch.
#if defined(HF_NVIDIA)
#define HF_RARE static __device__ __noinline__
#elif defined(HF_AMD)
#define HF_RARE HF_FN
#else
#define HF_RARE static __attribute__((noinline, cold, unused))
#endif

namespace hf::math {

HF_TABLE sine_series[] = {1.5896789449418317e-10,  -2.505075801286155e-08, 2.7557313691296277e-06,
                          -0.00019841269829806122, 0.008333333333322411,   -0.16666666666666632};
HF_TABLE cosine_series[] = {-1.1359643630410246e-11,
                            2.0875723196091245e-09,
                            -2.755731435179165e-07,
                            2.4801587289480406e-05,
                            -0.001388888888887412,
                            0.0416666666666666,
                            -0.5,
                            1.0};

constexpr double half_pi = 0x1.921fb54442d18p+0;
constexpr double half_pi_tail = 0x1.1a62633145c07p-54;

/// An angle as a count of quarter turns, right in its two low bits, plus a rest within about pi / 4.
template <class T, class Count>
struct Angle {
    T rest;
    Count quarters;
};

HF_FN u64 high_product(u64 a, u64 b) {
#ifdef HF_NVIDIA
    asm("mul.hi.u64 %0, %0, %1;" : "+l"(a) : "l"(b));
    return a;
#else
    return static_cast<u64>(__extension__ static_cast<unsigned __int128>(a) * b >> 64);
#endif
}

/// Payne and Hanek's reduction of a finite x of 1 or more. Of the bits of 2 / pi, those before a window give
/// whole turns, and those after it are too small to matter.
HF_RARE Angle<double, u32> reduce_huge_angle(double x) {
    static constexpr u64 two_over_pi[] = {
        0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
        0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41,
        0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
        0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
    const u64 bits = bit_cast<u64>(x);
    const u64 significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    const u32 start = static_cast<u32>(bits >> 52) - 1075 + 62;
    const u64* word = two_over_pi + start / 64;
    const u32 shift = start % 64;
    const u64 first = word[0] << shift | word[1] >> 1 >> (63 - shift);
    const u64 second = word[1] << shift | word[2] >> 1 >> (63 - shift);
    const u64 third = word[2] << shift | word[3] >> 1 >> (63 - shift);

    // Quarter turns in fixed point, with two bits before the point and 126 after.
    const u64 carried = high_product(significand, third);
    const u64 low = significand * second + carried;
    const u64 high = significand * first + high_product(significand, second) + (low < carried);
    const u64 quarters = (high + (1ULL << 61)) >> 62;
    const auto fraction = static_cast<i64>(high - (quarters << 62));
    const auto head = static_cast<double>(fraction);
    const double tail =
        static_cast<double>(fraction - static_cast<i64>(head)) + static_cast<double>(low) * 0x1p-64;
    return {(head * half_pi + (head * half_pi_tail + tail * half_pi)) * 0x1p-62, static_cast<u32>(quarters)};
}

/// Reduces an angle that is not negative.
template <class T>
HF_FN Angle<T, Bits<T>> reduce_angle(T x) {
    constexpr bool single = is_single<T>;
    const T rounder = as<T>(3ULL << (Traits<T>::fraction_bits - 1));
    const T sum = fma(x, 1 / half_pi, rounder);
    const T count = sum - rounder;
    T rest = fma(count, -half_pi, x);
    rest = fma(count, single ? 0x1.777a5cp-25 : -half_pi_tail, rest);
    rest = fma(count, single ? 0x1.ee59dap-50 : 0x1.f1976b7ed8fbcp-110, rest);
    Angle<T, Bits<T>> angle = {rest, bits_of(sum)};

    const auto huge = (x > as<T>(single ? 0x1p16 : 0x1p30)) & (x < infinity<T>());
#if HF_PACK > 1
    for (int i = 0; __builtin_expect(any(huge), 0) && i < HF_PACK; ++i) {
        if (!huge[i]) continue;
        const auto exact = reduce_huge_angle(x[i]);
        angle.rest[i] = exact.rest;
        angle.quarters[i] = exact.quarters;
    }
#else
    if (huge) {
        HF_UNUSUAL_VALUES;
        const auto exact = reduce_huge_angle(x);
        angle = {static_cast<T>(exact.rest), exact.quarters};
    }
#endif
    return angle;
}

template <class T>
HF_FN T small_sin(T x) {
    const T square = x * x;
    if constexpr (is_single<T>) {
        return fma(polynomial(square, -0.000195104483, 0.00833212864, -0.166666538) * square, x, x);
    } else {
        const T series = polynomial(square, sine_series);
        return fma(series * square, x, x);
    }
}

template <class T>
HF_FN T small_cos(T x) {
    if constexpr (is_single<T>) {
        return polynomial(x * x, 2.44307666e-05, -0.00138873025, 0.0416666456, -0.5, 1.0);
    } else {
        return polynomial(x * x, cosine_series);
    }
}

/// The value at x of an odd function, from its `value` at abs(x), negated where `negate` is odd.
template <class T>
HF_FN T odd_function(T x, T value, Bits<T> negate) {
    constexpr int sign_position = is_single<T> ? 31 : 63;
    return bit_cast<T>(bits_of(value) ^ (bits_of(x) & Traits<T>::sign) ^ (negate << sign_position));
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T sin(T x) {
    const auto angle = math::reduce_angle(math::abs(x));
    const T value = (angle.quarters & 1) != 0 ? math::small_cos(angle.rest) : math::small_sin(angle.rest);
    return math::odd_function(x, value, angle.quarters >> 1);
}

template <class T>
HF_FN T cos(T x) {
    const auto angle = math::reduce_angle(math::abs(x));
    const T value = (angle.quarters & 1) != 0 ? math::small_sin(angle.rest) : math::small_cos(angle.rest);
    return ((angle.quarters + 1) & 2) != 0 ? -value : value;
}

template <class T>
HF_FN T tan(T x) {
    const auto angle = math::reduce_angle(math::abs(x));
    const T sine = math::small_sin(angle.rest);
    const T cosine = math::small_cos(angle.rest);
    const auto turned = (angle.quarters & 1) != 0;
    return math::odd_function(x, (turned ? cosine : sine) / (turned ? sine : cosine), angle.quarters);
}

}  // namespace hf::op
