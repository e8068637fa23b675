// A CPU's loads and stores of records, whose few fields take turns in memory. `count` is in records.
#pragma once

#include "memory_packs.hpp"

namespace hf {

template <int Count, class V>
struct Fields {
    V field[Count];
};

/// Adds to a field's elements those that lie in the pack `Source`.
template <int Count, int Field, int Source>
struct Collect {
    static constexpr int at(int i) {
        // With an odd count no two of them have the same place in their packs, so a blend will do.
        int record = i;
        if (Count % 2 != 0) {
            for (record = 0; (record * Count + Field) % HF_PACK != i;) ++record;
        }
        const int place = record * Count + Field;
        if (place / HF_PACK == Source) return HF_PACK + place % HF_PACK;
        return Source == 1 ? place % HF_PACK : i;
    }
};

template <int Count, int Field>
struct Unblend {
    static constexpr int at(int i) { return Count % 2 != 0 ? (i * Count + Field) % HF_PACK : i; }
};

template <int Count, int Field, int Source = 1, class V>
HF_FN V collect(V field, const V (&packs)[Count]) {
    if constexpr (Source == Count) {
        return shuffled<Unblend<Count, Field>>(field, field);
    } else {
        return collect<Count, Field, Source + 1>(
            shuffled<Collect<Count, Field, Source>>(field, packs[Source]), packs);
    }
}

template <int Field = 0, int Count, class V>
HF_FN void sort_fields(Fields<Count, V>& fields, const V (&packs)[Count]) {
    fields.field[Field] = collect<Count, Field>(packs[0], packs);
    if constexpr (Field + 1 < Count) sort_fields<Field + 1>(fields, packs);
}

template <int Count, class T>
HF_FN Fields<Count, WidePack<T>> load_fields(const T* pointer, i64 count) {
    WidePack<T> packs[Count];
    HF_UNROLL
    for (int i = 0; i < Count; ++i) packs[i] = load_pack(pointer + i * HF_PACK, Count * count - i * HF_PACK);
    Fields<Count, WidePack<T>> fields;
    sort_fields(fields, packs);
    return fields;
}

template <class T>
HF_FN void store_pairs(T* pointer, WidePack<T> first, WidePack<T> second, i64 count) {
    store_pack(pointer, shuffled<Interleave<1, HF_PACK, false>>(first, second), 2 * count);
    store_pack(pointer + HF_PACK, shuffled<Interleave<1, HF_PACK, true>>(first, second), 2 * count - HF_PACK);
}

}  // namespace hf
