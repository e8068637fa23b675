#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse::reference {

/// Up to `count` distinct row-major indices, ordered so that every prefix is a fair sample: the first and
/// last elements, then short runs that lie by turns across the edges of the axes and anywhere at all.
std::vector<std::int64_t> sample_indices(const Dims& dims, std::int64_t count);

}  // namespace hipfuse::reference
