// A GPU lane's loads and stores. A wide access falls back to single elements if its pointer is misaligned or
// it has elements outside [0, limit), where `start` is the place of its first. With `Evicts`,
// NVIDIA's caches drop the line of a 16-byte access before any other.
#pragma once

#include "memory.hpp"

namespace hf {

HF_FN void prefetch([[maybe_unused]] const void* pointer, [[maybe_unused]] bool is_live) {
#ifdef HF_NVIDIA
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p prefetch.global.L2 [%0];}" ::"l"(pointer),
                 "r"(u32{is_live}));
#endif
}

template <class T>
HF_FN T* shared_at(u8* shared, int offset) {
    return reinterpret_cast<T*>(shared + offset);
}

template <int Count, class T>
HF_FN bool is_aligned(const T* pointer) {
#ifdef HF_AMD
    return true;  // HSA lets a wide access start anywhere
#else
    return static_cast<u32>(reinterpret_cast<u64>(pointer)) % (Count * sizeof(T)) == 0;
#endif
}

template <int Bytes>
struct Words {
    u32 word[(Bytes + 3) / 4];
};

#ifdef HF_NVIDIA
using Two = uint2;
using Four = uint4;
#define HF_WORD(vector, letter, index) vector.letter
#else
typedef u32 Two __attribute__((vector_size(8), may_alias));
typedef u32 Four __attribute__((vector_size(16), may_alias));
#define HF_WORD(vector, letter, index) vector[index]
#endif

template <int Bytes>
HF_FN Words<Bytes> load_wide(const void* pointer) {
    if constexpr (Bytes == 16) {
        const Four v = *static_cast<const Four*>(pointer);
        return {{HF_WORD(v, x, 0), HF_WORD(v, y, 1), HF_WORD(v, z, 2), HF_WORD(v, w, 3)}};
    } else if constexpr (Bytes == 8) {
        const Two v = *static_cast<const Two*>(pointer);
        return {{HF_WORD(v, x, 0), HF_WORD(v, y, 1)}};
    } else if constexpr (Bytes == 4) {
        return {{*static_cast<const u32*>(pointer)}};
    } else {
        return {{*static_cast<const u16*>(pointer)}};
    }
}

template <int Bytes>
HF_FN void store_wide(void* pointer, Words<Bytes> bits) {
    if constexpr (Bytes == 16) {
        *static_cast<Four*>(pointer) = Four{bits.word[0], bits.word[1], bits.word[2], bits.word[3]};
    } else if constexpr (Bytes == 8) {
        *static_cast<Two*>(pointer) = Two{bits.word[0], bits.word[1]};
    } else if constexpr (Bytes == 4) {
        *static_cast<u32*>(pointer) = bits.word[0];
    } else {
        *static_cast<u16*>(pointer) = static_cast<u16>(bits.word[0]);
    }
}

// On AMD these are copies, which tell the compiler that a pointer has only its element's alignment.
template <int Bytes, bool Evicts = false, class T>
HF_FN Words<Bytes> load_elements(const T* pointer) {
#ifdef HF_NVIDIA
    if constexpr (Evicts && Bytes == 16) {
        Words<16> bits;
        asm volatile("ld.global.cs.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(bits.word[0]), "=r"(bits.word[1]), "=r"(bits.word[2]), "=r"(bits.word[3])
                     : "l"(pointer)
                     : "memory");
        return bits;
    }
#endif
#ifdef HF_AMD
    Four copy;
    __builtin_memcpy(&copy, pointer, Bytes);
    return load_wide<Bytes>(&copy);
#else
    return load_wide<Bytes>(pointer);
#endif
}

template <int Bytes, class T>
HF_FN void store_elements(T* pointer, Words<Bytes> bits) {
#ifdef HF_AMD
    Four copy;
    store_wide(&copy, bits);
    __builtin_memcpy(pointer, &copy, Bytes);
#else
    store_wide(pointer, bits);
#endif
}

