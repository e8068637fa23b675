// GPU schedules for operands that disagree on the order of the axes. A group takes a tile that is long in the
// fast axes of each of them.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

/// Where everything is aligned, a lane takes a small square and turns it in its own registers.
std::optional<Schedule> plan_in_registers(const Problem& problem, const std::vector<int>& crossing) {
    const Geometry& geometry = problem.geometry;
    const int across = own_order(geometry.operands[crossing[0]])[0];
    if (across == 0 || problem.body.sweeps > 1) return std::nullopt;
    // With 4 bytes an element there is time for shared memory, whose tile has longer edges.
    const std::int64_t shorter_side =
        std::min(geometry.axes[0].extent.bound, geometry.axes[across].extent.bound);
    if (traffic_of(geometry).narrowest >= 4 && geometry.operands[crossing[0]].bytes >= 4 &&
        shorter_side >= 256)
        return std::nullopt;

    int words = 0;
    std::array<int, 2> narrowest{8, 8};
    std::array<int, 2> widest_stored{1, 1};
    for (const Operand& operand : geometry.operands) {
        if (!is_heavy(geometry, operand)) continue;
        words += operand.bytes;
        const int side = operand.strides[0].bound == 1 ? 0 : 1;
        narrowest[side] = std::min(narrowest[side], operand.bytes);
        if (operand.is_written) widest_stored[side] = std::max(widest_stored[side], operand.bytes);
    }
    Schedule schedule{"transpose"};
    for (const int axis : {0, across}) {
        const Size& extent = geometry.axes[axis].extent;
        const int side = axis == 0 ? 0 : 1;
        const int wide =
            std::min(problem.target.vector_bytes / std::max(narrowest[side], widest_stored[side]), 8);
        const bool is_short = !extent.is_runtime && extent.value <= 8 && extent.value % wide != 0;
        schedule.add({axis}, {.vector = is_short ? static_cast<int>(extent.value) : wide});
    }
    add_remaining_axes(geometry, schedule);
    Factors& first = schedule.runs[0].factors;
    Factors& second = schedule.runs[1].factors;

    const std::int64_t second_vectors = ceil_div(geometry.axes[across].extent.bound, second.vector);
    if (first.vector == geometry.axes[0].extent.bound ||
        second.vector == geometry.axes[across]
                             .extent.bound) {  // the long side serves both layouts, so it needs a full vector
        (first.vector == geometry.axes[0].extent.bound ? second : first).vector =
            std::min(vector_width(problem), 8);
    }
    if (first.vector * second.vector * std::max(words, problem.body.cost / 4) > 512) return std::nullopt;

    for (int id = 0; id < std::ssize(geometry.operands); ++id) {
        const Operand& operand = geometry.operands[id];
        const bool matters = is_heavy(geometry, operand) || std::ranges::count(crossing, id) > 0;
        const Chunk chunk = find_chunk(problem, schedule, id);
        if (matters && chunk.width * operand.bytes < 8) return std::nullopt;
        // Where a lane's stores are adjacent, each instruction would write only parts of its sectors.
        if (!matters || !operand.is_written || operand.strides[chunk.run == 0 ? across : 0].is(0)) continue;
        if (chunk.run < 0) return std::nullopt;
        const int adjacent = schedule.runs[chunk.run].factors.vector *
                             (chunk.outer < 0 ? 1 : schedule.runs[chunk.outer].factors.vector);
        if (adjacent > chunk.width) return std::nullopt;
    }

    const int lanes = first.vector * second.vector > 32 ? usual_lanes / 2 : usual_lanes;
    second.lanes = std::min(power_of_two_above(second_vectors), first.vector * second.vector > 32 ? 32 : 16);
    first.lanes = std::min(power_of_two_above(ceil_div(geometry.axes[0].extent.bound, first.vector)),
                           lanes / second.lanes);
    second.lanes = std::min(power_of_two_above(ceil_div(geometry.axes[across].extent.bound, second.vector)),
                            lanes / first.lanes);
    schedule.runs.back().factors.lanes *= lanes / schedule.lanes();
    return schedule;
}

/// Doubles the tile along whichever order has the shortest contiguous stretch in it.
std::vector<int> grow_tile(const Geometry& geometry, const std::vector<std::vector<int>>& orders,
                           const std::vector<int>& element_bytes, int points) {
    std::vector<int> tile(geometry.axes.size(), 1);
    for (int size = 1; size < points; size *= 2) {
        int chosen = 0;
        std::int64_t shortest = INT64_MAX;
        for (std::size_t id = 0; id < orders.size(); ++id) {
            std::int64_t stretch = element_bytes[id];
            for (const int axis : orders[id]) {
                const std::int64_t extent = geometry.axes[axis].extent.bound;
                stretch *= std::min<std::int64_t>(extent, tile[axis]);
                if (tile[axis] >= extent) continue;
                if (stretch < std::exchange(shortest, std::min(shortest, stretch))) chosen = axis;
                break;
            }
        }
        if (shortest == INT64_MAX && size >= usual_lanes) break;
        tile[chosen] *= 2;
    }
    return tile;
}

/// The positions that tiles cover for each point.
double padding(const Geometry& geometry, const std::vector<int>& tile) {
    double ratio = 1;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
        const std::int64_t extent = geometry.axes[axis].extent.bound;
        ratio *= static_cast<double>(round_up(extent, tile[axis])) / static_cast<double>(extent);
    }
    return ratio;
}

