// How a group of a shared launch finds its part.
#pragma once

#include "lanes.hpp"

namespace hf {

/// Whether a group is among an evenly spread share of them, of 2^32. Either way it is numbered anew among its
/// kind.
HF_FN bool is_woven_in(u32& group, u64 share) {
    const u64 taken = group * share;
    const auto before = static_cast<u32>(taken >> 32);
    const bool is_taken = static_cast<u32>((taken + share) >> 32) != before;
    group = is_taken ? before : group - before;
    return is_taken;
}

/// The last row that starts at or before a group.
template <class Row, int Count>
HF_FN u32 find_row(const Row (&rows)[Count], u32 group) {
    u32 row = 0;
    HF_UNROLL
    for (int left = Count; left > 1; left -= left / 2)
        row += rows[row + left / 2].start <= group ? left / 2 : 0;
    return row;
}

}  // namespace hf
