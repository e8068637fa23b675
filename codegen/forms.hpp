#pragma once

#include <string>

#include "codegen/compile.hpp"

// The forms that a graph takes on its way through the compiler, for people who work on it.
namespace hipfuse {

/// What `hipfuse explain --ir` prints: each form under a heading, down to each kernel's own source.
std::string print_forms(const GraphSpec& graph, const Target& target, const CompileOptions& options = {});

/// The first rule that any form breaks, and where. Empty if all are sound.
std::string find_fault_in_forms(const GraphSpec& graph, const Target& target,
                                const CompileOptions& options = {});

}  // namespace hipfuse
