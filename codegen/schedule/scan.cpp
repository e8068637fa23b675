// Schedules for scans. A group walks its rows from end to end, tile by tile. If that would leave the machine
// idle, the groups form a chain along each row: see codegen/emit/chain.hpp.
#include <algorithm>
#include <cmath>

#include "codegen/schedule/planners.hpp"
#include "codegen/schedule/resident.hpp"

namespace hipfuse {
namespace {

// Bytes of loads, or of results, that a lane holds at once.
constexpr int usual_held_bytes = 128;
// Bytes of adjacent columns that a group takes.
constexpr int column_bytes = 256;
// With fewer tiles in a row, a chain does not pay for the kernel that clears its board.
constexpr std::int64_t least_chained_tiles = 4;
// Elements that a CPU's group sums, and then scans from its cache.
constexpr std::int64_t cpu_link_elements = 32 << 10;
constexpr int least_radix = 8;

/// The words of a board that one group posts, at most.
std::int64_t entry_words(const Problem& problem, const Schedule& schedule) {
    std::int64_t words = problem.body.has_wide_values ? 2 : 1;
    for (const Run& run : schedule.runs) {
        if (!problem.geometry.axes[run.axes[0]].is_row) words *= run.factors.span();
    }
    return problem.geometry.axes[schedule.runs[0].axes[0]].is_row ? words * schedule.pack : words;
}

class ScanPlanner {
public:
    ScanPlanner(const Problem& problem, int held_bytes)
        : problem_(problem),
          geometry_(problem.geometry),
          target_(problem.target),
          axis_(axes_where(geometry_, &Geometry::Axis::is_row)[0]),
          length_(geometry_.axes[axis_].extent.bound),
          kept_(axes_where(geometry_, &Geometry::Axis::is_row, false)) {
        // Rounded, so that a small operand such as the board changes nothing.
        const double bytes =
            std::max(std::round(traffic_of(geometry_).loaded), 4.0 * problem.body.accumulator_words);
        held_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(
            std::max(std::min(held_bytes / bytes, 4096.0 / std::max(problem.body.cost, 1)), 1.0))));
        widest_ = std::min({vector_width(problem), held_, 8});
    }

    Schedule plan() && {
        if (target_.backend == Backend::cpu) {
            plan_loops();
        } else if (problem_.body.is_batch_invariant) {
            plan_invariant_rows();
        } else if (axis_ == 0) {
            plan_rows();
        } else {
            plan_columns();
        }
        if (!problem_.body.is_batch_invariant) chain_if_idle();
        if (target_.backend == Backend::cpu) {
            tune_for_cpu_memory(problem_, schedule_);
        } else if (schedule_.chain_radix > 0) {
            schedule_.groups_ahead = groups_to_look_ahead(problem_, schedule_);
        }
        return std::move(schedule_);
    }

private:
    std::int64_t extent(const std::vector<int>& axes) const { return geometry_.extent_of(axes).bound; }