/// The 32 bits of two words that start at a bit of the lower, counted modulo 32.
HF_FN u32 funnel(u32 low, u32 high, u32 shift) {
#ifdef HF_NVIDIA
    asm("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(shift));
    return low;
#else
    return static_cast<u32>((static_cast<u64>(high) << 32 | low) >> shift % 32);
#endif
}

/// Drops the first element and appends another.
template <class T, int Bytes>
HF_FN void shift_in(Words<Bytes>& bits, typename Widened<T>::Type last) {
    constexpr int words = (Bytes + 3) / 4;
    constexpr int shift = 8 * sizeof(T);
    if constexpr (sizeof(T) == 8) {
        shift_in<u32>(bits, static_cast<u32>(last));
        shift_in<u32>(bits, static_cast<u32>(last >> 32));
    } else if constexpr (Bytes == 2) {
        bits.word[0] = bits.word[0] >> 8 | last << 8;
    } else {
        HF_UNROLL
        for (int i = 0; i < words; ++i) {
            const u32 next = i + 1 < words ? bits.word[(i + 1) % words] : last;
            bits.word[i] = static_cast<u32>((static_cast<u64>(next) << 32 | bits.word[i]) >> shift);
        }
    }
}

#ifdef HF_NVIDIA
// The common accesses with their fallbacks, each as one statement: branches that NVRTC can see double the
// time that a kernel takes to compile. An idle lane's zeros come before the load, or they would wait for it.
#define HF_ACCESS(wide, idle, one, shift, use)                                                            \
    asm volatile("{.reg .pred live, p; .reg .b32 left, last; .reg .b64 at; setp.ne.u32 live, %6, 0;" idle \
                 "setp.ne.and.u32 p, %5, 0, live; @p " wide                                               \
                 "setp.eq.and.u32 p, %5, 0, live; @!p bra END;"                                           \
                 "mov.b64 at, %4; mov.b32 left, %7; mov.b32 last, 0; NEXT: .pragma \"nounroll\";" one     \
                 "shf.r.clamp.b32 %0, %0, %1, %9; shf.r.clamp.b32 %1, %1, " shift                         \
                 "add.u64 at, at, %8; sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra NEXT; END:}"  \
                 : use(w[0]), use(w[1]), use(w[2]), use(w[3])                                             \
                 : "l"(pointer), "r"(u32{aligned}), "r"(u32{is_live}), "n"(Bytes / Step), "n"(Step),      \
                   "n"(8 * Step)                                                                          \
                 : "memory")
#define HF_SHIFT_16 "%2, %9; shf.r.clamp.b32 %2, %2, %3, %9; shf.r.clamp.b32 %3, %3, last, %9;"
#define HF_SHIFT_8 "last, %9;"
#define HF_IDLE "mov.b32 %0, 0; mov.b32 %1, 0; mov.b32 %2, 0; mov.b32 %3, 0;"
#define HF_ACCESS_16(type, hint)                                                                          \
    if constexpr (Stores) {                                                                               \
        HF_ACCESS("st.global" hint ".v4.b32 [%4], {%0, %1, %2, %3};", "", "st.global." type " [at], %0;", \
                  HF_SHIFT_16, "+r");                                                                     \
    } else {                                                                                              \
        HF_ACCESS("ld.global" hint ".v4.b32 {%0, %1, %2, %3}, [%4];", HF_IDLE,                            \
                  "ld.global." type " last, [at];", HF_SHIFT_16, "=r");                                   \
    }
#define HF_ACCESSES(type)                                                                                    \
    if constexpr (Bytes == 16 && Evicts) {                                                                   \
        HF_ACCESS_16(type, ".cs")                                                                            \
    } else if constexpr (Bytes == 16) {                                                                      \
        HF_ACCESS_16(type, "")                                                                               \
    } else if constexpr (Stores) {                                                                           \
        HF_ACCESS("st.global.v2.b32 [%4], {%0, %1};", "", "st.global." type " [at], %0;", HF_SHIFT_8, "+r"); \
    } else {                                                                                                 \
        HF_ACCESS("ld.global.v2.b32 {%0, %1}, [%4];", HF_IDLE, "ld.global." type " last, [at];", HF_SHIFT_8, \
                  "=r");                                                                                     \
    }

template <bool Stores, bool Evicts, int Bytes, int Step>
HF_FN void access(u32 (&w)[4], const void* pointer, bool aligned, bool is_live) {
    if constexpr (Step == 1) {
        HF_ACCESSES("u8")
    } else if constexpr (Step == 2) {
        HF_ACCESSES("u16")
    } else {
        HF_ACCESSES("u32")
    }
}
#endif

// The fallbacks are loops: they compile quickly, and unrolled they would be predicated, at a cost to every
// access.
template <int Count, bool Evicts = false, class T, class Index>
HF_FN Words<Count * sizeof(T)> load(const T* pointer, bool aligned, bool is_live, Index start, Index limit) {
    Words<Count * sizeof(T)> bits = {};
    const bool is_wide = aligned && start < limit && limit - start >= Count;
    if (is_live && is_wide) bits = load_elements<Count * sizeof(T), Evicts>(pointer);
    if (__builtin_expect(is_live && !is_wide, 0)) {
        HF_LOOP
        for (u32 i = 0; i < Count; ++i) shift_in<T>(bits, load_one(pointer + i, start + i < limit));
    }
    return bits;
}

template <int Count, bool Evicts = false, class T>
HF_FN Words<Count * sizeof(T)> load(const T* pointer, bool aligned, bool is_live) {
#ifdef HF_NVIDIA
    if constexpr (Count * sizeof(T) >= 8) {
        u32 w[4];
        access<false, Evicts, Count * sizeof(T), (sizeof(T) < 4 ? sizeof(T) : 4)>(w, pointer, aligned,
                                                                                  is_live);
        if constexpr (Count * sizeof(T) == 16) {
            return {{w[0], w[1], w[2], w[3]}};
        } else {
            return {{w[0], w[1]}};
        }
    } else
#endif
        return load<Count>(pointer, aligned, is_live, 0U, u32{Count});
}

template <class T, int Bytes>
HF_FN typename Widened<T>::Type element(const Words<Bytes>& bits, int i) {
    if constexpr (sizeof(T) == 8) {
        return static_cast<u64>(bits.word[2 * i + 1]) << 32 | bits.word[2 * i];
    } else {
        return bits.word[i * sizeof(T) / 4] >> (i * sizeof(T) % 4 * 8);
    }
}

template <int Count, bool Evicts = false, class T>
HF_FN void store(T* pointer, Words<Count * sizeof(T)> bits, bool aligned, bool is_live) {
#ifdef HF_NVIDIA
    if constexpr (constexpr int words = Count * sizeof(T) / 4; words >= 2) {
        u32 w[] = {bits.word[0], bits.word[1], bits.word[2 % words], bits.word[3 % words]};
        return access<true, Evicts, 4 * words, (sizeof(T) < 4 ? sizeof(T) : 4)>(w, pointer, aligned, is_live);
    }
#endif
    if (is_live && aligned) store_elements(pointer, bits);
    if (__builtin_expect(is_live && !aligned, 0)) {
        HF_LOOP
        for (u32 i = 0; i < Count; ++i) {
            pointer[i] = static_cast<T>(element<T>(bits, 0));
            shift_in<T>(bits, 0);
        }
    }
}

/// Rows can be short, so this fallback is common and worth unrolling.
template <int Count, bool Evicts = false, class T, class Index>
HF_FN void store(T* pointer, Words<Count * sizeof(T)> bits, bool aligned, bool is_live, Index start,
                 Index limit) {
    if (!is_live) return;
    if (aligned && start < limit && limit - start >= Count) return store_elements(pointer, bits);
    HF_UNROLL
    for (int i = 0; i < Count; ++i) store_one(pointer + i, element<T>(bits, i), start + i < limit);
}

}  // namespace hf
