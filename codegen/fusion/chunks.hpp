#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Whether any kernel can have this value for next to nothing: a load, an index or a scalar.
bool is_leaf(const ir::Graph& graph, int value);

/// Parts the values into stretches that each fit a kernel's limits on size and arguments, and gives the first
/// of each. A stretch ends where least would go through memory, which is between kernels wherever it can be.
std::vector<int> find_chunks(const ir::Graph& graph, bool has_runtime_sizes);

}  // namespace hipfuse
