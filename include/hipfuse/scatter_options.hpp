#pragma once

#include <hipfuse/enums.hpp>

namespace hipfuse {

struct ScatterOptions {
    OutOfRange out_of_range = OutOfRange::ERROR;
    /// A promise that no place is written twice, which saves finding the last write. If it is broken, each
    /// element there is that of any one write.
    bool unique = false;
    /// ADD, MIN, MAX or, of integers, MUL: the values combine with the base instead of replacing it.
    ReductionMode combine = ReductionMode::NOT_SET;
    /// Adds floats as fixed-point numbers, whose order does not matter.
    bool is_deterministic = false;
};

}  // namespace hipfuse
