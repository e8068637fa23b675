#pragma once

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

enum class SelfOverlap : std::uint8_t { no, yes, undecided };

/// Whether two elements of a layout share an offset. The layout's span must fit in 63 bits.
SelfOverlap find_self_overlap(const Dims& dims, const Dims& strides);

}  // namespace hipfuse
