#pragma once

#include <span>
#include <string>

#include "codegen/fusion/partition.hpp"

namespace hipfuse {

/// A line for each group: its stage, its domain, and the values that it reloads, computes and stores.
std::string print_groups(const ir::Graph& graph, std::span<const Group> groups);

}  // namespace hipfuse
