// The exact floating-point operations that each platform spells in its own way: abs, floor, nearest, sqrt,
// multiply_add, and larger(a, b) and smaller(a, b), which give b when only a is NaN.
#pragma once

#include "amd_instructions.hpp"
#include "amd_pair.hpp"
#include "registers.hpp"

namespace hf::math {

#if defined(HF_NVIDIA)

#define HF_PTX(name, single, twice)                         \
    template <class T>                                      \
    HF_FN T name(T a, T b = 0, T c = 0) {                   \
        T x;                                                \
        if constexpr (is_single<T>) {                       \
            asm(single : "=f"(x) : "f"(a), "f"(b), "f"(c)); \
        } else {                                            \
            asm(twice : "=d"(x) : "d"(a), "d"(b), "d"(c));  \
        }                                                   \
        return x;                                           \
    }
HF_PTX(abs, "abs.f32 %0, %1;", "abs.f64 %0, %1;")
HF_PTX(floor, "cvt.rmi.f32.f32 %0, %1;", "cvt.rmi.f64.f64 %0, %1;")
HF_PTX(nearest, "cvt.rni.f32.f32 %0, %1;", "cvt.rni.f64.f64 %0, %1;")
HF_PTX(sqrt, "sqrt.rn.f32 %0, %1;", "sqrt.rn.f64 %0, %1;")
HF_PTX(larger, "max.f32 %0, %1, %2;", "max.f64 %0, %1, %2;")
HF_PTX(smaller, "min.f32 %0, %1, %2;", "min.f64 %0, %1, %2;")
HF_PTX(multiply_add, "fma.rn.f32 %0, %1, %2, %3;", "fma.rn.f64 %0, %1, %2, %3;")

#elif defined(HF_AMD)

HF_FN F32 abs(F32 x) { return __builtin_fabsf(x); }
HF_FN F64 abs(F64 x) { return __builtin_fabs(x); }
HF_FN F32 floor(F32 x) { return __builtin_floorf(x); }
HF_FN F64 floor(F64 x) { return __builtin_floor(x); }
HF_FN F32 nearest(F32 x) { return __builtin_rintf(x); }
HF_FN F64 nearest(F64 x) { return __builtin_rint(x); }
HF_FN F32 larger(F32 a, F32 b) { return __builtin_fmaxf(a, b); }
HF_FN F64 larger(F64 a, F64 b) { return __builtin_fmax(a, b); }
HF_FN F32 smaller(F32 a, F32 b) { return __builtin_fminf(a, b); }
HF_FN F64 smaller(F64 a, F64 b) { return __builtin_fmin(a, b); }
HF_FN F32 multiply_add(F32 a, F32 b, F32 c) { return __builtin_fmaf(a, b, c); }
HF_FN F64 multiply_add(F64 a, F64 b, F64 c) { return __builtin_fma(a, b, c); }

#if __clang_major__ >= 18
HF_FN F32 sqrt(F32 x) { return __builtin_sqrtf(x); }
HF_FN F64 sqrt(F64 x) { return __builtin_sqrt(x); }
#else
// Older compilers turn the builtin into the hardware's estimate, so refine that by Newton's method.
HF_FN F64 sqrt(F64 x) {
    const bool tiny = x < 0x1p-700;
    const F64 scaled = tiny ? x * 0x1p256 : x;
    const F64 inverse = __builtin_amdgcn_rsq(scaled);
    F64 root = scaled * inverse;
    F64 slope = 0.5 * inverse;
    const F64 error = multiply_add(-slope, root, 0.5);
    root = multiply_add(root, error, root);
    slope = multiply_add(slope, error, slope);
    root = multiply_add(multiply_add(-root, root, scaled), slope, root);
    root = multiply_add(multiply_add(-root, root, scaled), slope, root);
    return x == 0 || x == infinity<F64>() ? x : tiny ? root * 0x1p-128 : root;
}
HF_FN F32 sqrt(F32 x) { return static_cast<F32>(sqrt(opaque(static_cast<F64>(x)))); }
#endif

#else

// One line of assembly serves every register width, where the builtins differ by width and by compiler.
#if defined(__AVX512VL__)
#define HF_X86_BYTES 64
#define HF_X86_ROUND "vrndscale"
#elif defined(__AVX__)
#define HF_X86_BYTES 32
#define HF_X86_ROUND "vround"
#elif defined(__SSE2__)
#define HF_X86_BYTES 16
#else
#define HF_X86_BYTES 0
#endif

template <class T>
constexpr bool is_x86_register = sizeof(T) >= 16 && sizeof(T) <= HF_X86_BYTES;

// Returns an instruction's result if T is a register. `stem` lacks the "ps" or "pd" of the precision.
#define HF_X86_RETURN(stem, operands, ...)                                     \
    if constexpr (is_x86_register<T>) {                                        \
        T result;                                                              \
        if constexpr (is_single<T>) {                                          \
            asm(stem "ps " operands : "=" HF_X86_CLASS(result) : __VA_ARGS__); \
        } else {                                                               \
            asm(stem "pd " operands : "=" HF_X86_CLASS(result) : __VA_ARGS__); \
        }                                                                      \
        return result;                                                         \
    }
#if defined(__AVX__)
#define HF_X86_CLASS "v"
#define HF_X86_UNARY(stem, x) HF_X86_RETURN("v" stem, "%1, %0", "v"(x))
#define HF_X86_BINARY(stem, a, b) HF_X86_RETURN("v" stem, "%2, %1, %0", "v"(a), "v"(b))
#elif defined(__SSE2__)
#define HF_X86_CLASS "x"  // SSE's encodings reach only the first 16 registers
#define HF_X86_UNARY(stem, x) HF_X86_RETURN(stem, "%1, %0", "x"(x))
#define HF_X86_BINARY(stem, a, b) HF_X86_RETURN(stem, "%2, %0", "0"(a), "x"(b))
#else
#define HF_X86_UNARY(stem, x)
#define HF_X86_BINARY(stem, a, b)
#endif

#if HF_PACK > 1
#define HF_EACH(x) x[i]
#else
#define HF_EACH(x) x
#endif

template <class T>
HF_FN T abs(T x) {
    return bit_cast<T>(bits_of(x) & ~Traits<T>::sign);
}

template <class T>
HF_FN T larger(T a, T b) {
    HF_X86_BINARY("max", a, b)
    return a > b ? a : b;
}

template <class T>
HF_FN T smaller(T a, T b) {
    HF_X86_BINARY("min", a, b)
    return a < b ? a : b;
}

template <class T>
HF_FN T nearest(T x) {
#ifdef __AVX__
    HF_X86_RETURN(HF_X86_ROUND, "$8, %1, %0", "v"(x))
#endif
    const T all_whole = as<T>(1ULL << Traits<T>::fraction_bits);
    const T whole = bit_cast<T>(bits_of(abs(x) + all_whole - all_whole) | (bits_of(x) & Traits<T>::sign));
    return abs(x) < all_whole ? whole : x;
}

template <class T>
HF_FN T floor(T x) {
#ifdef __AVX__
    HF_X86_RETURN(HF_X86_ROUND, "$9, %1, %0", "v"(x))
#endif
    const T whole = nearest(x);
    return whole > x ? whole - 1 : whole;
}

template <class T>
HF_FN T sqrt(T x) {
    HF_X86_UNARY("sqrt", x)
    for (int i = 0; i < HF_PACK; ++i) {
        HF_EACH(x) = is_single<T> ? __builtin_sqrtf(HF_EACH(x)) : __builtin_sqrt(HF_EACH(x));
    }
    return x;
}

template <class T>
HF_FN T multiply_add(T a, T b, T c) {
#if defined(__FMA__) && __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#elif defined(__FMA__)
    // Builtins, so that the compiler picks the operand to overwrite and absorbs negations.
    if constexpr (is_x86_register<T> && is_single<T>) {
        if constexpr (sizeof(T) == 16) return __builtin_ia32_vfmaddps(a, b, c);
        if constexpr (sizeof(T) == 32) return __builtin_ia32_vfmaddps256(a, b, c);
        if constexpr (sizeof(T) == 64) return __builtin_ia32_vfmaddps512_mask(a, b, c, 0xFFFF, 4);
    } else if constexpr (is_x86_register<T>) {
        if constexpr (sizeof(T) == 16) return __builtin_ia32_vfmaddpd(a, b, c);
        if constexpr (sizeof(T) == 32) return __builtin_ia32_vfmaddpd256(a, b, c);
        if constexpr (sizeof(T) == 64) return __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xFF, 4);
    }
#elif defined(__SSE2__)
    // With no such instruction, double holds the product exactly, and its second rounding is all but
    // harmless.
    if constexpr (is_single<T>) return convert<F32>(convert<F64>(a) * convert<F64>(b) + convert<F64>(c));
#endif
    for (int i = 0; i < HF_PACK; ++i) {
        HF_EACH(a) = is_single<T> ? __builtin_fmaf(HF_EACH(a), HF_EACH(b), HF_EACH(c))
                                  : __builtin_fma(HF_EACH(a), HF_EACH(b), HF_EACH(c));
    }
    return a;
}

