#pragma once

#include <vector>

#include "bench/workload.hpp"

// The sets of graphs that are made by rule.
namespace hipfuse::bench {

/// Float sums over [2^k, 2^(26-k)] along each axis, for k from 0 to 26.
std::vector<Workload> sum_workloads();

/// Both softmax workloads on half-masked rows and on logits scaled by 20, and a graph too small to take any
/// time.
std::vector<Workload> corner_workloads();

/// Cuts the outer axes to powers of two until the graph has no more than so many bytes.
GraphSpec shrink(GraphSpec graph, std::int64_t most_bytes);

/// Each graph of more than 30 MB cut down to three sizes from 1 to 30 MB. Smaller ones stay as they are.
std::vector<Workload> shrink_workloads(const std::vector<Workload>& workloads);

/// 200 seeded random graphs of 100 MB or more, with floors that count whole sectors and forced re-reads.
std::vector<Workload> sweep_workloads(int seed = 0);

/// The kernels of examples/inference_kernels.hpp at the sizes of an 8B model. Their floors leave out the rows
/// that no index names.
std::vector<Workload> inference_workloads(std::int64_t tokens);

/// The same at 1, 16 and 256 tokens.
std::vector<Workload> decoding_workloads();

/// Graphs of several structures, each with about this many nodes. They are for planning, not for running.
std::vector<GraphSpec> growth_graphs(int nodes);

}  // namespace hipfuse::bench
