// The types that every kernel uses. Before this text the emitter defines HF_PACK, the elements in one value
// (a SIMD register's worth on a CPU, 1 on a GPU), and for a GPU schedule HF_WAVE, the lanes in a wave.
#pragma once

#if defined(__CUDACC_RTC__) || defined(__CUDA_ARCH__)
#define HF_NVIDIA 1
#define HF_FN __device__ __forceinline__
#elif defined(__HIP__)
#define HF_AMD 1
#define HF_FN __attribute__((device, always_inline)) inline
#else
#define HF_HOST 1  // the CPU back end, or GPU text in a simulator
#define HF_FN __attribute__((always_inline)) inline
#endif

#if defined(HF_HOST) && !defined(__clang__)
#define HF_UNROLL _Pragma("GCC unroll 64")
#else
#define HF_UNROLL _Pragma("unroll")
#endif
#ifdef HF_HOST
#define HF_LOOP
#else
#define HF_LOOP _Pragma("unroll 1")  // the schedule has unrolled all that it wants
#endif

#define HF_UNUSUAL_VALUES  // starts a path that ordinary values do not take

namespace hf {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

#if HF_PACK > 1
template <class T>
struct PackOf {
    typedef T Type __attribute__((vector_size(sizeof(T) * HF_PACK)));
};
template <class T>
using Pack = typename PackOf<T>::Type;
#else
template <class T>
using Pack = T;
#endif

using F32 = Pack<float>;
using F64 = Pack<double>;
using I32 = Pack<i32>;
using I64 = Pack<i64>;
using U32 = Pack<u32>;
using U64 = Pack<u64>;

/// A pack with every element equal to x.
template <class T>
HF_FN Pack<T> splat(T x) {
#if HF_PACK > 1
    return x - Pack<T>{};  // subtracting zero keeps a negative zero
#else
    return x;
#endif
}

template <class To, class From>
HF_FN To bit_cast(From from) {
#ifdef HF_NVIDIA
    union {
        From from;
        To to;
    } both = {from};
    return both.to;
#else
    return __builtin_bit_cast(To, from);
#endif
}

}  // namespace hf
