// A CPU's stores that combine with what memory holds. One thread runs the whole of such a kernel.
#pragma once

#include "combiner.hpp"
#include "memory_packs.hpp"

namespace hf {

template <Combiner How, class T, class V>
HF_FN void update_one(T* pointer, V values, int lane, bool is_live) {
    if (!is_live) return;
    const V sum = combined<How>(bit_cast<V>(splat(*pointer)), splat(values[lane]));
    *pointer = bit_cast<Pack<T>>(sum)[0];
}

template <Combiner How, class T, class V>
HF_FN void update_pack(T* pointer, V values, i64 count) {
    store_pack(pointer, bit_cast<Pack<T>>(combined<How>(bit_cast<V>(load_pack(pointer, count)), values)),
               count);
}

}  // namespace hf
