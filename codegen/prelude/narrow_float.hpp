// What the floating types narrower than float have in common.
#pragma once

#include "amd_narrow_float.hpp"
#include "primitives.hpp"

namespace hf::math {

/// x as a float that any narrower type rounds as it would round x. An inexact value goes to the neighbour
/// whose last bit is odd, which is never a tie or a value of the narrower type.
template <class X>
HF_FN F32 round_to_odd(X x) {
    if constexpr (is_single<X>) {
        return x;
    } else if constexpr (is_floating<X>) {
        const F32 nearest = convert<F32>(x);
        const F64 back = convert<F64>(nearest);
        const U32 toward_zero = bits_of(nearest) - bits_of(truth(abs(back) > abs(x)));
        return bit_cast<F32>(toward_zero | bits_of(truth(back != x)));
    } else {
        // First to odd in integers, so that the conversion is exact.
        constexpr bool is_long = sizeof(X) == sizeof(I64);
        constexpr typename Traits<X>::Element spare = is_long ? 0x7FF : 0xFF,
                                              exact = 1LL << (is_long ? 53 : 24);
        constexpr auto below_zero = is_unsigned<X> ? 0 : exact;
        x = bits_of(x) + below_zero > exact + below_zero ? (x | ((x & spare) + spare)) & ~spare : x;
        if constexpr (is_long) return round_to_odd(convert<F64>(x));
        return convert<F32>(x);
    }
}

/// The magnitudes of a format with so many fraction bits and this exponent bias, ignoring its upper end.
template <u32 fraction_bits, u32 bias>
struct Magnitudes {
    static constexpr u32 shift = 23 - fraction_bits;
    static constexpr u32 least_normal = (128 - bias) << 23;

    static HF_FN F32 decode(U32 code) {
        const F32 as_normal = bit_cast<F32>((code << shift) + ((127 - bias) << 23));
        const F32 as_subnormal = as_normal + as_normal - bit_cast<F32>(splat(least_normal));
        return smaller(as_normal, as_subnormal);
    }

    /// Adding a power of two whose last bit is the format's lets the adder do the rounding.
    static HF_FN U32 encode(F32 x) {
        const U32 exponent = bits_of(larger(x, bit_cast<F32>(splat(least_normal)))) & 0x7F800000;
        const U32 power = exponent + (shift << 23);
        return bits_of(x + bit_cast<F32>(power)) - power + ((exponent - least_normal) >> shift);
    }
};

}  // namespace hf::math