#endif

/// a * b + c with one rounding. b and c may be plain numbers.
template <class T, class B, class C>
HF_FN T fma(T a, B b, C c) {
    return multiply_add(a, as<T>(b), as<T>(c));
}

/// Horner's rule, from the highest power down.
template <class T, class Highest, class... Rest>
HF_FN T polynomial(T x, Highest highest, Rest... rest) {
    T sum = as<T>(highest);
    ((sum = multiply_add(sum, x, as<T>(rest))), ...);
    return sum;
}

// NVIDIA's code spends two instructions on each use of a double that stands in the text, and none on one in a
// table.
#ifdef HF_NVIDIA
#define HF_TABLE static __constant__ double
#else
#define HF_TABLE constexpr double
#endif

template <class T, int Count>
HF_FN T polynomial(T x, const double (&table)[Count]) {
    T sum = as<T>(table[0]);
    HF_UNROLL
    for (int i = 1; i < Count; ++i) sum = multiply_add(sum, x, as<T>(table[i]));
    return sum;
}

/// `magnitude`, which is not negative, with the sign of x.
template <class T>
HF_FN T with_sign(T magnitude, T x) {
    return bit_cast<T>(bits_of(magnitude) | (bits_of(x) & Traits<T>::sign));
}

/// The number whose exponent field is the low bits of x.
template <class T>
HF_FN T as_exponent(T x) {
    return bit_cast<T>(bits_of(x) << Traits<T>::fraction_bits);
}

}  // namespace hf::math
