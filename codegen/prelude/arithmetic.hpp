// The exact and the correctly rounded modes. Integers wrap, by way of their unsigned bits.
#pragma once

#include "primitives.hpp"

namespace hf::op {

#define HF_WRAPPING(name, sign)                                         \
    template <class T>                                                  \
    HF_FN T name(T a, T b) {                                            \
        if constexpr (math::is_floating<T>) {                           \
            return a sign b;                                            \
        } else {                                                        \
            return bit_cast<T>(math::bits_of(a) sign math::bits_of(b)); \
        }                                                               \
    }
HF_WRAPPING(add, +)
HF_WRAPPING(sub, -)
HF_WRAPPING(mul, *)

template <class T>
HF_FN T neg(T x) {
    if constexpr (math::is_floating<T>) {
        return -x;
    } else {
        return sub(T{}, x);
    }
}

#ifdef HF_NVIDIA
// Left in view, the negation of a truth value becomes a choice of -1 or -0, and ptxas drops that zero's sign.
HF_FN F32 neg(F32 x) {
    asm("neg.f32 %0, %0;" : "+f"(x));
    return x;
}
HF_FN F64 neg(F64 x) {
    asm("neg.f64 %0, %0;" : "+d"(x));
    return x;
}
#endif

template <class T>
HF_FN T abs(T x) {
    if constexpr (math::is_floating<T>) {
        return math::abs(x);
    } else {
        return math::disguised(x) < 0 ? neg(x) : x;
    }
}

template <class T>
HF_FN T add_square(T a, T b) {
    return add(a, mul(b, b));
}

template <class T>
HF_FN T div(T a, T b) {
    if constexpr (math::is_floating<T>) {
        return a / b;
    } else {
        const auto would_trap = (b == 0) | (b == math::as<T>(math::is_unsigned<T> ? 0 : -1));
        const T safe = would_trap ? math::as<T>(1) : b;
        // No CPU divides a pack of integers, and double is exact.
        if constexpr (HF_PACK > 1 && sizeof(T) == sizeof(I32)) {
            return would_trap ? mul(a, b)
                              : math::convert<T>(math::convert<F64>(a) / math::convert<F64>(safe));
        }
        return would_trap ? mul(a, b) : a / safe;
    }
}

template <class T>
HF_FN T reciprocal(T x) {
    return 1 / x;
}

template <class T>
HF_FN T sqrt(T x) {
    return math::sqrt(x);
}

template <class T>
HF_FN T floor(T x) {
    if constexpr (math::is_floating<T>) {
        return math::floor(x);
    } else {
        return x;
    }
}

template <class T>
HF_FN T round(T x) {
    if constexpr (math::is_floating<T>) {
        return math::nearest(x);
    } else {
        return x;
    }
}

template <class T>
HF_FN T ceil(T x) {
    return neg(floor(neg(x)));
}

template <class T>
HF_FN T max(T a, T b) {
    if constexpr (!math::is_floating<T>) {
        a = math::disguised(a);
        b = math::disguised(b);
        return a > b ? a : b;
    } else {
#ifdef HF_HOST
        return bit_cast<T>(math::keeping_nan(a, math::bits_of(math::larger(a, b))));
#else
        return ((a > b) | (a != a)) ? a : b;
#endif
    }
}

template <class T>
HF_FN T min(T a, T b) {
    if constexpr (!math::is_floating<T>) {
        a = math::disguised(a);
        b = math::disguised(b);
        return a < b ? a : b;
    } else {
#ifdef HF_HOST
        return bit_cast<T>(math::keeping_nan(a, math::bits_of(math::smaller(a, b))));
#else
        return ((a < b) | (a != a)) ? a : b;
#endif
    }
}

#if defined(HF_NVIDIA) && __CUDA_ARCH__ >= 800
HF_FN F32 max(F32 a, F32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
HF_FN F32 min(F32 a, F32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#elif defined(HF_AMD_NAN_MAXIMUM)
HF_FN F32 max(F32 a, F32 b) { return __builtin_elementwise_maximum(a, b); }
HF_FN F32 min(F32 a, F32 b) { return __builtin_elementwise_minimum(a, b); }
#endif

template <class T>
HF_FN T relu_fwd(T x) {
    return max(T{}, x);
}

template <class T>
HF_FN T relu_fwd(T x, T lower, T upper, T slope) {
    const T sloped = lower + slope * (x - lower);
    return x <= lower ? (slope == 0 ? lower : sloped) : x >= upper ? upper : x;
}

template <class T>
HF_FN T relu_bwd(T dy, T x) {
    return dy * (x <= 0 ? T{} : math::as<T>(1));
}

template <class T>
HF_FN T relu_bwd(T dy, T x, T lower, T upper, T slope) {
    return dy * (x <= lower ? slope : x > upper ? T{} : math::as<T>(1));
}

}  // namespace hf::op
