// COPYSIGN.
#pragma once

#include "primitives.hpp"

namespace hf::op {

template <class T>
HF_FN T copysign(T a, T b) {
    return math::with_sign(math::abs(a), b);
}

}  // namespace hf::op
