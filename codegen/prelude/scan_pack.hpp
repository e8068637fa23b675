// Scans the elements of a pack.
#pragma once

#include "combiner.hpp"
#include "memory_packs.hpp"

namespace hf {

/// In blocks of twice `Half`, the second half takes the last element of the first, which takes the other
/// pack's.
template <int Half>
struct EndOfFirstHalf {
    static constexpr int at(int i) { return (i & Half) != 0 ? i / Half * Half - 1 : HF_PACK + i; }
};

struct LastElement {
    static constexpr int at(int) { return HF_PACK - 1; }
};

template <Combiner How, int Half = 1, class V>
HF_FN V scan_pack(V values, V identity) {
    if constexpr (Half == HF_PACK) {
        return values;
    } else {
        return scan_pack<How, 2 * Half>(
            combined<How>(shuffled<EndOfFirstHalf<Half>>(values, identity), values), identity);
    }
}

template <class V>
HF_FN V splat_last(V values) {
    return shuffled<LastElement>(values, values);
}

}  // namespace hf
