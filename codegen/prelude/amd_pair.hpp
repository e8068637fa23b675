// Two floats as one value, for the GPUs that add or multiply both in one instruction. A formula gives each of
// them the bits that it would give it alone.
#pragma once

#include "primitives.hpp"

namespace hf::math {

#ifdef HF_AMD

typedef float Pair __attribute__((ext_vector_type(2)));
typedef u32 PairBits __attribute__((ext_vector_type(2)));

template <>
constexpr bool is_single<Pair> = true;
template <>
constexpr bool is_floating<Pair> = true;
template <>
struct Traits<Pair> : Traits<F32> {
    using Bits = PairBits;
};

HF_FN Pair abs(Pair a) { return {abs(a.x), abs(a.y)}; }
HF_FN Pair larger(Pair a, Pair b) { return {larger(a.x, b.x), larger(a.y, b.y)}; }
HF_FN Pair smaller(Pair a, Pair b) { return {smaller(a.x, b.x), smaller(a.y, b.y)}; }
HF_FN Pair multiply_add(Pair a, Pair b, Pair c) {
#if __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#else
    return {multiply_add(a.x, b.x, c.x), multiply_add(a.y, b.y, c.y)};
#endif
}

#define HF_IN_PAIRS(formula, ...) formula(__VA_ARGS__)

#else

// A simulator takes one at a time.
struct Pair {
    float x, y;
};

#define HF_IN_PAIRS(formula, ...) \
    [](auto... pairs) { return hf::math::Pair{formula(pairs.x...), formula(pairs.y...)}; }(__VA_ARGS__)

#endif

HF_FN Pair pair(F32 x, F32 y) { return {x, y}; }

}  // namespace hf::math
