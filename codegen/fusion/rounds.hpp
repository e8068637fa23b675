#pragma once

#include <functional>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// Each round of a split reduction costs two launches and a pass over memory. The sum of exp(x - max x) need
/// not wait for the maximum, since the reducer of LOGSUMEXP keeps both. Says whether the graph changed.
bool merge_rounds(ir::Graph& graph, const std::function<bool(int value)>& is_split);

}  // namespace hipfuse
