// The codecs of float and double, and selection. A codec has the type's `Storage` in memory and its `Value`
// in a register; `decode` and `encode` go between a value and its bits, and `from` converts with one
// rounding.
#pragma once

#include "registers.hpp"

namespace hf {

template <class Element, class StorageType>
struct NativeFloat {
    using Storage = StorageType;
    using Value = Pack<Element>;
    static HF_FN Value decode(Pack<Storage> bits) { return bit_cast<Value>(bits); }
    static HF_FN Pack<Storage> encode(Value x) { return bit_cast<Pack<Storage>>(x); }
    template <class X>
    static HF_FN Value from(X x) {
#ifdef HF_NVIDIA
        // ptxas folds what is done to a truth value in double into a choice, and drops a zero's sign there.
        if constexpr (sizeof(Element) == 8 && !math::is_floating<X>) x = math::disguised(x);
#endif
        return math::convert<Value>(x);
    }
    /// Of up to 16 bits. Two additions, since a GPU converts integers at an eighth of the rate at which it
    /// adds.
    static HF_FN F32 from_narrow(I32 x) { return bit_cast<F32>(x + 0x4B400000) - 0x1.8p23F; }
};

using Float = NativeFloat<float, u32>;
using Double = NativeFloat<double, u64>;

template <class T>
HF_FN T select(I32 nonzero_means_first, T first, T second) {
    if constexpr (HF_PACK > 1 && sizeof(T) > sizeof(I32)) {
        return math::convert<I64>(nonzero_means_first) != 0 ? first : second;
    } else {
        return nonzero_means_first != 0 ? first : second;
    }
}

}  // namespace hf
