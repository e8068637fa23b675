// Where a padded load reads. Each rule takes a coordinate, or a pack of them, to one of an axis's `length`.
// It is exact within one length of the axis, and in range anywhere.
#pragma once

#include "registers.hpp"

namespace hf {

struct Edge {
    template <class T, class N>
    static HF_FN T fold(T at, N length) {
        const T last = T{} + (length - 1);
        const T above = math::disguised(at) < 0 ? T{} : at;
        return math::disguised(above) > last ? last : above;
    }
};

struct Wrap {
    template <class T, class N>
    static HF_FN T fold(T at, N length) {
        return Edge::fold(at < 0 ? at + length : at >= length ? at - length : at, length);
    }
};

/// With `Repeats` the mirror lies beside the last element, and otherwise on it.
template <int Repeats>
struct Mirror {
    template <class T, class N>
    static HF_FN T fold(T at, N length) {
        return Edge::fold(at < 0         ? -Repeats - at
                          : at >= length ? (2 * length - 2 + Repeats) - at
                                         : at,
                          length);
    }
};
using Reflect = Mirror<0>;
using Symmetric = Mirror<1>;

template <class T, class N>
HF_FN I32 is_within(T at, N length) {
    return math::truth((at >= 0) & (at < length));
}

}  // namespace hf
