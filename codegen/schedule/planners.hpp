#pragma once

#include <optional>

#include "codegen/schedule/layout.hpp"
#include "codegen/schedule/schedule.hpp"

// The heuristics behind choose_schedule, one file each.
namespace hipfuse {

Schedule plan_pointwise(const Problem& problem);
/// None unless loads read one array at several places along an outer axis.
std::optional<Schedule> plan_stencil(const Problem& problem);
Schedule plan_transpose(const Problem& problem, const std::vector<int>& crossing);
/// Whether a schedule without slabs would move some large operand in scraps.
bool needs_slabs(const Problem& problem, const Schedule& direct);
std::optional<Schedule> plan_slabs(const Problem& problem);
Schedule plan_reduction(const Problem& problem);
/// None unless every operand is far smaller than the points that are reduced.
std::optional<Schedule> plan_pairs(const Problem& problem);
Schedule plan_scan(const Problem& problem);
std::int64_t chain_board_words(Problem problem);
/// None unless a norm has a board, and rows that are too long for the chip but short enough for the last
/// cache.
std::optional<Schedule> plan_lagged(const Problem& problem);
Extent lagged_board_words(const Problem& problem);
Schedule plan_cpu(const Problem& problem);
/// Sets a CPU's prefetches, and the stores that skip its caches.
void tune_for_cpu_memory(const Problem& problem, Schedule& schedule);
Schedule plan_invariant(const Problem& problem);
ir::AxisMask invariant_axes_to_split(const Problem& problem);

/// Elements in one of a CPU's SIMD values.
inline int pack_width(const Problem& problem) {
    return problem.target.vector_bytes / (problem.body.has_wide_values ? 8 : 4);
}

/// Lanes in a group, where nothing asks for another number.
inline constexpr int usual_lanes = 256;

/// The longest row that a kernel holds on chip while it accumulates across rows.
inline constexpr int max_hosting_row = 16384;

/// Sets how much of the split axes one group reduces.
void share_out_split_axes(const Problem& problem, Schedule& schedule);

/// Adds the axes that no run has yet: a run for the reduced ones, then one for the rest.
void add_remaining_axes(const Geometry& geometry, Schedule& schedule);

/// How many groups further on a GPU's group should ask for memory; 0 if the loads fit the cache anyway.
int groups_to_look_ahead(const Problem& problem, const Schedule& schedule);

bool is_looped(const Geometry& geometry, const Schedule& schedule);
std::int64_t count_groups(const Geometry& geometry, const Schedule& schedule);

}  // namespace hipfuse
