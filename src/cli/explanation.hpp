#pragma once

#include <string>

#include "codegen/program/explanation.hpp"
#include "src/cli/compiled_graph.hpp"

// The forms in which `explain` shows a program to other programs.
namespace hipfuse::cli {

std::string explanation_json(const CompiledGraph& compiled);
std::string explanation_dot(const CompiledGraph& compiled);

}  // namespace hipfuse::cli
