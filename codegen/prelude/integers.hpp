// The codecs of the integer types and boolean.
#pragma once

#include "primitives.hpp"

namespace hf {

/// An integer type that spans [lowest, highest].
template <class StorageType, class Register, i64 lowest, i64 highest>
struct Integer {
    using Storage = StorageType;
    using Value = Register;
    using Bits = math::Bits<Value>;

    static HF_FN Value decode(Bits bits) {
        if constexpr (sizeof(Storage) == 1 && lowest < 0) return bit_cast<Value>(bits << 24) >> 24;
        return bit_cast<Value>(bits);
    }

    static HF_FN Bits encode(Value x) { return math::bits_of(x) & static_cast<Storage>(-1); }

    template <class X>
    static HF_FN Value from(X x) {
        using math::as;
        constexpr bool is_wider = sizeof(X) > HF_PACK * sizeof(Storage);
        if constexpr (math::is_floating<X> && is_wider) {  // so X holds both limits exactly
            x = x == x ? x : X{};
            return math::convert<Value>(math::smaller(math::larger(x, as<X>(lowest)), as<X>(highest)));
        } else if constexpr (math::is_floating<X> && sizeof(X) < sizeof(Value)) {
            return from(math::convert<F64>(x));
        } else if constexpr (math::is_floating<X>) {
            const X limit = -as<X>(lowest);
            const Value inside = math::convert<Value>(math::abs(x) < limit ? x : X{});
            return x >= limit ? as<Value>(highest) : x <= -limit ? as<Value>(lowest) : inside;
        } else if constexpr (is_wider) {
            x = math::disguised(x);
            x = x < as<X>(lowest) ? as<X>(lowest) : x;
            return math::convert<Value>(x > as<X>(highest) ? as<X>(highest) : x);
        } else {
            return math::convert<Value>(x);
        }
    }
};

using Int8 = Integer<u8, I32, -128, 127>;
using UInt8 = Integer<u8, I32, 0, 255>;
using Int32 = Integer<u32, I32, -0x80000000LL, 0x7FFFFFFF>;
using Int64 = Integer<u64, I64, -0x7FFFFFFFFFFFFFFF - 1, 0x7FFFFFFFFFFFFFFF>;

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
