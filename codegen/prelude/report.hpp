// The report of an index out of range. Any of several codes may be the one that stays.
#pragma once

#include "registers.hpp"

namespace hf {

HF_FN void report(u32* status, i32 code, bool is_live) {
    if (__builtin_expect(is_live && code != 0, 0)) *static_cast<volatile u32*>(status) = code;
}

}  // namespace hf
