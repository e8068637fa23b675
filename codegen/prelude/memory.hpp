// Loads and stores of single elements, whose bits are widened to at least 32.
#pragma once

#include "lanes.hpp"

namespace hf {

template <class T>
struct Widened {
    using Type = u32;
};
template <>
struct Widened<u64> {
    using Type = u64;
};

template <class T>
HF_FN typename Widened<T>::Type load_one(const T* pointer, bool is_live) {
    return is_live ? *pointer : 0;
}

template <class T, class Bits>
HF_FN void store_one(T* pointer, Bits bits, bool is_live) {
    if (is_live) *pointer = static_cast<T>(bits);
}

}  // namespace hf
