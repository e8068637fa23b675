#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// The leaves behind a single number that is so quickly computed that no kernel stores it; else 0.
int leaves_of_number(const ir::Graph& graph, int value);

/// Parts the values into stretches that each fit a kernel's limits on size and arguments, and gives the first
/// of each. A stretch ends where least would go through memory, which is between kernels wherever it can be.
std::vector<int> find_chunks(const ir::Graph& graph, bool has_runtime_sizes);

}  // namespace hipfuse
