// A CPU's padded loads along a row.
#pragma once

#include "border.hpp"
#include "memory_packs.hpp"

namespace hf {

template <class V, class Places>
HF_FN V picked(V pack, Places places) {
#ifdef __clang__
#define HF_ELEMENT(i) pack[places[i]]
    return V{HF_FOR_PACK(HF_ELEMENT)};
#undef HF_ELEMENT
#else
    return __builtin_shuffle(pack, math::convert<V>(places));
#endif
}

/// Out of line, since a stencil has many loads and few of their packs touch a border.
template <class Rule, class T>
static __attribute__((noinline)) WidePack<T> load_at_border(const T* row, i64 first, i64 length) {
    if constexpr (__is_same(Rule, Wrap)) {
        const i64 start = Wrap::fold(first, length);
        if (start + HF_PACK <= length) return load_pack(row + start);
    } else if (first > -HF_PACK && first < length) {  // all that it needs is in the pack at that end
        const i64 start = first < 0 || length < HF_PACK ? 0 : length - HF_PACK;
        const i32 count = static_cast<i32>(length - start < HF_PACK ? length - start : HF_PACK);
        return picked(load_pack(row + start, count),
                      Rule::fold(count_from(static_cast<i32>(first - start)), count));
    }
#define HF_ELEMENT(i) load_one(row + Rule::fold(first + (i), length), true)
    return pack_of(HF_FOR_PACK(HF_ELEMENT));
#undef HF_ELEMENT
}

/// The pack of a row's elements from the coordinate `first` on.
template <class Rule, class T>
HF_FN WidePack<T> load_padded(const T* row, i64 first, i64 length) {
    if (__builtin_expect(first >= 0 && first + HF_PACK <= length, 1)) return load_pack(row + first);
    if constexpr (__is_same(Rule, Wrap)) {
        if (first + HF_PACK <= 0 && first + length >= 0) return load_pack(row + first + length);
    }
    return load_at_border<Rule>(row, first, length);
}

}  // namespace hf
