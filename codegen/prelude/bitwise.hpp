// The bitwise modes and shifts. A count that is negative or not below the width shifts every bit out.
#pragma once

#include "registers.hpp"

namespace hf::math {

template <class T>
constexpr u32 top_bit = sizeof(typename Traits<T>::Element) * 8 - 1;

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T bitwise_and(T a, T b) {
    return a & b;
}

template <class T>
HF_FN T bitwise_or(T a, T b) {
    return a | b;
}

template <class T>
HF_FN T bitwise_xor(T a, T b) {
    return a ^ b;
}

template <class T>
HF_FN T bitwise_not(T a) {
    return ~a;
}

template <class T>
HF_FN T shift_left(T a, T count) {
    const auto places = math::bits_of(count);
    return places > math::top_bit<T> ? T{} : bit_cast<T>(math::bits_of(a) << (places & math::top_bit<T>));
}

template <class T>
HF_FN T shift_right_logical(T a, T count) {
    const auto places = math::bits_of(count);
    return places > math::top_bit<T> ? T{} : bit_cast<T>(math::bits_of(a) >> (places & math::top_bit<T>));
}

template <class T>
HF_FN T shift_right(T a, T count) {
    if constexpr (math::is_unsigned<T>) return shift_right_logical(a, count);
    return a >> (math::bits_of(count) > math::top_bit<T> ? math::as<T>(math::top_bit<T>) : count);
}

}  // namespace hf::op
