// The codecs of the integer types and boolean.
#pragma once

#include "primitives.hpp"

namespace hf {

template <class Element>
constexpr u64 highest_of = ~0ULL >> (64 - 8 * sizeof(Element) + (static_cast<Element>(-1) < 1 ? 1 : 0));
template <class Element>
constexpr i64 lowest_of = static_cast<Element>(-1) < 1 ? static_cast<i64>(~highest_of<Element>) : 0;

/// The integer type that has the range of `Element`.
template <class Element, class StorageType, class Register>
struct Integer {
    using Storage = StorageType;
    using Value = Register;
    using Bits = math::Bits<Value>;
    static constexpr i64 lowest = lowest_of<Element>;
    static constexpr u64 highest = highest_of<Element>;

    static HF_FN Value decode(Bits bits) {
        constexpr int spare = 32 - 8 * static_cast<int>(sizeof(Storage));
        if constexpr (spare > 0 && lowest < 0) return bit_cast<Value>(bits << spare) >> spare;
        return bit_cast<Value>(bits);
    }
    static HF_FN Value decode_low(Bits word) { return decode(word & 0xFFFF); }
    static HF_FN Value decode_high(Bits word) { return decode(word >> 16); }

    static HF_FN Bits encode(Value x) { return math::bits_of(x) & static_cast<Storage>(-1); }

    template <class X>
    static HF_FN Value from(X x) {
        using math::as;
        using Source = typename math::Traits<X>::Element;
        if constexpr (!math::is_floating<X>) {
            constexpr bool may_be_below = lowest > lowest_of<Source>;
            constexpr bool may_be_above = highest_of<Source> > highest;
            if constexpr (may_be_below || may_be_above) x = math::disguised(x);
            if constexpr (may_be_below) x = x < as<X>(lowest) ? as<X>(lowest) : x;
            if constexpr (may_be_above) x = x > as<X>(highest) ? as<X>(highest) : x;
            return math::convert<Value>(x);
        } else if constexpr (sizeof(Source) > sizeof(Storage)) {  // so X holds both limits exactly
            x = x == x ? x : X{};
            return math::convert<Value>(math::smaller(math::larger(x, as<X>(lowest)), as<X>(highest)));
        } else if constexpr (sizeof(X) < sizeof(Value)) {
            return from(math::convert<F64>(x));
        } else if constexpr (lowest < 0) {
            const X limit = -as<X>(lowest);
            const Value inside = math::convert<Value>(math::abs(x) < limit ? x : X{});
            return x >= limit ? as<Value>(highest) : x <= -limit ? as<Value>(lowest) : inside;
        } else {
            const X limit = 2 * as<X>(highest / 2 + 1);
            const Value inside = math::convert<Value>(((x > 0) & (x < limit)) ? x : X{});
            return x >= limit ? as<Value>(highest) : inside;
        }
    }

    /// The low bits of another integer.
    template <class X>
    static HF_FN Value wrap(X x) {
        return decode(math::convert<Bits>(x) & static_cast<Storage>(-1));
    }
};

using Int8 = Integer<signed char, u8, I32>;
using UInt8 = Integer<u8, u8, I32>;
using Int16 = Integer<short, u16, I32>;
using UInt16 = Integer<u16, u16, I32>;
using Int32 = Integer<i32, u32, I32>;
using UInt32 = Integer<u32, u32, U32>;
using Int64 = Integer<i64, u64, I64>;
using UInt64 = Integer<u64, u64, U64>;

struct Boolean {
    using Storage = u8;
    using Value = I32;
    static HF_FN I32 decode(U32 bits) { return from(bits); }
    static HF_FN U32 encode(I32 x) { return math::bits_of(x); }
    template <class X>
    static HF_FN I32 from(X x) {
        return math::truth(x != 0);
    }
};

}  // namespace hf
