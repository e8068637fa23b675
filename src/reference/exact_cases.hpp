#pragma once

#include <cstdint>
#include <vector>

#include "src/reference/cases.hpp"

// Graphs in which every element has one right value, over extreme inputs. They aim at a vendor's compiler,
// whose faults lie where it merges a few cheap operations into one instruction.
namespace hipfuse::reference {

/// A few trees of operations, mostly on integers, some of them reduced. Each graph draws on a few modes only,
/// so that those often meet.
Case exact_case(std::uint64_t seed);

/// The graphs that between them have a chain of every two and every three cheap modes in a compute type.
/// Indices past the count go round again, with other operands in other places.
std::int64_t chain_case_count(DataType type);
Case chain_case(DataType type, std::int64_t index);

/// What some compiler is known to get wrong, in every spelling.
std::vector<Case> compiler_fault_cases();

/// The graph over inputs that are rich in limits, powers of two and small numbers.
Case with_extreme_inputs(const GraphSpec& graph, std::uint64_t seed);

}  // namespace hipfuse::reference
