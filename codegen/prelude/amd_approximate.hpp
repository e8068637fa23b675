// AMD's estimates, each one instruction that takes the issue slots of two to four.
#pragma once

#include "primitives.hpp"

#ifdef HF_AMD
namespace hf::math {

HF_FN F32 bare_exp2(F32 x) {
#if __has_builtin(__builtin_amdgcn_exp2f)
    return __builtin_amdgcn_exp2f(x);
#else
    return __builtin_exp2f(x);  // the bare instruction, in the compilers that lack its builtin
#endif
}

HF_FN F32 exp2(F32 x) { return bare_exp2(opaque(x)); }
HF_FN F32 inverse(F32 x) { return __builtin_amdgcn_rcpf(opaque(x)); }
HF_FN F32 inverse_sqrt(F32 x) {
    const bool subnormal = x < 0x1p-126F;  // which the instruction reads as zero
    return __builtin_amdgcn_rsqf(opaque(subnormal ? x * 0x1p24F : x)) * (subnormal ? 0x1p12F : 1.0F);
}

/// 2 to the power -abs(x). The instruction applies both signs as it reads x.
HF_FN F32 decay(F32 x) { return bare_exp2(-abs(opaque(x))); }

/// x, but no further from zero than `bound`. A NaN stays only if both are NaN.
HF_FN F32 within(F32 x, F32 bound) { return __builtin_amdgcn_fmed3f(x, bound, -bound); }

HF_FN Pair exp2(Pair a) {
    a = opaque(a);
    return {bare_exp2(a.x), bare_exp2(a.y)};
}
HF_FN Pair inverse(Pair a) {
    a = opaque(a);
    return {__builtin_amdgcn_rcpf(a.x), __builtin_amdgcn_rcpf(a.y)};
}
HF_FN Pair decay(Pair a) {
    a = opaque(a);
    return {bare_exp2(-abs(a.x)), bare_exp2(-abs(a.y))};
}
HF_FN Pair within(Pair a, Pair bound) { return {within(a.x, bound.x), within(a.y, bound.y)}; }

/// tanh with one estimate and no comparison. `series` is right up to 0.6, a polynomial in exp(-2 abs(x)) from
/// there on, and each is too large where the other is right.
template <class T>
HF_FN T tanh_from(T series, T x) {
    const T e = decay(x * as<T>(2.8853900817779268));
    return within(series, polynomial(e, 0.78841275, -1.60141253, 1.92863202, -1.99326754, 1.99970233,
                                     -1.99999559, 1.0));
}

}  // namespace hf::math
#endif
