// Scans across `Count` lanes that are `Stride` apart, in a group of `Lanes`. Each lane brings the totals of
// its own elements, and leaves with those of all the lanes; `before` gains those of the lanes before it.
#pragma once

#include "combine_lanes.hpp"

namespace hf {

template <Combiner How, u32 Stride, u32 Count, u32 Lanes, class T, int N>
HF_FN void scan_in_wave(T (&totals)[N], T (&before)[N]) {
    HF_UNROLL
    for (u32 mask = Stride; mask < Stride * Count && mask < HF_WAVE; mask *= 2) {
        HF_UNROLL
        for (int i = 0; i < N; ++i) {
            const T other = exchanged(totals[i], mask);
            before[i] = (lane_id() & mask) != 0 ? combined<How>(other, before[i]) : before[i];
            totals[i] = combined<How>(totals[i], other);
        }
    }
}

template <Combiner How, u32 Stride, u32 Count, u32 Lanes, class T, int N>
HF_FN void scan_waves(T (&totals)[N], T (&before)[N], T* shared) {
    constexpr u32 in_wave = Stride < HF_WAVE ? HF_WAVE / Stride : 1;
    constexpr u32 waves = Count / in_wave;
    constexpr u32 slots = Lanes / in_wave;
    const u32 place = lane_id() / Stride % Count;
    shared += lane_id() / (Stride * Count) * (waves * Stride) + lane_id() % Stride;
    if (place % in_wave == 0) {
        HF_UNROLL
        for (int i = 0; i < N; ++i) shared[i * slots + place / in_wave * Stride] = totals[i];
    }
    barrier();
    HF_UNROLL
    for (int i = 0; i < N; ++i) {
        totals[i] = shared[i * slots];
        HF_UNROLL
        for (u32 wave = 1; wave < waves; ++wave) {
            before[i] = wave == place / in_wave ? combined<How>(totals[i], before[i]) : before[i];
            totals[i] = combined<How>(totals[i], shared[i * slots + wave * Stride]);
        }
    }
}

}  // namespace hf
