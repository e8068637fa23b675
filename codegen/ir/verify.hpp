#pragma once

#include <span>
#include <string>

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// The rule that an instruction breaks, given the types of its operands. Empty if it breaks none.
std::string_view instruction_fault(const Instruction& instruction, std::span<const DataType> operands);

/// The first rule that a graph breaks, and where. Empty if it is sound. Any fault is one of the compiler.
std::string find_fault(const Graph& graph);

}  // namespace hipfuse::ir
