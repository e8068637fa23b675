// AMD's conversions of bfloat16 and fp8. All round to nearest even and keep subnormals and NaN.
#pragma once

#include "primitives.hpp"

namespace hf::math {

#ifdef HF_AMD_BFLOAT16
HF_FN U32 to_bfloat16s(F32 low, F32 high) {
    typedef __bf16 Codes __attribute__((ext_vector_type(2)));
    return bit_cast<U32>(__builtin_convertvector(opaque(pair(low, high)), Codes));
}
#endif

#ifdef HF_AMD_FP8
template <u32 fraction_bits>
HF_FN F32 from_fp8(U32 bits) {
    return fraction_bits == 3 ? __builtin_amdgcn_cvt_f32_fp8(bits, 0) : __builtin_amdgcn_cvt_f32_bf8(bits, 0);
}

/// The conversion would make NaN or infinity of a value that is too large.
HF_FN F32 saturated(F32 x, F32 largest) {
#ifdef HF_AMD_NAN_MAXIMUM
    return __builtin_elementwise_minimum(__builtin_elementwise_maximum(x, -largest), largest);
#else
    return x == x ? __builtin_amdgcn_fmed3f(x, largest, -largest) : x;
#endif
}

template <u32 fraction_bits>
HF_FN U32 to_fp8s(F32 low, F32 high, F32 largest) {
    low = saturated(low, largest);
    high = saturated(high, largest);
    return fraction_bits == 3 ? __builtin_amdgcn_cvt_pk_fp8_f32(low, high, 0, false)
                              : __builtin_amdgcn_cvt_pk_bf8_f32(low, high, 0, false);
}
#endif

}  // namespace hf::math