/// Hands out the lanes along an order of runs. What a lane must cover beyond that is unrolled.
std::vector<Factors> cover(const std::vector<int>& spans, const std::vector<int>& order) {
    std::vector<Factors> factors(spans.size());
    int lanes = usual_lanes;
    for (const int run : order) {
        factors[run].lanes = std::min(spans[run], lanes);
        factors[run].unroll = spans[run] / factors[run].lanes;
        lanes /= factors[run].lanes;
    }
    return factors;
}

/// A sector that two groups share is written twice, and read in between. Where the output's rows start out of
/// step, each row of a tile is therefore moved back to a sector's edge, by less than this many elements.
int sector_peel(const Problem& problem, const std::vector<int>& crossing) {
    const Geometry& geometry = problem.geometry;
    const Operand& anchor = geometry.operands[geometry.anchor];
    const bool stages_outputs =
        std::ranges::any_of(crossing, [&](int id) { return geometry.operands[id].is_written; });
    if (!anchor.is_written || !anchor.strides[0].is(1) || stages_outputs ||
        problem.body.accumulator_words > 0)
        return 0;
    const int sector = sector_bytes / anchor.bytes;
    return aligned_width(problem, {0}, sector) < sector &&
                   geometry.axes[0].extent.bound >= std::int64_t{128} * sector
               ? sector
               : 0;
}

Schedule plan_staged(const Problem& problem, const std::vector<int>& crossing) {
    const Geometry& geometry = problem.geometry;
    std::vector<std::vector<int>> orders{first_axes(geometry.axes.size())};
    std::vector<int> element_bytes{std::max(geometry.operands[geometry.anchor].bytes, 1)};
    std::vector<std::vector<int>> members(1);
    for (const int id : crossing) {
        const std::vector<int> order = own_order(geometry.operands[id]);
        const auto known = std::find(orders.begin() + 1, orders.end(), order) - orders.begin();
        if (known == std::ssize(orders)) {
            orders.push_back(order);
            element_bytes.push_back(geometry.operands[id].bytes);
            members.emplace_back();
        }
        members[known].push_back(id);
    }

    const bool has_wide_elements = problem.body.has_wide_values || traffic_of(geometry).per_point() >= 8;
    int per_lane = has_wide_elements ? 8 : 16;
    while (per_lane > 1 &&
           per_lane * std::max<std::int64_t>(std::ssize(geometry.operands), problem.body.cost / 16) > 96)
        per_lane /= 2;
    const int peel = sector_peel(problem, crossing);
    if (peel > 0) element_bytes[0] = std::max(element_bytes[0] / 2, 1);  // for less overlap between tiles
    // A short row that is out of step goes whole, so that the tile's rows follow one another in the output.
    const Operand& anchor = geometry.operands[geometry.anchor];
    const int sector = sector_bytes / std::max(anchor.bytes, 1);
    if (anchor.is_written && geometry.axes[0].extent.bound <= usual_lanes &&
        aligned_width(problem, {0}, sector) < sector) {
        for (int& bytes : std::span(element_bytes).subspan(1)) bytes *= 16;
    }
    std::vector<int> tile = grow_tile(geometry, orders, element_bytes, per_lane * usual_lanes);
    // These kernels are short of instructions, and a position outside the tensor takes as many as one inside.
    const std::vector<int> smaller =
        grow_tile(geometry, orders, element_bytes, std::max(per_lane / 2, 1) * usual_lanes);
    if (padding(geometry, smaller) * 1.06 < padding(geometry, tile)) tile = smaller;

    Schedule schedule{"transpose"};
    std::vector<int> run_of(tile.size(), -1);
    std::vector<int> spans;
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
        if (tile[axis] == 1) continue;
        run_of[axis] = static_cast<int>(spans.size());
        spans.push_back(tile[axis]);
        schedule.add({axis});
    }
    add_remaining_axes(geometry, schedule);
    spans.resize(schedule.runs.size(), 1);
    if (tile[0] >= 2 * peel && std::int64_t{8} * tile[0] <= geometry.axes[0].extent.bound)
        schedule.peel = peel;
    const std::vector<Factors> factors = cover(spans, first_axes(spans.size()));
    for (std::size_t run = 0; run < spans.size(); ++run) schedule.runs[run].factors = factors[run];

    for (std::size_t id = 1; id < orders.size(); ++id) {
        Staging staging{.operands = members[id]};
        for (const int axis : orders[id]) {
            if (run_of[axis] >= 0) staging.order.push_back(run_of[axis]);
        }
        for (const int run : first_axes(spans.size())) {
            if (std::ranges::count(staging.order, run) == 0) staging.order.push_back(run);
        }
        staging.factors = cover(spans, staging.order);
        staging.factors[0].unroll += static_cast<int>(ceil_div(schedule.peel, staging.factors[0].lanes));
        // An output that repeats is written by one of the lanes that hold it, which needs no turning.
        std::erase_if(staging.operands, [&](int operand) {
            return geometry.operands[operand].is_written && orders[id].size() < geometry.axes.size();
        });
        if (!staging.operands.empty()) schedule.stagings.push_back(std::move(staging));
    }
    return schedule;
}

}  // namespace

Schedule plan_transpose(const Problem& problem, const std::vector<int>& crossing) {
    std::optional<Schedule> schedule = plan_in_registers(problem, crossing);
    if (!schedule) schedule = plan_staged(problem, crossing);
    share_out_split_axes(problem, *schedule);
    return *schedule;
}

}  // namespace hipfuse
