// GPU schedules for operands whose layouts give no wide accesses. These pass through shared memory as slabs,
// so the tile's shape serves memory alone, and the lanes cover it in whichever way takes least work.
#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/schedule/planners.hpp"
#include "codegen/schedule/slab_tile.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;
using Offsets = std::array<std::int64_t, shared_banks>;

constexpr std::size_t most_spread_axes = 3;

struct Spread {
    std::vector<int> order;  // the axes that the lanes count through, fastest first
    std::vector<int> lanes;  // by axis
    std::vector<int> slabs;  // the operands that are quicker to reach through one
    double cycles = INFINITY;
};

/// The offsets in bytes of adjacent lanes, given the step along each axis.
template <class StepOf>
Offsets lane_offsets(const Spread& spread, StepOf step_of) {
    Offsets offsets{};
    int filled = 1;
    for (const int axis : spread.order) {
        const std::int64_t step = step_of(axis);
        const int before = filled;
        for (; filled < std::min(before * spread.lanes[axis], shared_banks); ++filled)
            offsets[filled] = offsets[filled - before] + step;
    }
    return offsets;
}

/// The lines of memory that one access of those lanes touches, on average.
double lines_touched(const Operand& operand, const Spread& spread) {
    Offsets offsets =
        lane_offsets(spread, [&](int axis) { return operand.strides[axis].bound * operand.bytes; });
    std::ranges::sort(offsets);
    double lines = 1;
    for (int lane = 1; lane < shared_banks; ++lane)
        lines += std::min(static_cast<double>(offsets[lane] - offsets[lane - 1]) / line_bytes, 1.0);
    return lines;
}

/// The turns of one access to a slab, and of its share of the copy.
double slab_turns(const Operand& operand, const Slab& slab, const Spread& spread) {
    return 0.75 * operand.bytes + bank_turns(lane_offsets(spread, [&](int axis) {
               const auto side = std::ranges::find(slab.sides, axis, &Slab::Side::axis);
               return side == slab.sides.end() ? 0 : side->pitch * operand.bytes;
           }));
}

class LaneSpreader {
public:
    LaneSpreader(const Problem& problem, const SlabTile& tile)
        : problem_(problem), geometry_(problem.geometry), tile_(tile) {}

    Spread choose() && {
        const Spread none{.lanes = std::vector(tile_.lengths.size(), 1)};
        if (product(tile_.lengths) > std::int64_t{16} * usual_lanes) extend(none, usual_lanes);
        if (best_.order.empty()) extend(none, usual_lanes / 2);
        return std::move(best_);
    }

private:
    /// A side that is not the whole axis must be covered exactly.
    int most_lanes(int axis) const {
        const int length = tile_.lengths[axis];
        return length >= geometry_.axes[axis].extent.bound ? power_of_two_above(length) : length & -length;
    }

    /// Tries each axis next, with each count of lanes.
    void extend(Spread spread, int lanes) {
        const auto taken = static_cast<int>(product(spread.lanes));
        std::vector<int> rest = first_axes(spread.lanes.size());
        std::erase_if(rest, [&](int axis) { return tile_.lengths[axis] == 1 || spread.lanes[axis] > 1; });
        if (taken == lanes) {
            spread.order.insert(spread.order.end(), rest.begin(), rest.end());
            estimate(spread);
            if (spread.cycles < best_.cycles && fits(spread)) best_ = std::move(spread);
            return;
        }
        if (spread.order.size() == most_spread_axes) return;
        for (const int axis : rest) {
            spread.order.push_back(axis);
            for (int count = std::min(most_lanes(axis), lanes / taken); count > 1; count /= 2) {
                spread.lanes[axis] = count;
                extend(spread, lanes);
            }
            spread.lanes[axis] = 1;
            spread.order.pop_back();
        }
    }

    /// Whether shared memory also has room for the lanes, and the groups of a cluster, to exchange a total.
    bool fits(const Spread& spread) const {
        std::array<int, 2> bytes{};
        for (const int id : spread.slabs) {
            if (const auto& slab = tile_.slabs[id])
                bytes[geometry_.operands[id].is_written ? 1 : 0] += slab->bytes;
        }
        std::int64_t slots = product(spread.lanes);
        if (tile_.cluster > 1)
            slots +=
                tile_.cluster * slots / spread.lanes[axes_where(geometry_, &Geometry::Axis::is_row).back()];
        return std::ranges::max(bytes) + 2 * slots * (problem_.body.has_wide_values ? 8 : 4) +
                   mailbox_bytes <=
               problem_.target.shared_bytes;
    }

