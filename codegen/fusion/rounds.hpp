#pragma once

#include <functional>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Each round of reductions over a row that is not on chip costs a pass over memory. Two kinds of sum need
/// not wait for the round before them, since a reducer keeps all that they need: that of exp(x - max x), and
/// those of x less its mean and of the square. Says whether the graph changed.
bool merge_rounds(ir::Graph& graph, const std::function<bool(int value)>& reads_again);

}  // namespace hipfuse
