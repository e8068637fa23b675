// What lets one formula serve scalars and packs of either precision. A comparison gives a bool or a mask,
// and both work with `&`, `|` and `?:`.
#pragma once

#include "core.hpp"

#if defined(HF_HOST) && HF_PACK > 1
#pragma GCC diagnostic ignored "-Wpsabi"  // no pack crosses a call
#endif

namespace hf::math {

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <class T>
constexpr bool is_single = same<T, F32>;
template <class T>
constexpr bool is_floating = same<T, F32> || same<T, F64>;
template <class T>
constexpr bool is_unsigned = same<T, U32> || same<T, U64>;

template <class T>
struct Traits;
template <>
struct Traits<F32> {
    using Element = float;
    using Bits = U32;
    static constexpr u32 fraction_bits = 23, bias = 127, sign = 1U << 31;
};
template <>
struct Traits<F64> {
    using Element = double;
    using Bits = U64;
    static constexpr u64 fraction_bits = 52, bias = 1023, sign = 1ULL << 63;
};
template <>
struct Traits<I32> {
    using Element = i32;
    using Bits = U32;
};
template <>
struct Traits<I64> {
    using Element = i64;
    using Bits = U64;
};
template <>
struct Traits<U32> {
    using Element = u32;
    using Bits = U32;
};
template <>
struct Traits<U64> {
    using Element = u64;
    using Bits = U64;
};
template <class T>
using Bits = typename Traits<T>::Bits;

template <class T>
HF_FN Bits<T> bits_of(T x) {
    return bit_cast<Bits<T>>(x);
}

/// A number or a T, as a T.
template <class T, class X>
HF_FN T as(X x) {
    if constexpr (same<T, X>) {
        return x;
    } else {
        return splat(static_cast<typename Traits<T>::Element>(x));
    }
}

/// The language's conversion of each element.
template <class To, class From>
HF_FN To convert(From x) {
#if HF_PACK > 1
    return __builtin_convertvector(x, To);
#else
    return static_cast<To>(x);
#endif
}

/// A comparison's result as 1 or 0.
template <class Mask>
HF_FN I32 truth(Mask mask) {
    return convert<I32>(mask) & 1;
}

/// Whether a comparison holds for any element.
template <class Mask>
HF_FN bool any(Mask mask) {
#if HF_PACK > 1
    u64 words[sizeof mask / 8], all = 0;
    __builtin_memcpy(words, &mask, sizeof mask);
    for (const u64 word : words) all |= word;
    return all != 0;
#else
    return mask;
#endif
}

template <class T>
HF_FN T not_a_number() {
    return bit_cast<T>(~Bits<T>{});
}

/// The bits, but all ones where x is NaN. That is a NaN of every floating type.
template <class T>
HF_FN Bits<T> keeping_nan(T x, Bits<T> bits) {
#if HF_PACK > 1
    return bits | bit_cast<Bits<T>>(x != x);
#else
    return x == x ? bits : ~Bits<T>{};
#endif
}

template <class T>
HF_FN T infinity() {
    return bit_cast<T>(splat((2 * Traits<T>::bias + 1) << Traits<T>::fraction_bits));
}

/// Hides a value's origin from AMD's compiler, which would fold an approximation of a constant exactly, or
/// merge an operation with the conversion after it.
template <class T>
HF_FN T opaque(T x) {
#ifdef HF_AMD
    asm("" : "+v"(x));
#endif
    return x;
}

/// An integer that is about to be ordered. From `sm_90` on, ptxas merges two minima or maxima into one
/// instruction, and drops the negation of an operand as it does so. It finds minima in any choice or blend
/// that a comparison steers, and sees through every disguise but an instruction: here, a byte shuffle that
/// moves nothing.
template <class T>
HF_FN T disguised(T x) {
#if defined(HF_NVIDIA) && __CUDA_ARCH__ >= 900
    if constexpr (sizeof(T) == 4) {
        asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(x));
    } else {  // which the compiler would narrow where it can
        x = static_cast<T>((static_cast<u64>(x) >> 32 << 32) | disguised(static_cast<u32>(x)));
    }
#endif
    return x;
}

}  // namespace hf::math
