// Copies between a tile of a tensor and shared memory, in aligned pieces of 16 bytes. Each element lies at
// the same place within a piece on both sides, so neither the pointer nor the strides need be aligned.
#pragma once

#include "memory_lanes.hpp"

namespace hf {

/// One way to go from a contiguous stretch to the next. Only the first `room` steps are inside the tensor.
template <class Offset>
struct Step {
    u32 count;
    Offset room;
    Offset stride;
    u32 pitch;
};

template <class Offset>
struct Stretch {
    Offset offset;  // in the tensor
    u32 slot;       // in shared memory
    bool is_inside;
};

template <class Offset, int N>
HF_FN Stretch<Offset> find_stretch(u32 index, Stretch<Offset> stretch, const Step<Offset> (&steps)[N]) {
    HF_UNROLL
    for (int i = 0; i < N; ++i) {
        const u32 taken = i + 1 < N ? index % steps[i].count : index;
        index /= steps[i].count;
        // Outside the tensor this may wrap.
        stretch.offset =
            static_cast<Offset>(static_cast<u64>(stretch.offset) + taken * static_cast<u64>(steps[i].stride));
        stretch.slot += taken * steps[i].pitch;
        stretch.is_inside &= static_cast<Offset>(taken) < steps[i].room;
    }
    return stretch;
}

/// The slot of a slab's first element.
template <class T>
HF_FN u32 first_slot(const T* pointer) {
    return static_cast<u32>(reinterpret_cast<u64>(pointer)) % 16 / sizeof(T);
}

template <class Offset>
struct Piece {
    Offset start;
    u32 slot;
    bool is_wanted;
    bool is_whole;  // it lies within the tensor's span
};

template <u32 Stretches, u32 Pieces, u32 Width, class Offset, int N>
HF_FN Piece<Offset> find_piece(u32 item, Stretch<Offset> corner, Offset span, Offset length,
                               const Step<Offset> (&steps)[N]) {
    const Stretch<Offset> stretch = find_stretch(item / Pieces, corner, steps);
    const i32 place = item % Pieces * Width - stretch.slot % Width;
    const Offset start = stretch.offset + place;
    return {start, stretch.slot + place, item < Stretches * Pieces && stretch.is_inside && place < length,
            start >= 0 && start + Offset{Width} <= span};
}

#if defined(HF_NVIDIA) && __CUDA_ARCH__ >= 800
#define HF_COPIES_ASYNC
#endif

/// Starts to read `length` elements of each stretch, and whatever shares their pieces within [0, span).
template <u32 Lanes, u32 Stretches, u32 Length, class T, class Offset, int N>
HF_FN void fetch_slab(T* slots, const T* tensor, Offset span, Offset first, Offset length,
                      const Step<Offset> (&steps)[N]) {
    constexpr u32 width = 16 / sizeof(T);
    constexpr u32 pieces = (Length + 2 * width - 2) / width;
    constexpr u32 trips = (Stretches * pieces + Lanes - 1) / Lanes;
    const Stretch<Offset> corner{first, first_slot(tensor + first), true};
#ifndef HF_COPIES_ASYNC
    // Every load starts before the first is waited for.
    Piece<Offset> all[trips];
    Words<16> held[trips] = {};
    bool has_edges = false;
    HF_UNROLL
    for (u32 trip = 0; trip < trips; ++trip) {
        all[trip] =
            find_piece<Stretches, pieces, width>(trip * Lanes + lane_id(), corner, span, length, steps);
        if (all[trip].is_wanted && all[trip].is_whole) held[trip] = load_wide<16>(tensor + all[trip].start);
        has_edges |= all[trip].is_wanted && !all[trip].is_whole;
    }
    HF_UNROLL
    for (u32 trip = 0; trip < trips; ++trip) {
        if (all[trip].is_wanted) store_wide(slots + all[trip].slot, held[trip]);
    }
    if (__builtin_expect(!has_edges, 1)) return;
#endif
    HF_LOOP
    for (u32 trip = 0; trip < trips; ++trip) {
        const Piece<Offset> piece =
            find_piece<Stretches, pieces, width>(trip * Lanes + lane_id(), corner, span, length, steps);
        if (!piece.is_wanted) continue;
        if (__builtin_expect(piece.is_whole, 1)) {
#ifdef HF_COPIES_ASYNC
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                         :
                         : "r"(shared_address(slots + piece.slot)), "l"(tensor + piece.start)
                         : "memory");
#endif
            continue;
        }
        HF_LOOP
        for (i32 i = 0; i < i32{width}; ++i) {
            const Offset place = piece.start + i;
            slots[piece.slot + i] = load_one(tensor + place, place >= 0 && place < span);
        }
    }
}

HF_FN void await_slabs() {
#ifdef HF_COPIES_ASYNC
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    barrier();
}

/// Writes `length` elements of each stretch: its whole pieces, and then what is left at its two ends.
template <u32 Lanes, u32 Stretches, u32 Length, class T, class Offset, int N>
HF_FN void flush_slab(const T* slots, T* tensor, Offset first, Offset length,
                      const Step<Offset> (&steps)[N]) {
    constexpr u32 width = 16 / sizeof(T);
    // An even count from a sector's edge, so that two waves never share a sector.
    constexpr u32 pieces = (Length + 3 * width - 1) / (2 * width) * 2;
    const Stretch<Offset> corner{first, first_slot(tensor + first), true};
    HF_LOOP
    for (u32 item = lane_id(); item < Stretches * pieces; item += Lanes) {
        const Stretch<Offset> stretch = find_stretch(item / pieces, corner, steps);
        const u32 lead = static_cast<u32>(reinterpret_cast<u64>(tensor + stretch.offset)) % 32 / sizeof(T);
        const i32 place = item % pieces * width - lead;
        if (stretch.is_inside && place >= 0 && place + i32{width} <= length)
            store_wide(tensor + (stretch.offset + place), load_wide<16>(slots + (stretch.slot + place)));
    }

    u32 unevenness = corner.slot | static_cast<u32>(length);
    HF_UNROLL
    for (int i = 0; i < N; ++i) unevenness |= steps[i].pitch;
    if (unevenness % width == 0) return;
    HF_LOOP
    for (u32 item = lane_id(); item < Stretches * width; item += Lanes) {
        const Stretch<Offset> stretch = find_stretch(item / width, corner, steps);
        if (!stretch.is_inside) continue;
        const i32 early = item % width;
        const i32 head = -stretch.slot % width;
        const i32 late = static_cast<i32>(length - (stretch.slot + length) % width) + early;
        if (early < head && early < length) tensor[stretch.offset + early] = slots[stretch.slot + early];
        if (late >= head && late < length) tensor[stretch.offset + late] = slots[stretch.slot + late];
    }
}

}  // namespace hf