    /// A compute unit issues four instructions a cycle, and beside them serves one turn of memory.
    void estimate(Spread& spread) const {
        const BodyTraits& body = problem_.body;
        std::vector<int> held;
        double totals = body.accumulator_words;
        int reducing_lanes = 1;
        for (std::size_t axis = 0; axis < spread.lanes.size(); ++axis) {
            held.push_back(static_cast<int>(ceil_div(tile_.lengths[axis], spread.lanes[axis])));
            if (geometry_.axes[axis].is_row || geometry_.axes[axis].is_split) {
                reducing_lanes *= spread.lanes[axis];
            } else {
                totals *= held[axis];
            }
        }
        const auto elements = static_cast<double>(product(held));
        // A single sweep combines its totals once for several tiles.
        double instructions = 40 + elements * (body.cost + 2) +
                              totals * (8 + 6 * std::log2(reducing_lanes)) * (body.sweeps > 1 ? 2 : 0.5);
        double turns = 0;
        for (int id = 0; id < std::ssize(geometry_.operands); ++id) {
            const Operand& operand = geometry_.operands[id];
            if (operand.bytes == 0) continue;
            double accesses = 1;
            for (std::size_t axis = 0; axis < held.size(); ++axis)
                accesses *= operand.strides[axis].is(0) ? 1 : held[axis];
            const double direct = lines_touched(operand, spread) * turns_per_line(id);
            const std::optional<Slab>& slab = tile_.slabs[id];
            const double copied = slab ? slab_turns(operand, *slab, spread) : INFINITY;
            if (copied < direct) spread.slabs.push_back(id);
            turns += accesses * std::min(direct, copied);
            instructions += accesses * (copied < direct ? 1 + operand.bytes : 3);
        }
        spread.cycles = std::hypot(instructions / 4, 0.6 * turns) * std::max(elements / 64, 1.0);
    }

    /// Small requests cost most where they write, or where nothing but reads keeps memory busy.
    double turns_per_line(int id) const {
        const Operand& operand = geometry_.operands[id];
        if (!tile_.slabs[id]) return is_heavy(geometry_, operand) ? 4 : 1;
        if (operand.is_written) return 2.5;
        return problem_.body.accumulator_words > 0 && problem_.body.sweeps == 1 ? 2 : 1.5;
    }

    const Problem& problem_;
    const Geometry& geometry_;
    const SlabTile& tile_;
    Spread best_;
};

/// Neighbouring groups share lines, so they count first along the cut side that has the fewest tiles.
int fastest_run(const Geometry& geometry, const SlabTile& tile, const Schedule& schedule) {
    const auto first = std::ranges::min_element(schedule.runs, {}, [&](const Run& run) {
        const Geometry::Axis& axis = geometry.axes[run.axes[0]];
        const int length = tile.lengths[run.axes[0]];
        const bool is_cut = length < axis.extent.bound && (tile.cluster == 1 || axis.is_row);
        return std::tuple(!is_cut, length < 8,
                          length < 8 ? run.axes[0] : ceil_div(axis.extent.bound, length));
    });
    return static_cast<int>(first - schedule.runs.begin());
}

bool staging_is_wasteful(const Problem& problem, const Schedule& staged) {
    const std::int64_t row = problem.geometry.axes[0].extent.bound;
    // Slabs would share sectors with other groups. That pays only if a staged fast axis is under a sector.
    if (staged.peel > 0) {
        return std::ranges::any_of(staged.stagings[0].operands, [&](int id) {
            const Operand& operand = problem.geometry.operands[id];
            return is_heavy(problem.geometry, operand) &&
                   problem.geometry.axes[own_order(operand)[0]].extent.bound * operand.bytes < sector_bytes;
        });
    }
    if (problem.body.sweeps > 1 && (row > 64 || is_looped(problem.geometry, staged))) return true;
    const auto sides =
        std::ranges::count_if(staged.runs, [](const Run& run) { return run.factors.span() > 1; });
    const bool is_square = problem.body.accumulator_words == 0 && sides == 2 && row >= 256 &&
                           staged.runs[1].factors.span() >= 32;
    return !is_square && traffic_of(problem.geometry).narrowest < 4;
}

