// A CPU's loads and stores. Narrow elements are widened to 32 bits in a pack.
#pragma once

#include "memory.hpp"
#include "primitives.hpp"

#define HF_REPEAT_2(f, first) f(first), f(first + 1)
#define HF_REPEAT_4(f, first) HF_REPEAT_2(f, first), HF_REPEAT_2(f, first + 2)
#define HF_REPEAT_8(f, first) HF_REPEAT_4(f, first), HF_REPEAT_4(f, first + 4)
#define HF_REPEAT_16(f, first) HF_REPEAT_8(f, first), HF_REPEAT_8(f, first + 8)
#define HF_REPEAT_N(count, f) HF_REPEAT_##count(f, 0)
#define HF_REPEAT(count, f) HF_REPEAT_N(count, f)
/// f(0), f(1) and so on, for each element of a pack.
#define HF_FOR_PACK(f) HF_REPEAT(HF_PACK, f)

namespace hf {

template <class T>
using WidePack = Pack<typename Widened<T>::Type>;

/// The address may be outside the tensor: a prefetch never faults.
HF_FN void prefetch(const void* pointer, i64 bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<u64>(pointer) + bytes));
}

template <class T, class... Rest>
HF_FN Pack<T> pack_of(T first, Rest... rest) {
    return Pack<T>{first, rest...};
}

template <class T>
HF_FN Pack<T> count_from(T first) {
    return splat(first) + Pack<T>{HF_FOR_PACK(T)};
}

/// The first `count` elements of one pack, and the rest of another.
template <class V>
HF_FN V keep_first(i64 count, V first, V rest) {
    const i32 kept = count < HF_PACK ? static_cast<i32>(count) : HF_PACK;
    if constexpr (sizeof(V) == sizeof(I32)) {
        return count_from(0) < kept ? first : rest;
    } else {
        return count_from(0LL) < kept ? first : rest;
    }
}

template <class T>
HF_FN WidePack<T> load_pack(const T* pointer) {
#if defined(__AVX2__) && HF_PACK >= 4
    // GCC widens a pack by halves, in several instructions.
    if constexpr (sizeof(T) < 4) {
        U32 wide;
        const auto& elements = *reinterpret_cast<const T(*)[HF_PACK]>(pointer);
        if constexpr (sizeof(T) == 1) asm("vpmovzxbd %1, %0" : "=v"(wide) : "m"(elements));
        if constexpr (sizeof(T) == 2) asm("vpmovzxwd %1, %0" : "=v"(wide) : "m"(elements));
        return wide;
    }
#endif
    Pack<T> bits;
    __builtin_memcpy(&bits, pointer, sizeof bits);
    return __builtin_convertvector(bits, WidePack<T>);
}

/// The bits must fit T.
template <class T>
HF_FN Pack<T> narrowed(WidePack<T> bits) {
#if defined(__AVX2__) && HF_PACK == 8
    if constexpr (sizeof(T) < 4) {
        typedef u32 Packed __attribute__((vector_size(16)));
        Packed packed;
        asm("vextracti128 $1, %1, %0\n\tvpackusdw %0, %x1, %0" : "=&x"(packed) : "x"(bits));
        if constexpr (sizeof(T) == 1) asm("vpackuswb %0, %0, %0" : "+x"(packed));
        Pack<T> narrow;
        __builtin_memcpy(&narrow, &packed, sizeof narrow);
        return narrow;
    }
#endif
    return __builtin_convertvector(bits, Pack<T>);
}

template <class T>
HF_FN void store_pack(T* pointer, WidePack<T> bits) {
    const Pack<T> narrow = narrowed<T>(bits);
    __builtin_memcpy(pointer, &narrow, sizeof narrow);
}

/// Whole packs of a type's values. A codec's header overloads these where it has a quicker way.
template <class Codec, class T>
HF_FN typename Codec::Value load_values(Codec, const T* pointer) {
    return Codec::decode(load_pack(pointer));
}

template <class Codec, class T, class V>
HF_FN void store_values(Codec, T* pointer, V values) {
    store_pack(pointer, Codec::encode(values));
}

template <class Codec, class T, class V>
HF_FN void store_values(Codec codec, T* pointer, V first, V second) {
    store_values(codec, pointer, first);
    store_values(codec, pointer + HF_PACK, second);
}

#if defined(__x86_64__) && defined(__AVX__)
template <int PieceBytes, class T, int Count>
HF_FN void stream_pieces(T* pointer, const T (&elements)[Count]) {
    typedef u32 Piece __attribute__((vector_size(PieceBytes), may_alias));
    HF_UNROLL
    for (unsigned i = 0; i < sizeof elements / PieceBytes; ++i) {
        Piece piece;
        __builtin_memcpy(&piece, reinterpret_cast<const char*>(elements) + PieceBytes * i, PieceBytes);
        asm("vmovntdq %1, %0" : "=m"(reinterpret_cast<Piece*>(pointer)[i]) : "v"(piece));
    }
}
#endif

/// A store that skips the caches, if it fills aligned pieces of `LeastBytes`.
template <int LeastBytes, class Codec, class T, class... V>
HF_FN void stream_values(Codec codec, T* pointer, V... values) {
#if defined(__x86_64__) && defined(__AVX__)
    T elements[sizeof...(V) * HF_PACK];
    if constexpr (sizeof elements >= LeastBytes) {
        // A piece that spanned two packs would wait for both to reach the cache.
        constexpr int widest = math::is_x86_register<Pack<T>> ? sizeof(Pack<T>) : 16;
        const u64 address = reinterpret_cast<u64>(pointer);
        store_values(codec, elements, values...);
        if (address % (widest > LeastBytes ? widest : LeastBytes) == 0)
            return stream_pieces<widest>(pointer, elements);
        if constexpr (LeastBytes < widest) {
            if (address % LeastBytes == 0) return stream_pieces<LeastBytes>(pointer, elements);
        }
        __builtin_memcpy(pointer, elements, sizeof elements);
        return;
    }
#endif
    store_values(codec, pointer, values...);
}

