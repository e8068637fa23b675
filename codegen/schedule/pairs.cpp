// GPU schedules for reductions over all pairs of two small arrays. Arithmetic bounds these, and no operand is
// worth a wide load.
#include <algorithm>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

constexpr int longest_held_axis = 4;
constexpr int most_instructions = 1024;  // of a tile

}  // namespace

/// A lane keeps a few points of one array in registers, and walks the other. Neighbouring lanes take the same
/// point of that, so one read serves many.
std::optional<Schedule> plan_pairs(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const Target& target = problem.target;
    const bool has_rows = !axes_where(geometry, &Geometry::Axis::is_row).empty();
    const auto flag = has_rows ? &Geometry::Axis::is_row : &Geometry::Axis::is_split;
    std::vector<int> reduced = axes_where(geometry, flag);
    std::vector<int> kept = axes_where(geometry, flag, false);
    const auto extent = [&](int axis) { return geometry.axes[axis].extent.bound; };
    const bool has_small_operands = std::ranges::all_of(geometry.operands, [&](const Geometry::Operand& own) {
        return own.footprint / std::max(own.bytes, 1) <= geometry.points() / 16;
    });
    if (problem.body.sweeps > 1 || !has_small_operands || geometry.axes.size() < 2 ||
        geometry.points() < std::int64_t{target.compute_units} * target.lanes_per_unit)
        return std::nullopt;

    int held = -1;
    if (!kept.empty() && !geometry.axes[kept[0]].extent.is_runtime && extent(kept[0]) <= longest_held_axis) {
        held = kept[0];
        kept.erase(kept.begin());
    }
    // With nothing kept, the longest axis stands in.
    std::vector<int>& source = kept.empty() ? reduced : kept;
    if (kept.empty() && reduced.size() < 2) return std::nullopt;
    const int across_axis = std::ranges::max(source, {}, extent);
    std::erase(source, across_axis);
    if (reduced.empty() || extent(across_axis) < target.wave_size) return std::nullopt;
    const int down_axis = std::ranges::max(reduced, {}, extent);

    for (const Geometry::Operand& operand : geometry.operands) {
        if (!geometry.repeats(operand, across_axis) && !geometry.repeats(operand, down_axis))
            return std::nullopt;
    }

    const int cost = std::max(problem.body.cost, 1) * (held < 0 ? 1 : static_cast<int>(extent(held)));
    const int tile = std::clamp(most_instructions / cost, 1, 16);
    Factors across{target.wave_size, std::min(tile, 4)};
    const std::int64_t points_across =
        geometry.points() / geometry.extent_of(reduced).bound / (held < 0 ? 1 : extent(held));
    const auto groups = [&] { return points_across / across.span(); };
    const std::int64_t enough = std::int64_t{2} * target.compute_units;
    while (across.lanes > 1 && groups() < enough) across.lanes /= 2;
    Factors down;
    if (groups() < enough * (usual_lanes / across.lanes)) {
        down.lanes = std::min(usual_lanes / across.lanes, power_of_two_above(extent(down_axis)));
    }
    across.lanes = usual_lanes / down.lanes;
    down.unroll = static_cast<int>(
        std::min<std::int64_t>(tile / across.unroll, ceil_div(extent(down_axis), down.lanes)));

    Schedule schedule{"pairs"};
    schedule.add({across_axis}, across);
    schedule.add({down_axis}, down);
    if (held >= 0) schedule.add({held}, {.vector = static_cast<int>(extent(held))});
    add_remaining_axes(geometry, schedule);
    if (!has_rows) share_out_split_axes(problem, schedule);
    return schedule;
}

}  // namespace hipfuse
