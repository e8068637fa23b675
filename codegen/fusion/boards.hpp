#pragma once

#include <map>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Gives each of these reductions a board of so many words, on which its groups post their totals. A board is
/// a spill that is filled with zeros, so the kernel that clears it follows from the usual rules.
void add_boards(ir::Graph& graph, const std::map<int, Extent>& words_by_value);

}  // namespace hipfuse
