#pragma once

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// Fails unless the graph is one that the Builder could have finished: complete, in dependency order, and
/// with all that its nodes assume of its symbols already among its guards.
void verify_graph(const GraphSpec& graph);

}  // namespace hipfuse
