#pragma once

#include <cstddef>

namespace hipfuse {

inline constexpr std::size_t max_rank = 16;
inline constexpr std::size_t max_nodes = 100'000;
inline constexpr std::size_t max_tensors = 4 * max_nodes;
inline constexpr std::size_t max_concat_inputs = 1024;

/// Readers call these as a graph grows, so that a huge one is refused before it is held in memory.
void check_node_count(std::size_t count);
void check_tensor_count(std::size_t count);

}  // namespace hipfuse