/// Orders the streamed stores before those that tell another thread of them.
HF_FN void finish_streaming() {
#if defined(__x86_64__) && defined(__AVX__)
    asm volatile("sfence" ::: "memory");
#endif
}

#if defined(__AVX2__) && defined(__AVX512VL__) && defined(__AVX512BW__)
#define HF_X86_MASKS

/// A bit for each byte of the first `count` elements, which are fewer than a pack.
template <class T>
HF_FN u64 byte_mask(i64 count) {
    return count <= 0 ? 0 : (1ULL << count * sizeof(T)) - 1;
}
#endif

template <class T>
HF_FN WidePack<T> load_pack(const T* pointer, i64 count) {
    if (count >= HF_PACK) return load_pack(pointer);
#ifdef HF_X86_MASKS
    if constexpr (math::is_x86_register<Pack<T>>) {
        Pack<T> bits;
        asm("vmovdqu8 %1, %0%{%2%}%{z%}"
            : "=v"(bits)
            : "m"(*reinterpret_cast<const T(*)[HF_PACK]>(pointer)), "Yk"(byte_mask<T>(count)));
        U32 wide;
        if constexpr (sizeof(T) == 1) asm("vpmovzxbd %1, %0" : "=v"(wide) : "v"(bits));
        if constexpr (sizeof(T) == 2) asm("vpmovzxwd %1, %0" : "=v"(wide) : "v"(bits));
        if constexpr (sizeof(T) < 4) {
            return wide;
        } else {
            return bits;
        }
    }
#endif
#if defined(__AVX2__) && (HF_PACK == 4 || HF_PACK == 8)
    if constexpr (sizeof(T) == 4) {
        U32 bits;
        const I32 mask = count_from(0) < static_cast<i32>(count < 0 ? 0 : count);
        asm("vpmaskmovd %1, %2, %0"
            : "=x"(bits)
            : "m"(*reinterpret_cast<const T(*)[HF_PACK]>(pointer)), "x"(mask));
        return bits;
    }
#endif
#define HF_ELEMENT(i) load_one(pointer + (i), i < count)
    return pack_of(HF_FOR_PACK(HF_ELEMENT));
#undef HF_ELEMENT
}

template <class T>
HF_FN void store_pack(T* pointer, WidePack<T> bits, i64 count) {
    if (count >= HF_PACK) return store_pack(pointer, bits);
    if (count <= 0) return;
    const Pack<T> narrow = narrowed<T>(bits);
#ifdef HF_X86_MASKS
    if constexpr (math::is_x86_register<Pack<T>>) {
        asm("vmovdqu8 %1, %0%{%2%}"
            : "+m"(*reinterpret_cast<T(*)[HF_PACK]>(pointer))
            : "v"(narrow), "Yk"(byte_mask<T>(count)));
        return;
    }
#endif
    HF_UNROLL
    for (int piece = HF_PACK / 2; piece > 0; piece /= 2) {
        const i64 first = count & -2 * piece;
        if ((count & piece) != 0)
            __builtin_memcpy(pointer + first, reinterpret_cast<const T*>(&narrow) + first, piece * sizeof(T));
    }
}

/// Element i of the result is element `Pick::at(i)` of the two packs, laid end to end.
template <class Pick, class V>
HF_FN V shuffled(V a, V b) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, HF_FOR_PACK(Pick::at));
#else
    if constexpr (sizeof(V) == sizeof(I32)) {
        return __builtin_shuffle(a, b, I32{HF_FOR_PACK(Pick::at)});
    } else {
        return __builtin_shuffle(a, b, I64{HF_FOR_PACK(Pick::at)});
    }
#endif
}

template <class V>
struct Square {
    V row[HF_PACK];
};

/// Interleaves the low or high halves of two packs in units of `Unit` elements, within blocks of `Block`.
template <int Unit, int Block, bool High>
struct Interleave {
    static constexpr int at(int i) {
        const int unit = i % Block / Unit;
        return unit % 2 * HF_PACK + i / Block * Block + (High ? Block / 2 : 0) + unit / 2 * Unit + i % Unit;
    }
};

/// Mixes each row with the one `Distance` after it.
template <int Distance, int Unit, int Block, class V>
HF_FN void interleave_rows(Square<V>& square) {
    HF_UNROLL
    for (int i = 0; i < HF_PACK; ++i) {
        if ((i & Distance) != 0) continue;
        const V a = square.row[i];
        const V b = square.row[i + Distance];
        square.row[i] = shuffled<Interleave<Unit, Block, false>>(a, b);
        square.row[i + Distance] = shuffled<Interleave<Unit, Block, true>>(a, b);
    }
}

template <class V, class... Rest>
HF_FN Square<V> transposed(V first, Rest... rest) {
    Square<V> square{{first, rest...}};
    // Shuffles within 16 bytes are the cheap ones, so blocks of 4 turn first, and then trade places whole.
    if constexpr (HF_PACK >= 4 && sizeof(V) == sizeof(I32)) {
        interleave_rows<2, 1, 4>(square);
        interleave_rows<1, 1, 4>(square);
    } else {
        interleave_rows<1, 1, 2>(square);
        if constexpr (HF_PACK >= 4) interleave_rows<2, 2, 4>(square);
    }
    if constexpr (HF_PACK >= 8) interleave_rows<4, 4, 8>(square);
    if constexpr (HF_PACK >= 16) interleave_rows<8, 8, 16>(square);
    return square;
}

}  // namespace hf
