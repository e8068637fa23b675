#pragma once

#include "codegen/base/program.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "src/cli/json.hpp"

namespace hipfuse::cli {

/// A kernel's arguments, as manifests and explanations list them.
Json arguments_json(const GraphSpec& graph, const ProgramKernel& kernel);

}  // namespace hipfuse::cli