/// Whether a transposing tile reaches a large operand, unstaged, in single elements or single sectors.
bool is_turned_in_scraps(const Problem& problem, const Schedule& direct) {
    const Geometry& geometry = problem.geometry;
    std::vector<int> turned = crossing_operands(geometry);
    if (direct.stagings.empty()) turned.push_back(geometry.anchor);
    for (const Staging& staging : direct.stagings)
        std::erase_if(turned, [&](int id) { return std::ranges::count(staging.operands, id) > 0; });
    std::vector<int> tile(geometry.axes.size(), 1);
    for (const Run& run : direct.runs) tile[run.axes[0]] = run.factors.span();
    return std::ranges::any_of(turned, [&](int id) {
        const Operand& operand = geometry.operands[id];
        if (!is_heavy(geometry, operand)) return false;
        const std::optional<Slab> slab = lay_out_slab(geometry, operand, tile);
        return find_chunk(problem, direct, id).width == 1 ||
               (slab && slab->length * operand.bytes < 2 * sector_bytes);
    });
}

/// Whether a reduction that peels rows of a narrow type would fetch an input, such as a weight, in pieces.
bool is_out_of_step_with_peel(const Problem& problem, const Schedule& direct, int id) {
    const Operand& operand = problem.geometry.operands[id];
    return direct.peel > 0 && direct.runs[0].factors.vector > 4 && problem.body.accumulator_words > 0 &&
           operand.bytes > 0 && !operand.is_written && !operand.strides[0].is(0) &&
           find_chunk(problem, direct, id).width == 1;
}

bool is_moved_in_scraps(const Problem& problem, const Schedule& direct, int id) {
    const Operand& operand = problem.geometry.operands[id];
    const Chunk chunk = find_chunk(problem, direct, id);
    const std::int64_t row_bytes = problem.geometry.axes[0].extent.bound * operand.bytes;
    if (chunk.outer >= 0) {
        const std::int64_t lane_bytes = row_bytes * direct.runs[chunk.outer].factors.vector;
        return lane_bytes < piece_bytes || lane_bytes > (operand.is_written ? piece_bytes : sector_bytes);
    }
    // At one byte a point there is no time for copies, and the first cache serves a lane's short row.
    if (row_bytes <= 8 && traffic_of(problem.geometry).per_point() < 1.5) return false;
    if (direct.peel > 0 && operand.is_written && row_bytes < 1024) return true;
    return chunk.width * operand.bytes < (problem.body.sweeps > 1 && row_bytes < 512 ? 8 : 4);
}

}  // namespace

bool needs_slabs(const Problem& problem, const Schedule& direct) {
    const Geometry& geometry = problem.geometry;
    if (std::ranges::any_of(geometry.operands,
                            [&](const Operand& o) { return has_gaps_in_sectors(geometry, o); }))
        return false;
    // Slabs would copy each of the windows.
    if (direct.stagings.empty() &&
        std::ranges::any_of(geometry.operands, [](const Operand& o) { return o.overlap.carrier >= 0; }))
        return false;
    if (direct.kind == "transpose" && is_turned_in_scraps(problem, direct)) return true;
    if (!direct.stagings.empty()) return staging_is_wasteful(problem, direct);
    for (int id = 0; id < std::ssize(geometry.operands); ++id) {
        const Operand& operand = geometry.operands[id];
        if (is_out_of_step_with_peel(problem, direct, id)) return true;
        // The first cache serves an input that is out of step with a well placed anchor.
        const bool matters = operand.is_written || id == geometry.anchor;
        if (matters && is_heavy(geometry, operand) && !operand.strides[0].is(0) &&
            is_moved_in_scraps(problem, direct, id))
            return true;
    }
    return false;
}

std::optional<Schedule> plan_slabs(const Problem& problem) {
    const std::optional<SlabTile> tile = choose_slab_tile(problem);
    if (!tile) return std::nullopt;
    const Spread spread = LaneSpreader(problem, *tile).choose();
    if (spread.slabs.empty()) return std::nullopt;

    Schedule schedule{"slab"};
    for (const int axis : spread.order) {
        const int lanes = spread.lanes[axis];
        schedule.add({axis}, {lanes, static_cast<int>(ceil_div(tile->lengths[axis], lanes))});
    }
    add_remaining_axes(problem.geometry, schedule);
    schedule.fastest_run = fastest_run(problem.geometry, *tile, schedule);
    schedule.cluster = tile->cluster;
    schedule.slabs = spread.slabs;
    schedule.loads_all_early = problem.body.sweeps == 1;
    share_out_split_axes(problem, schedule);
    return schedule;
}

}  // namespace hipfuse
