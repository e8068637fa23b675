#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// By value, whether anything that leaves the graph needs it.
std::vector<bool> find_live_values(const Graph& graph);

/// Drops the stores to spills that nothing loads. Gives, by value, whether it still reaches an output.
std::vector<bool> drop_unused_spills(Graph& graph);

/// The values that reach an output, in their present order.
std::vector<int> live_values(const Graph& graph);

/// The same values, each as late as possible, so that a cut at any point has few of them to store.
std::vector<int> depth_first_order(const Graph& graph);

/// Puts the outputs and values of each of a crowd's components side by side, so that no cut need part them.
void keep_components_together(Graph& graph);

/// Renumbers the graph to hold just these values, in this order.
void keep_values(Graph& graph, const std::vector<int>& order);

}  // namespace hipfuse::ir
