// The codec of bfloat16, the upper half of a float.
#pragma once

#include "narrow_float.hpp"

namespace hf {

struct BFloat16 {
    using Storage = u16;
    using Value = F32;

#if (defined(HF_NVIDIA) && __CUDA_ARCH__ >= 800) || defined(HF_AMD_BFLOAT16)
    static HF_FN U32 encode_pair(F32 low, F32 high) {
#ifdef HF_AMD
        return math::to_bfloat16s(low, high);
#else
        U32 word;
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
        return word;
#endif
    }
    static HF_FN U32 encode(F32 x) { return encode_pair(x, 0); }
    static HF_FN F32 round(F32 x) { return bit_cast<F32>(encode_pair(0, x)); }
#else
    /// The code of x in the upper half, and noise in the lower.
    static HF_FN U32 upper_code(F32 x) {
        const U32 bits = math::bits_of(x);
        return math::keeping_nan(x, bits + 0x7FFF + (bits >> 16 & 1));
    }
    static HF_FN U32 encode(F32 x) { return upper_code(x) >> 16; }
    static HF_FN F32 round(F32 x) { return bit_cast<F32>(upper_code(x) & 0xFFFF0000); }
#if defined(HF_AMD)
    static HF_FN U32 encode_pair(F32 low, F32 high) {
        return __builtin_amdgcn_perm(upper_code(high), upper_code(low), 0x07060302);
    }
#elif HF_PACK == 1
    static HF_FN U32 encode_pair(F32 low, F32 high) { return encode(low) | (upper_code(high) & 0xFFFF0000); }
#endif
#endif

    static HF_FN F32 decode(U32 bits) { return bit_cast<F32>(bits << 16); }
#if HF_PACK == 1
    static HF_FN F32 decode_low(U32 word) { return decode(word); }
    static HF_FN F32 decode_high(U32 word) { return bit_cast<F32>(word & 0xFFFF0000); }
#endif

    template <class X>
    static HF_FN F32 from(X x) {
        return round(math::round_to_odd(x));
    }
};

#if defined(HF_HOST) && defined(__AVX2__) && HF_PACK == 8
// These shuffle bytes within each half of a register, which takes fewer steps than widening and narrowing.
HF_FN F32 load_values(BFloat16, const u16* pointer) {
    constexpr U32 spread = {0x01008080, 0x03028080, 0x05048080, 0x07068080,
                            0x09088080, 0x0B0A8080, 0x0D0C8080, 0x0F0E8080};
    F32 x;
    asm("vbroadcasti128 %1, %0\n\tvpshufb %2, %0, %0"
        : "=&x"(x)
        : "m"(*reinterpret_cast<const u16(*)[8]>(pointer)), "xm"(spread));
    return x;
}

HF_FN void store_values(BFloat16, u16* pointer, F32 first, F32 second) {
    using Words = u16 __attribute__((vector_size(32)));
    constexpr U32 part = {0x05040100, 0x0D0C0908, 0x07060302, 0x0F0E0B0A,
                          0x05040100, 0x0D0C0908, 0x07060302, 0x0F0E0B0A};
    U32 a = math::keeping_nan(first, math::bits_of(first));
    U32 b = math::keeping_nan(second, math::bits_of(second));
    Words low, high;
    asm("vpshufb %1, %0, %0" : "+x"(a) : "xm"(part));
    asm("vpshufb %1, %0, %0" : "+x"(b) : "xm"(part));
    asm("vpunpcklqdq %2, %1, %0" : "=x"(low) : "x"(a), "x"(b));
    asm("vpunpckhqdq %2, %1, %0" : "=x"(high) : "x"(a), "x"(b));
    // The average's top bit is the carry of low + 0x7FFF + the last bit of high. A NaN saturates.
    asm("vpavgw %1, %0, %0" : "+x"(low) : "x"((high & 1) | 0x7FFE));
    asm("vpaddusw %1, %0, %0\n\tvpermq $0xD8, %0, %0" : "+x"(high) : "x"(low >> 15));
    __builtin_memcpy(pointer, &high, sizeof high);
}
#elif defined(HF_HOST) && defined(__AVX2__) && defined(__AVX512BF16__) && HF_PACK == 16
HF_FN void store_values(BFloat16, u16* pointer, F32 first, F32 second) {
    // The instruction flushes subnormals and has its own NaNs, so those take the long way.
    bool is_unusual;
    u16 in_first, in_second;
    asm("vfpclassps $0xA1, %3, %1\n\tvfpclassps $0xA1, %4, %2\n\tkortestw %1, %2"
        : "=@ccnz"(is_unusual), "=k"(in_first), "=k"(in_second)
        : "v"(first), "v"(second));
    U32 codes;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(codes) : "v"(first), "v"(second));
    if (__builtin_expect(is_unusual, 0)) {
        constexpr U32 odd = {0x30001,  0x70005,  0xB0009,  0xF000D,  0x130011, 0x170015, 0x1B0019, 0x1F001D,
                             0x230021, 0x270025, 0x2B0029, 0x2F002D, 0x330031, 0x370035, 0x3B0039, 0x3F003D};
        codes = BFloat16::upper_code(first);
        asm("vpermt2w %2, %1, %0" : "+v"(codes) : "v"(odd), "v"(BFloat16::upper_code(second)));
    }
    __builtin_memcpy(pointer, &codes, sizeof codes);
}
#endif

}  // namespace hf
