// The codec of IEEE half precision.
#pragma once

#include "narrow_float.hpp"

namespace hf {

struct Half {
    using Storage = u16;
    using Value = F32;

#if defined(HF_NVIDIA)
    static HF_FN F32 decode(U32 bits) {
        F32 x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(static_cast<u16>(bits)));
        return x;
    }
    static HF_FN U32 encode(F32 x) {
        u16 bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
        return bits;
    }
#elif defined(HF_AMD)
    static HF_FN F32 decode(U32 bits) { return bit_cast<_Float16>(static_cast<u16>(bits)); }
    static HF_FN U32 encode(F32 x) { return bit_cast<u16>(static_cast<_Float16>(math::opaque(x))); }
#elif defined(__F16C__) && HF_PACK >= 4 && HF_PACK * 4 <= HF_X86_BYTES
    // The instructions hold the halves side by side, in a register of at least 16 bytes.
    using Packed = u16 __attribute__((vector_size(HF_PACK == 16 ? 32 : 16)));
    static HF_FN F32 decode(U32 bits) {
        Packed packed;
#if defined(__AVX512VL__)
        asm("vpmovdw %1, %0" : "=v"(packed) : "v"(bits));
#elif HF_PACK == 8
        asm("vextractf128 $1, %1, %0\n\tvpackusdw %0, %x1, %0" : "=&x"(packed) : "x"(bits));
#else
        asm("vpackusdw %1, %1, %0" : "=x"(packed) : "x"(bits));
#endif
        F32 x;
        asm("vcvtph2ps %1, %0" : "=v"(x) : "v"(packed));
        return x;
    }
    static HF_FN U32 encode(F32 x) {
        Packed packed;
        asm("vcvtps2ph $0, %1, %0" : "=v"(packed) : "v"(x));
#if HF_PACK == 8 && !defined(__AVX2__)
        return math::convert<U32>(packed);
#else
        U32 bits;
        asm("vpmovzxwd %1, %0" : "=v"(bits) : "v"(packed));
        return bits;
#endif
    }
#else
    static HF_FN F32 decode(U32 bits) {
        const F32 finite = math::Magnitudes<10, 15>::decode(bits & 0x7FFF);
        const U32 magnitude = finite >= 65536.0F ? math::bits_of(finite) | 0x7F800000 : math::bits_of(finite);
        return bit_cast<F32>(magnitude | (bits & 0x8000) << 16);
    }
    static HF_FN U32 encode(F32 x) {
        const U32 code = math::Magnitudes<10, 15>::encode(math::smaller(math::abs(x), splat(65536.0F)));
        return (x == x ? code : splat(0x7E00U)) | (math::bits_of(x) >> 16 & 0x8000);
    }
#endif

#if HF_PACK == 1
    static HF_FN F32 decode_low(U32 word) { return decode(word & 0xFFFF); }
    static HF_FN F32 decode_high(U32 word) { return decode(word >> 16); }
    static HF_FN U32 encode_pair(F32 low, F32 high) {
#if defined(HF_NVIDIA) && __CUDA_ARCH__ >= 800
        U32 word;
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
        return word;
#else
        return encode(low) | encode(high) << 16;
#endif
    }
#endif

    template <class X>
    static HF_FN F32 from(X x) {
        // An int32 that float would round is beyond half's range.
        if constexpr (math::same<X, I32>) return from(math::convert<F32>(x));
        return decode(encode(math::round_to_odd(x)));
    }
};

#if defined(HF_HOST) && defined(__F16C__) && HF_PACK >= 4 && HF_PACK * 4 <= HF_X86_BYTES
HF_FN F32 load_values(Half, const u16* pointer) {
    F32 x;
    asm("vcvtph2ps %1, %0" : "=v"(x) : "m"(*reinterpret_cast<const u16(*)[HF_PACK]>(pointer)));
    return x;
}

HF_FN void store_values(Half, u16* pointer, F32 x) {
    asm("vcvtps2ph $0, %1, %0" : "=m"(*reinterpret_cast<u16(*)[HF_PACK]>(pointer)) : "v"(x));
}
#endif

}  // namespace hf
