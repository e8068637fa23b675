// Reads of adjacent elements that start anywhere. Only elements 0 to `limit` - 1 of `base` may be touched,
// and any others read as zero.
#pragma once

#include "memory_lanes.hpp"

namespace hf {

/// The aligned words that hold so many elements, however they lie.
template <int Count, class T>
struct Strip {
    static constexpr int step = sizeof(T) < 4 ? 4 : sizeof(T);
    static constexpr int bytes = ((Count - 1) * sizeof(T) + 2 * step - 1) / step * step;
    Words<bytes> words;
    u32 skew;  // the bytes before the first element
};

template <int Count, class T, class Index>
HF_FN Strip<Count, T> load_strip(const T* base, Index start, Index limit) {
    constexpr int step = Strip<Count, T>::step;
    constexpr int bytes = Strip<Count, T>::bytes;
    constexpr u32 size = sizeof(T);
    Strip<Count, T> strip = {};
    if constexpr (size < 4)
        strip.skew = (static_cast<u32>(reinterpret_cast<u64>(base)) + static_cast<u32>(start) * size) % 4;
    const Index first = start - strip.skew / size;
    if (first < limit && limit - first >= bytes / size) {
        HF_UNROLL
        for (int at = 0; at < bytes; at += step) {
            const Words<step> own = load_wide<step>(base + first + at / size);
            HF_UNROLL
            for (int i = 0; i < step / 4; ++i) strip.words.word[at / 4 + i] = own.word[i];
        }
    } else {
        HF_UNUSUAL_VALUES;
        HF_LOOP
        for (u32 i = 0; i < bytes / size; ++i) {
            const Index at = first + i;
            shift_in<T>(strip.words, load_one(base + at, at < limit));
        }
    }
    return strip;
}

/// The words, starting with the first element. This waits for the read, so it stands apart from it.
template <int Count, class T>
HF_FN auto in_step(Strip<Count, T> strip) {
    constexpr int last = Strip<Count, T>::bytes / 4 - 1;
    auto& word = strip.words.word;
    if constexpr (sizeof(T) < 4) {
        HF_UNROLL
        for (int i = 0; i <= last; ++i) word[i] = funnel(word[i], word[i < last ? i + 1 : i], 8 * strip.skew);
    }
    return strip.words;
}

}  // namespace hf
