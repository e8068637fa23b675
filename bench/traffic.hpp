#pragma once

#include <cstdint>

#include "codegen/graph/graph_spec.hpp"

// The least work that a graph asks for, judged from the graph alone and never from its kernels.
namespace hipfuse::bench {

inline constexpr std::int64_t sector_size = 32;

/// The bytes of all input and output elements, each counted once.
std::int64_t element_bytes(const GraphSpec& graph);

/// The bytes of the sectors that a tensor's elements touch, if its lowest element starts one.
std::int64_t sector_bytes(const TensorSpec& tensor);

/// Of those, the sectors that it fills only in part. Memory must read such a sector to write it.
std::int64_t partial_sector_bytes(const TensorSpec& tensor);

/// A rough count of instructions, from the costs in the table of modes.
double instruction_count(const GraphSpec& graph);

}  // namespace hipfuse::bench
