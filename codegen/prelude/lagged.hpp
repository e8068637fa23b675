// How the groups that share a norm's row exchange their totals. The words of a group's entry are as far apart
// as the row has groups.
#pragma once

#include "chain.hpp"
#include "memory_lanes.hpp"

namespace hf {

template <class Index, class T, class... Rest>
HF_FN void post_entry(const u64* entry, Index groups, T field, Rest... rest) {
    const auto bits = bit_cast<Parts<T>>(field);
    HF_UNROLL
    for (const u32 part : bits.part) {
        write_word(entry, 1ULL << 32 | part);
        entry += groups;
    }
    if constexpr (sizeof...(rest) > 0) post_entry(entry, groups, rest...);
}

/// The entries of the groups `lane`, `lane + Lanes` and so on, one after another, once they are all there.
template <int EntryWords, int Count, int Lanes, class Index>
HF_FN Words<4 * EntryWords * Count> await_entries(const u64* entries, Index groups) {
    Words<4 * EntryWords * Count> bits;
    for (;; pause()) {
        u32 is_posted = 1;
        HF_UNROLL
        for (int i = 0; i < EntryWords * Count; ++i) {
            const Index group = lane_id() + i / EntryWords * Lanes;
            const u64 word =
                group < groups ? read_word(entries + group + i % EntryWords * groups) : 1ULL << 32;
            is_posted &= static_cast<u32>(word >> 32);
            bits.word[i] = static_cast<u32>(word);
        }
        if (in_whole_wave(is_posted != 0)) return bits;
    }
}

template <class T, int Bytes>
HF_FN T posted(const Words<Bytes>& bits, int first) {
    Parts<T> own;
    HF_UNROLL
    for (u32 i = 0; i < sizeof(T) / 4; ++i) own.part[i] = bits.word[first + i];
    return bit_cast<T>(own);
}

}  // namespace hf
