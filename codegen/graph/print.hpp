#pragma once

#include <string>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// The core graph, a line for each symbol, guard, input and node.
std::string print_graph(const GraphSpec& graph);

}  // namespace hipfuse
