#pragma once

#include <map>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Gives each of these scans a board of so many words, on which its groups can form a chain. A board is a
/// spill that is filled with zeros, so the kernel that clears it follows from the usual rules.
void add_boards(ir::Graph& graph, const std::map<int, std::int64_t>& words_by_scan);

}  // namespace hipfuse
