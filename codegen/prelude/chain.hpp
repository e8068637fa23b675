// How the groups that share a scan's row pass on their totals, through a board that an earlier kernel has
// zeroed. A group's number is the ticket that it takes when it starts, and it waits only for lower numbers.
// Those groups are running or done, whatever order the machine starts groups in.
#pragma once

#include "combiner.hpp"
#include "lanes.hpp"

#ifdef HF_HOST
extern "C" int sched_yield() noexcept;
#endif

namespace hf {

// A word of the board has 32 bits of a total under a flag. They arrive together, so no fence is needed.
#ifdef HF_NVIDIA

HF_FN u64 read_word(const u64* word) {
    u64 bits;
    asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(bits) : "l"(word) : "memory");
    return bits;
}
HF_FN void write_word(const u64* word, u64 bits) {
    asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" : : "l"(word), "l"(bits) : "memory");
}
HF_FN u64 count_up(const u64* word) { return atomicAdd(const_cast<u64*>(word), 1ULL); }
HF_FN void pause() { __nanosleep(64); }
// A wave must sleep as one. ptxas 13.0 forgets that its lanes may wake apart, and then shuffles among them.
HF_FN bool in_whole_wave(bool holds) { return __all_sync(~0U, holds); }

#else

HF_FN u64 read_word(const u64* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
HF_FN void write_word(const u64* word, u64 bits) {
    __atomic_store_n(const_cast<u64*>(word), bits, __ATOMIC_RELAXED);
}
HF_FN u64 count_up(const u64* word) {
    return __atomic_fetch_add(const_cast<u64*>(word), 1, __ATOMIC_RELAXED);
}
HF_FN bool in_whole_wave(bool holds) { return holds; }
#ifdef HF_AMD
HF_FN void pause() { __builtin_amdgcn_s_sleep(2); }
#else
HF_FN void pause() { sched_yield(); }
#endif

#endif

#if HF_PACK == 1
HF_FN u64 take_ticket(const u64* board, u64* shared) {
    if (lane_id() == 0) *shared = count_up(board);
    barrier();
    return *shared;
}
#endif

template <class T>
struct Parts {
    u32 part[sizeof(T) / 4];
};

/// The words of one lane's entry are `Pitch` apart.
template <u32 Pitch, class T, int N>
HF_FN void post(const u64* entry, const T (&totals)[N]) {
    constexpr int parts = sizeof(T) / 4;
    HF_UNROLL
    for (int i = 0; i < N; ++i) {
        const auto bits = bit_cast<Parts<T>>(totals[i]);
        HF_UNROLL
        for (int p = 0; p < parts; ++p)
            write_word(entry + (i * parts + p) * Pitch, 1ULL << 32 | bits.part[p]);
    }
}

/// Combines `totals` with the entries from `first` to `end` in steps of `step`, each `distance` words on.
/// All lanes have the same `end`, and take the same trips.
template <Combiner How, u32 Pitch, class T, int N, class Index>
HF_FN void collect(T (&totals)[N], const u64* entries, Index distance, Index first, Index end, Index step) {
    constexpr int parts = sizeof(T) / 4;
    HF_LOOP
    for (Index start = 0; start < end; start += step) {
        const Index entry = start + first;
        Parts<T> bits[N];
        for (;; pause()) {
            u32 is_posted = 1;
            HF_UNROLL
            for (int i = 0; i < N * parts; ++i) {
                const u64 word = entry < end ? read_word(entries + entry * distance + i * Pitch) : 1ULL << 32;
                is_posted &= static_cast<u32>(word >> 32);
                bits[i / parts].part[i % parts] = static_cast<u32>(word);
            }
            if (in_whole_wave(is_posted != 0)) break;
        }
        HF_UNROLL
        for (int i = 0; i < N; ++i) {
            if (entry < end) totals[i] = combined<How>(totals[i], bit_cast<T>(bits[i]));
        }
    }
}

}  // namespace hf
