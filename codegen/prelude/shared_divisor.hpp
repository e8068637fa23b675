// Correctly rounded division of many values by one. With the divisor's correctly rounded reciprocal, a
// product and one correction by its exact remainder give the quotient, as long as nothing underflows.
#pragma once

#include "primitives.hpp"

namespace hf {

#if HF_PACK > 1 || (defined(HF_HOST) && defined(__SSE2__) && !defined(__FMA__))

// A CPU divides a pack about as fast as it could check one, and the method needs a true multiply-add.
struct Divisor {
    F32 value;
};

HF_FN Divisor prepare_divisor(F32 b) { return {b}; }

template <int N>
HF_FN void divide_all(F32 (&values)[N], const Divisor& divisor) {
    HF_UNROLL
    for (int i = 0; i < N; ++i) values[i] /= divisor.value;
}

#else

struct Divisor {
    F32 value;
    F32 reciprocal;
    F64 wide_reciprocal;
    // The numerators for which float will do. A key is twice a numerator's bits, less `zero_wraps`.
    u32 least_key;
    F32 greatest;
    u32 zero_wraps;  // 1 gives zeros the greatest key; a negative divisor would get their signs wrong
};

HF_FN Divisor prepare_divisor(F32 b) {
    const F32 size = math::abs(b);
    const bool ordinary = size >= 0x1p-125F && size <= 0x1p125F;
    const F32 least = math::larger(size * 0x1p-124F, 0x1p-100F);
    const F32 greatest = ordinary ? math::smaller(size, 2.0F) * 0x1p126F : -1.0F;
    return {b, 1 / b, 1 / static_cast<F64>(b), 2 * math::bits_of(least), greatest, b > 0};
}

template <class T>
HF_FN T quotient_of(T value, const Divisor& divisor) {
    const T quotient = value * divisor.reciprocal;
    const T excess = math::fma(quotient, divisor.value, -value);
    return math::fma(excess, -divisor.reciprocal, quotient);  // gcc folds -excess, losing a -0
}

template <int N>
HF_FN void divide_all(F32 (&values)[N], const Divisor& divisor) {
    u32 least_key = ~0U;
    F32 greatest = 0;
    HF_UNROLL
    for (int i = 0; i < N; ++i) {
        const u32 key = 2 * math::bits_of(values[i]) - divisor.zero_wraps;
        least_key = key < least_key ? key : least_key;
        greatest = math::larger(math::abs(values[i]), greatest);
    }
    if (least_key >= divisor.least_key && greatest <= divisor.greatest) {
#if defined(HF_AMD) && defined(HF_TARGET_PACKED_FLOAT)
        HF_UNROLL
        for (int i = 0; i + 1 < N; i += 2) {
            const math::Pair quotients = quotient_of(math::pair(values[i], values[i + 1]), divisor);
            values[i] = quotients.x;
            values[i + 1] = quotients.y;
        }
        if (N % 2 != 0) values[N - 1] = quotient_of(values[N - 1], divisor);
#else
        HF_UNROLL
        for (int i = 0; i < N; ++i) values[i] = quotient_of(values[i], divisor);
#endif
    } else {
#ifdef HF_AMD
        // The hardware scales a quotient that would underflow, and a Radeon is slow in double.
        HF_UNUSUAL_VALUES;
        HF_UNROLL
        for (int i = 0; i < N; ++i) values[i] /= divisor.value;
#else
        // In double nothing underflows. The first quotient is already right if it is zero, infinite or NaN.
        HF_UNROLL
        for (int i = 0; i < N; ++i) {
            const F64 value = values[i];
            const F64 quotient = value * divisor.wide_reciprocal;
            const F64 excess = math::fma(quotient, divisor.value, -value);
            const F64 corrected = math::fma(-excess, divisor.wide_reciprocal, quotient);
            values[i] = static_cast<F32>(math::abs(excess) > 0 ? corrected : quotient);
        }
#endif
    }
}

#endif

}  // namespace hf
