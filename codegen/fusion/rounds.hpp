#pragma once

#include <functional>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Each round of reductions over a row that is not on chip costs a pass over memory. Two kinds of sum need
/// not wait for the round before them, since a reducer keeps all that they need: that of exp(x - max x), and
/// those of x less its mean and of the square. Says whether the graph changed.
bool merge_rounds(ir::Graph& graph, const std::function<bool(int value)>& reads_again);

/// Where exp(x - max x) serves only as a term of the sum, a GPU's estimate needs no correction: its error
/// grows as the term's weight falls.
void roughen_exponentials(ir::Graph& graph);

}  // namespace hipfuse
