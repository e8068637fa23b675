// PHILOX: the generator Philox2x32-10 of Salmon, Moraes, Dror and Shaw. A round is one wide product and one
// three-way exclusive or, and the keys are the same for all elements.
#pragma once

#include "primitives.hpp"

namespace hf::math {

/// The whole product of the low halves.
template <class T>
HF_FN T wide_product(T a, u32 b) {
#if defined(HF_HOST) && defined(__AVX2__)
    if constexpr (is_x86_register<T>) {  // GCC would multiply all 64 bits
        asm("vpmuludq %2, %1, %0" : "=v"(a) : "v"(a), "v"(as<T>(b)));
        return a;
    }
#endif
    return (a & 0xFFFFFFFF) * b;
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T philox(T counter, T key) {
    // The high halves of these hold leftovers, which nothing reads.
    U64 first = math::convert<U64>(math::bits_of(counter));
    U64 second = first >> 32;
    U64 round_key = math::convert<U64>(math::bits_of(key));
    HF_UNROLL
    for (int i = 0; i < 10; ++i) {
        const U64 product = math::wide_product(first, 0xD256D193);
        first = product >> 32 ^ round_key ^ second;
        second = product;
        round_key += 0x9E3779B9;
    }
    return math::convert<T>((first & 0xFFFFFFFF) | second << 32);
}

}  // namespace hf::op
