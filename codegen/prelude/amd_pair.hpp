// Two floats as one value, for the GPUs that add or multiply both in one instruction. A formula gives each of
// them the bits that it would give it alone.
#pragma once

#include "registers.hpp"

#if HF_PACK == 1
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

// A vector has no namespace to be searched later, so these come before every formula.
HF_FN Pair abs(Pair a) { return {__builtin_fabsf(a.x), __builtin_fabsf(a.y)}; }
HF_FN Pair larger(Pair a, Pair b) { return {__builtin_fmaxf(a.x, b.x), __builtin_fmaxf(a.y, b.y)}; }
HF_FN Pair smaller(Pair a, Pair b) { return {__builtin_fminf(a.x, b.x), __builtin_fminf(a.y, b.y)}; }
HF_FN Pair multiply_add(Pair a, Pair b, Pair c) {
#if __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#else
    return {__builtin_fmaf(a.x, b.x, c.x), __builtin_fmaf(a.y, b.y, c.y)};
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
#endif
