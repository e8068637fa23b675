#pragma once

#include <string>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"
#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// What `hipfuse explain` prints of the program that `compile_graph` made of this graph for this target.
std::string explain_program(const GraphSpec& graph, const Target& target, const Program& program);

/// The name of a node's mode, like "gelu_fwd" or "reduce_max".
std::string operation_name(const NodeSpec& node);

}  // namespace hipfuse
