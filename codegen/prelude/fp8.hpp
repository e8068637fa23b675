// The codecs of the 8-bit floating types. OCP's have a signed zero and NaNs at the top; FNUZ's have one zero,
// and their NaN where the negative zero would be.
#pragma once

#include "half.hpp"

#if defined(HF_NVIDIA) && __CUDA_ARCH__ >= 890
#define HF_CONVERTS_OCP_FP8 1
#endif

namespace hf {

template <u32 fraction_bits, u32 bias, u32 largest_code, bool is_fnuz>
struct Fp8 {
    using Storage = u8;
    using Value = F32;
    using Magnitudes = math::Magnitudes<fraction_bits, bias>;
    static constexpr u32 largest = (largest_code << Magnitudes::shift) + ((127 - bias) << 23);

    static HF_FN F32 decode(U32 bits) {
        if constexpr (bias == 15) return Half::decode(bits << 8);  // OCP's E5M2 is the upper byte of a half
#ifdef HF_CONVERTS_OCP_FP8
        if constexpr (!is_fnuz) {
            U32 halves;
            asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(static_cast<u16>(bits)));
            return Half::decode_low(halves);
        }
#elif defined(HF_AMD_FP8)
        if constexpr (is_fnuz == HF_TARGET_FP8_IS_FNUZ) return math::from_fp8<fraction_bits>(bits);
#endif
        const U32 number = math::bits_of(Magnitudes::decode(bits & 0x7F)) | (bits & 0x80) << 24;
        return bit_cast<F32>((is_fnuz ? bits == 0x80 : (bits & 0x7F) == 0x7F) ? splat(~0U) : number);
    }

    static HF_FN U32 encode(F32 x) {
#ifdef HF_CONVERTS_OCP_FP8
        if constexpr (!is_fnuz) return encode_pair(x, 0);
#elif defined(HF_AMD_FP8)
        if constexpr (is_fnuz == HF_TARGET_FP8_IS_FNUZ) return encode_pair(x, 0);
#endif
        const U32 code = Magnitudes::encode(math::smaller(math::abs(x), bit_cast<F32>(splat(largest))));
        U32 number = code | (math::bits_of(x) >> 24 & 0x80);
        if constexpr (is_fnuz) number = code == 0 ? code : number;
        return x == x ? number : splat(is_fnuz ? 0x80U : 0x7FU);
    }

#if HF_PACK == 1
    static HF_FN U32 encode_pair(F32 low, F32 high) {
#ifdef HF_CONVERTS_OCP_FP8
        if constexpr (!is_fnuz) {
            u16 pair;
            if constexpr (fraction_bits == 3) {
                asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
            } else {
                asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
            }
            return pair;
        }
#elif defined(HF_AMD_FP8)
        if constexpr (is_fnuz == HF_TARGET_FP8_IS_FNUZ)
            return math::to_fp8s<fraction_bits>(low, high, bit_cast<F32>(largest));
#endif
        return encode(low) | encode(high) << 8;
    }
#endif

    template <class X>
    static HF_FN F32 from(X x) {
        return decode(encode(math::round_to_odd(x)));
    }
};

using E4M3 = Fp8<3, 7, 0x7E, false>;
using E5M2 = Fp8<2, 15, 0x7B, false>;
using E4M3Fnuz = Fp8<3, 8, 0x7F, true>;
using E5M2Fnuz = Fp8<2, 16, 0x7F, true>;

}  // namespace hf
