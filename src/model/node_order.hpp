#pragma once

#include <vector>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// The index of the node that writes each tensor, or -1. Fails on a tensor with two writers.
std::vector<int> find_producers(const GraphSpec& graph);

/// Puts producers before their consumers. Nodes already in such an order keep it. Fails on a cycle.
/// An input may be missing, as -1.
void sort_nodes(GraphSpec& graph);

}  // namespace hipfuse