    /// Short rows share a group, and shuffles need whole waves.
    void add_rows(Factors row) {
        if (kept_.empty()) row.lanes = std::max(row.lanes, target_.wave_size);
        schedule_.add({axis_}, row);
        const int for_group =
            static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(usual_lanes / 2 / row.lanes, 1))));
        Factors across{
            std::max(std::min(for_group, power_of_two_above(extent(kept_))), target_.wave_size / row.lanes)};
        if (extent(kept_) * row.lanes >= std::int64_t{4} * target_.compute_units * target_.lanes_per_unit)
            across.unroll = std::clamp(held_ / 2 / row.per_lane(), 1, 4);
        schedule_.add(kept_, across);
    }

    void plan_rows() {
        Factors row{.vector = aligned_width(problem_, {0}, widest_)};
        if (row.vector < widest_ && geometry_.operands[geometry_.anchor].strides[0].is(1) &&
            length_ >= 8 * widest_)
            row.vector = schedule_.peel = widest_;
        const std::int64_t vectors = ceil_div(length_ + std::max(schedule_.peel - 1, 0), row.vector);
        row.unroll = std::min(held_ / row.vector, std::max(held_ / 4, 8));
        // A row's lanes first cover a line between them.
        const std::int64_t lanes = combinable_lanes(
            target_, std::max(ceil_div(vectors, row.unroll), std::min<std::int64_t>(vectors, 8)));
        row.lanes = lanes <= 2 * usual_lanes ? static_cast<int>(lanes) : usual_lanes;
        row.unroll = static_cast<int>(std::min<std::int64_t>(row.unroll, ceil_div(vectors, row.lanes)));
        add_rows(row);
    }

    /// The order of a sum follows from the row's length alone.
    void plan_invariant_rows() {
        Factors row{.vector = std::min(power_of_two_above(length_), 4)};
        row.lanes = std::min(power_of_two_above(ceil_div(length_, row.vector)), usual_lanes);
        add_rows(row);
    }

    void plan_columns() {
        const std::vector<int> inner = first_axes(axis_);
        const std::vector<int> outer(kept_.begin() + axis_, kept_.end());
        Factors across{.vector = aligned_width(problem_, inner, widest_)};
        const int most_across = power_of_two_above(ceil_div(extent(inner), across.vector));
        const int vector_bytes = across.vector * traffic_of(geometry_).narrowest;
        const int depth =
            static_cast<int>(std::min<std::int64_t>(std::min(held_ / across.vector, 16), length_));

        // Lanes go down the columns only if there are too few of those to keep memory busy.
        Factors down;
        if (extent(kept_) / across.vector <
            std::int64_t{target_.compute_units} * target_.lanes_per_unit / 2) {
            const int lanes = std::min({column_bytes / vector_bytes, most_across, usual_lanes / 4});
            down.lanes = std::min(usual_lanes / lanes, power_of_two_above(ceil_div(length_, depth)));
        }
        across.lanes = std::min(usual_lanes / down.lanes, most_across);
        // A lane scans adjacent rows for nothing, but narrow ones must go to adjacent lanes to fill sectors.
        const bool is_narrow = down.lanes > 1 && across.lanes * vector_bytes < sector_bytes;
        down = is_narrow ? Factors{down.lanes, std::min(depth, 8), 1} : Factors{down.lanes, 1, depth};

        const int lanes = across.lanes * down.lanes;
        if (outer.empty()) across.lanes *= std::max(target_.wave_size / lanes, 1);
        schedule_.add(inner, across);
        schedule_.add({axis_}, down);
        schedule_.add(outer, {std::max(std::min(usual_lanes / lanes, power_of_two_above(extent(outer))),
                                       target_.wave_size / lanes)});
    }

    void plan_loops() {
        const int pack = schedule_.pack = pack_width(problem_);
        const auto packs = [&](std::int64_t length, int most) {
            return Factors{1,
                           static_cast<int>(std::min<std::int64_t>(ceil_div(length, pack),
                                                                   problem_.body.cost < 48 ? most : 1)),
                           pack};
        };
        if (axis_ == 0 || problem_.body.is_batch_invariant) {
            schedule_.add({axis_}, packs(length_, 4));
            schedule_.add(kept_, {}, ceil_div(cpu_link_elements / 4, length_));
            return;
        }
        schedule_.add({0}, packs(extent({0}), 16));
        schedule_.add({axis_});
        add_remaining_axes(geometry_, schedule_);
        if (extent({0}) > schedule_.runs[0].factors.span()) schedule_.steps_ahead = 4;
    }

    void chain_if_idle() {
        const bool is_cpu = target_.backend == Backend::cpu;
        const int id = schedule_.runs[0].axes[0] == axis_ ? 0 : 1;
        Run& row = schedule_.runs[id];
        const std::int64_t chains = count_groups(geometry_, schedule_);
        const std::int64_t loop = is_cpu ? ceil_div(cpu_link_elements, schedule_.runs[0].factors.span()) : 1;
        const std::int64_t links = ceil_div(length_, loop * row.factors.span());
        const std::int64_t room = (problem_.body.board_words.constant() - ticket_words) /
                                  (chains * entry_words(problem_, schedule_));
        if (chains >= std::int64_t{is_cpu ? 1 : 4} * target_.compute_units || links < least_chained_tiles ||
            room < 2)
            return;

        schedule_.chain_radix = std::max(row.factors.lanes, least_radix);
        row.loop = loop;
        row.max_groups = room;
    }

    const Problem& problem_;
    const Geometry& geometry_;
    const Target& target_;
    int axis_;
    std::int64_t length_;
    std::vector<int> kept_;
    int held_ = 1;  // elements
    int widest_ = 1;
    Schedule schedule_{"scan"};
};

}  // namespace

/// A group of a chain waits for the others, so it takes a larger tile if there are still enough groups.
Schedule plan_scan(const Problem& problem) {
    Schedule usual = ScanPlanner(problem, usual_held_bytes).plan();
    if (usual.chain_radix == 0 || problem.target.backend == Backend::cpu ||
        count_groups(problem.geometry, usual) < std::int64_t{16} * problem.target.compute_units)
        return usual;
    return ScanPlanner(problem, 2 * usual_held_bytes).plan();
}

std::int64_t chain_board_words(Problem problem) {
    problem.body.board_words = INT64_MAX;
    const Schedule schedule = plan_scan(problem);
    if (schedule.chain_radix == 0) return 0;
    return ticket_words + count_groups(problem.geometry, schedule) * entry_words(problem, schedule);
}

}  // namespace hipfuse
