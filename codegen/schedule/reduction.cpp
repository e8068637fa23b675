// GPU schedules for reductions. Adjacent lanes follow the fast axis, whether it is reduced (rows) or kept
// (columns). A fast axis of a few elements is held whole by each lane, and the next axis decides.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/schedule/planners.hpp"
#include "codegen/schedule/resident.hpp"

namespace hipfuse {
namespace {

constexpr int longest_short_axis = 8;
// Bytes that a lane should have on their way when it only reads.
constexpr double bytes_in_flight = 64;
// Registers of a lane that may hold its part of a row between sweeps.
constexpr int row_registers = 32;
// Elements of a lane, if one wave takes a row while it accumulates across rows.
constexpr int most_hosted_in_wave = 24;
constexpr double least_trips = 3.5;
// Trips of a lane that pay for merging totals with several fields across lanes.
constexpr int trips_per_merge = 7;
// Instructions in a lane's text, from which the waves of a larger group gain by fetching them together.
constexpr int long_text = 2000;

class ReductionPlanner {
public:
    explicit ReductionPlanner(const Problem& problem)
        : problem_(problem),
          geometry_(problem.geometry),
          target_(problem.target),
          traffic_(traffic_of(geometry_)),
          widest_(std::min(vector_width(problem),
                           problem.body.sweeps == 1 &&
                                   (problem.geometry.axes[0].is_row || problem.geometry.axes[0].is_split)
                               ? 16
                               : 8)) {
        const bool has_rows = !axes_where(geometry_, &Geometry::Axis::is_row).empty();
        is_split_ = !axes_where(geometry_, &Geometry::Axis::is_split).empty();
        is_hosting_ = has_rows && is_split_;
        const auto flag = has_rows ? &Geometry::Axis::is_row : &Geometry::Axis::is_split;
        reduced_ = axes_where(geometry_, flag);
        kept_ = axes_where(geometry_, flag, false);

        const Size& fast = geometry_.axes[0].extent;
        if (!is_hosting_ && geometry_.axes.size() > 1 && !fast.is_runtime &&
            fast.value <= longest_short_axis &&
            (fast.value % widest_ != 0 || aligned_width(problem, {0}, widest_) < widest_)) {
            short_axis_ = static_cast<int>(fast.value);
            std::erase(reduced_, 0);
            std::erase(kept_, 0);
        }
        if (!is_hosting_) set_reuse_apart();
    }

    Schedule plan() && {
        if (is_hosting_ || (!reduced_.empty() && reduced_[0] == lead())) {
            plan_rows();
        } else {
            plan_columns();
        }
        if (short_axis_ > 1) schedule_.add({0}, {.vector = short_axis_});
        // Shuffles need whole waves.
        const int lanes = schedule_.lanes();
        if (lanes < target_.wave_size)
            schedule_.runs[schedule_.runs.size() - (short_axis_ > 1 ? 2 : 1)].factors.lanes *=
                target_.wave_size / lanes;
        if (reused_axis_ >= 0) {
            if (schedule_.cluster == 1) schedule_.fastest_run = static_cast<int>(schedule_.runs.size());
            schedule_.add({reused_axis_});
            add_remaining_axes(geometry_, schedule_);
        }
        if (!is_hosting_) share_out_split_axes(problem_, schedule_);
        if (revisits() && !is_hosting_) look_ahead();
        schedule_.loads_all_early =
            problem_.body.sweeps == 1 || count_groups(geometry_, schedule_) <= target_.compute_units;
        return std::move(schedule_);
    }

private:
    int lead() const { return short_axis_ > 1 ? 1 : 0; }
    /// Totals with several fields cost more to merge, so a lane should take more elements for each merge.
    int merge_factor() const { return problem_.body.most_fields > 1 && !revisits() ? 2 : 1; }
    bool revisits() const { return problem_.body.sweeps > 1 || is_hosting_; }
    std::int64_t extent(const std::vector<int>& axes) const { return geometry_.extent_of(axes).bound; }
    int kept_words() const { return std::max(problem_.body.kept_words, 1) + (is_hosting_ ? 1 : 0); }

    /// Where a large operand repeats along an outer axis, neighbouring groups step along that axis, so that
    /// all but the first find the operand in cache.
    void set_reuse_apart() {
        const Reuse reuse = find_reuse(problem_, widest_);
        if (!reuse.in_cache || geometry_.axes[reuse.axis].is_row) return;
        std::vector<int>& axes = geometry_.axes[reuse.axis].is_split ? reduced_ : kept_;
        if (axes[0] == reuse.axis) return;
        std::erase_if(axes, [&](int axis) { return axis >= reuse.axis; });
        reused_axis_ = reuse.axis;
    }

    /// Groups that hold much of a row in registers are few, and leave memory idle while they compute.
    void look_ahead() {
        schedule_.turns_back = true;
        schedule_.evicts = target_.backend == Backend::cuda && is_looped(geometry_, schedule_) &&
                           total_bytes(geometry_) > cache_bytes(target_);
        int held = 1;
        for (const Run& run : schedule_.runs) held *= run.factors.per_lane();
        const bool has_wide_loads =
            short_axis_ == 1 && schedule_.runs[0].factors.vector * traffic_.narrowest >= 8;
        if (has_wide_loads && (held >= 24 || schedule_.cluster > 1))
            schedule_.groups_ahead = groups_to_look_ahead(problem_, schedule_);
    }

    /// The vector on the leading axes. After a short axis it is as many of those as make whole accesses.
    int lead_vector(const std::vector<int>& axes) const {
        if (short_axis_ == 1) return aligned_width(problem_, axes, widest_);
        int vector = widest_ / std::gcd(widest_, short_axis_);
        while (vector > 1 && vector * short_axis_ * kept_words() > 56) vector /= 2;
        // Single elements beat wide accesses that lie far from those of the next lane.
        const bool is_whole_row = reduced_.empty();
        const int bytes = vector * short_axis_ * traffic_.narrowest;
        if (is_whole_row && (revisits() ? bytes > target_.vector_bytes
                                        : traffic_.narrowest >= 4 && bytes > 2 * target_.vector_bytes))
            return 1;
        Schedule trial;
        trial.add(axes, {.vector = vector});
        trial.add({0}, {.vector = short_axis_});
        add_remaining_axes(geometry_, trial);
        return find_chunk(problem_, trial, geometry_.anchor).outer == 0 ? vector : 1;
    }

    /// Vectors that a lane loads at once to keep memory busy.
    int streaming_unroll(int vector) const {
        const double bytes =
            std::max(revisits() ? traffic_.per_point() : traffic_.loaded, 1.0) * vector * short_axis_;
        const int elements =
            short_axis_ > 1 || (merge_factor() > 1 && problem_.body.most_fields == 2) ? 64 : 32;
        const int most = std::max(elements / (vector * short_axis_), 1);
        return std::clamp(power_of_two_above(std::llround(merge_factor() * bytes_in_flight / bytes)), 1,
                          std::min(most, 16));
    }

    int resident_unroll(int vector) const {
        return std::max(row_registers / (vector * short_axis_ * kept_words()), 1);
    }

    /// The most lanes whose registers hold that many elements each.
    int resident_lanes(int elements) const {
        const int registers = 32 + elements * short_axis_ * kept_words();
        return std::clamp(
            static_cast<int>(std::bit_floor(static_cast<unsigned>(target_.registers_per_unit / registers))),
            usual_lanes, target_.max_lanes);
    }

    /// Covers `vectors` with the fewest idle slots, by no more than `most_lanes`. False if it cannot be done.
    bool fit(Factors& factors, std::int64_t vectors, int least_unroll, int most_unroll,
             int most_lanes) const {
        std::int64_t best = INT64_MAX;
        for (int unroll = least_unroll; unroll <= most_unroll; ++unroll) {
            // A row's lanes first cover a line between them.
            const std::int64_t lanes = combinable_lanes(
                target_, std::max(ceil_div(vectors, unroll), std::min<std::int64_t>(vectors / 2, 8)));
            const std::int64_t slots = round_up(vectors, lanes);
            if (lanes > most_lanes || slots + slots / 16 >= best) continue;
            best = slots;
            factors.lanes = static_cast<int>(lanes);
            factors.unroll = static_cast<int>(slots / lanes);
        }
        return best < INT64_MAX;
    }

    /// Holds the row in registers. Few rows get as many lanes as they can use, since only latency counts.
    bool fit_resident(Factors& row, std::int64_t vectors, bool rows_are_few) {
        const int most = resident_unroll(row.vector);
        const int lanes = resident_lanes(most * row.vector);
        if (rows_are_few && (fit(row, vectors, 1, 1, lanes) || fit(row, vectors, 1, most, lanes / 2)))
            return true;
        if (is_hosting_)
            // Within one wave, a row needs no barrier.
            return fit(row, vectors, 1, most_hosted_in_wave / row.vector, target_.wave_size) ||
                   fit(row, vectors, 1, most, usual_lanes) ||
                   fit(row, vectors, 1, max_hosting_row * 2, lanes);
        const auto resident = plan_resident_row(problem_, vectors, row.vector * short_axis_);
        if (!resident) return false;
        row = {resident->lanes, resident->unroll, row.vector};
        schedule_.cluster = resident->cluster;
        return true;
    }

    /// Gives a long row to as few lanes as keep the device full, if their totals are costly to merge.
    bool fit_merging(Factors& row, std::int64_t vectors, std::int64_t rows) const {
        const int unroll = std::min(streaming_unroll(row.vector), std::max(32 / row.vector, 1));
        const std::int64_t lanes =
            std::min<std::int64_t>(vectors / (trips_per_merge * unroll), usual_lanes / 2);
        // With two fields, one tile is quicker than less than a wave of lanes.
        const int least_lanes =
            problem_.body.most_fields > 2 ? line_bytes / target_.vector_bytes : target_.wave_size;
        if (merge_factor() == 1 || short_axis_ > 1 || lanes < least_lanes) return false;
        const std::int64_t to_fill = std::int64_t{target_.compute_units} * target_.lanes_per_unit / 2;
        const std::int64_t tasks = is_split_ ? rows * (vectors / (lanes * unroll)) : rows;
        const int needed = power_of_two_above(ceil_div(to_fill, tasks));
        if (needed > usual_lanes || std::int64_t{2} * needed * unroll > vectors) return false;
        row.lanes = std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(lanes))), needed);
        row.unroll = unroll;
        return true;
    }

    void plan_rows() {
        schedule_.kind = "row";
        const Geometry::Operand& anchor = geometry_.operands[geometry_.anchor];
        const std::int64_t length = extent(reduced_);
        const std::int64_t rows = extent(kept_);
        Factors row{.vector = lead_vector(reduced_)};
        if (row.vector < widest_ && short_axis_ == 1 && !is_hosting_ && anchor.strides[0].is(1) &&
            linear_prefix(geometry_, anchor, reduced_) == reduced_.size() &&
            length >= (traffic_.stored >= 1 ? 8 : 1) * widest_) {
            row.vector = widest_;
            schedule_.peel = length >= std::int64_t{512} * widest_ ? 8 * widest_ : widest_;
        }

        const std::int64_t vectors = ceil_div(length + std::max(schedule_.peel - 1, 0), row.vector);
        const int unroll = streaming_unroll(row.vector);
        const bool rows_are_few = rows <= target_.compute_units && (is_hosting_ || !is_split_);
        if (!(revisits() ? fit_resident(row, vectors, rows_are_few) : fit_merging(row, vectors, rows))) {
            const bool fills_device = rows * target_.max_cluster >= std::int64_t{4} * target_.compute_units;
            const bool is_streamed = revisits() && !is_hosting_ && target_.max_cluster > 1 && fills_device;
            const int lanes = (rows_are_few || revisits()) && !is_streamed
                                  ? resident_lanes(unroll * row.vector)
                                  : usual_lanes;
            if (!fit(row, vectors, rows_are_few ? 1 : std::max(unroll * merge_factor() / 2, 1),
                     2 * unroll / merge_factor(), lanes)) {
                row.lanes = lanes;
                row.unroll = unroll;
                // Fewer rows are then under way at once, so more of each is in cache when it is read again. A
                // lane still needs a few trips to pay for its exchanges.
                while (revisits() && schedule_.cluster < target_.max_cluster &&
                       static_cast<double>(vectors) >= 2 * least_trips * lanes * unroll * schedule_.cluster)
                    schedule_.cluster *= 2;
            }
        }
        if (is_split_ && !is_hosting_ && target_.backend == Backend::hip) {
            // An Instinct card has more units than a row of some 100,000 elements has tiles.
            while (row.unroll > 1 && rows * ceil_div(vectors, row.lanes * row.unroll) < target_.compute_units)
                row.unroll /= 2;
        }
        schedule_.add(reduced_, row);

        Factors across;
        if (schedule_.cluster == 1 && !rows_are_few) {
            const bool is_long = !is_hosting_ && row.per_lane() * problem_.body.cost >= long_text;
            const int lanes = is_long ? usual_lanes : usual_lanes / 2;
            across.lanes = std::min(
                static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(lanes / row.lanes, 1)))),
                power_of_two_above(rows));
            if (!is_hosting_ &&
                rows * row.lanes >= std::int64_t{target_.compute_units} * target_.lanes_per_unit * 4) {
                across.unroll = std::max(
                    (revisits() ? std::min(unroll, resident_unroll(row.vector)) : unroll) / row.unroll, 1);
            }
        }
        schedule_.add(kept_, across);
        if (!is_hosting_) return;
        // Each group leaves a whole row of partial results, so take no more than can run at once, nor so
        // many that those results pass a twentieth of the traffic.
        const int at_once = schedule_.lanes() > usual_lanes
                                ? target_.max_lanes / schedule_.lanes()
                                : resident_groups(problem_, schedule_.lanes(), row.per_lane());
        const int least = std::max(2 * usual_lanes / schedule_.lanes(), 1);
        const auto for_traffic = static_cast<std::int64_t>(static_cast<double>(rows) * traffic_.per_point() /
                                                           300 / target_.compute_units);
        schedule_.runs[1].max_groups =
            target_.compute_units * std::clamp<std::int64_t>(for_traffic, least, std::max(at_once, least));
        schedule_.prefetches_trip = true;
    }

    void plan_columns() {
        schedule_.kind = "column";
        const std::int64_t length = extent(reduced_);
        std::vector<int> inner = kept_;
        if (!reduced_.empty()) std::erase_if(inner, [&](int axis) { return axis > reduced_[0]; });
        Factors across{.vector = lead_vector(inner)};
        const bool is_aligned = across.vector == widest_;
        // Each column of a lane has a total to hold and to merge.
        if (problem_.body.most_fields > 2 && !revisits() && short_axis_ == 1 && traffic_.narrowest < 4)
            across.vector = std::min(across.vector, 4 / traffic_.narrowest);
        // Lanes exchange each column's results, which pays only if they hold many of its elements.
        if (revisits() && short_axis_ == 1) {
            while (across.vector * traffic_.narrowest > 8 &&
                   length > std::int64_t{2} * resident_unroll(across.vector))
                across.vector /= 2;
        }
        Factors down{.unroll = revisits() ? resident_unroll(across.vector) : streaming_unroll(across.vector)};
        if (is_split_ && down.unroll == 2 && short_axis_ == 1) down.unroll = 4;
        const bool fits_one_lane = length <= std::int64_t{2} * down.unroll;
        const double vector_bytes = static_cast<double>(across.vector) * short_axis_ * traffic_.narrowest;
        const auto lanes_for = [&](double bytes) {
            return power_of_two_above(static_cast<std::int64_t>(bytes / vector_bytes));
        };

        // Narrow columns leave their lanes to the rows below them, which are next in memory. Rows that are
        // written out of step share sectors with the next group, which wide columns do less.
        const Size row_bytes = geometry_.extent_of(inner) * traffic_.narrowest;
        const bool shares_lines =
            revisits()
                ? !is_aligned
                : is_split_ && is_aligned && !row_bytes.divisible_by(line_bytes) && row_bytes.bound > 1024;
        across.lanes =
            shares_lines && short_axis_ == 1 ? std::min(lanes_for(512), 128) : std::min(lanes_for(256), 64);
        if (fits_one_lane || ceil_div(extent(inner), across.vector) > across.lanes) {
            if (lead_vector(kept_) == lead_vector(inner)) inner = kept_;
        }
        const std::int64_t vectors = ceil_div(extent(inner), across.vector);
        across.lanes = std::min(across.lanes, power_of_two_above(vectors));
        const auto groups = [&] { return ceil_div(vectors, across.lanes) * (extent(kept_) / extent(inner)); };

        int lanes = usual_lanes;
        if (fits_one_lane) {
            down.unroll = static_cast<int>(length);
        } else {
            const auto wanted = [&]() -> std::int64_t {
                return power_of_two_above(ceil_div(length, down.unroll));
            };
            const int most = resident_lanes(down.unroll * across.vector);
            if (revisits()) {
                // Small groups overlap one another's phases, so clusters grow before groups do.
                const auto fits = [&] {
                    return wanted() * across.lanes <= std::int64_t{lanes} * schedule_.cluster;
                };
                const auto narrow_to = [&](int bytes) {
                    while (!fits() && across.lanes > lanes_for(bytes)) across.lanes /= 2;
                };
                const int least_bytes = traffic_.narrowest < 4 ? 64 : 128;
                // A vector's totals are costly to send, so half as much again in a lane beats a larger
                // cluster.
                if (across.vector > 1 && target_.max_cluster > 1 && !fits())
                    down.unroll = down.unroll * 3 / 2;
                narrow_to((is_aligned ? 2 : 4) * least_bytes);
                while (!fits() && schedule_.cluster < target_.max_cluster) schedule_.cluster *= 2;
                narrow_to(least_bytes);
                // Before the group grows, a lane takes 1.5 times its usual share, or 3 times in a cluster.
                const std::int64_t needed =
                    ceil_div(length * across.lanes, std::int64_t{lanes} * schedule_.cluster);
                if (!fits() && 2 * needed <= std::int64_t{schedule_.cluster > 1 ? 6 : 3} *
                                                 resident_unroll(across.vector))
                    down.unroll = static_cast<int>(needed);
                while (!fits() && lanes < most) lanes *= 2;

            } else if (!is_split_) {
                while (across.lanes > lanes_for(32) && groups() < target_.compute_units) across.lanes /= 2;
                if (groups() < std::int64_t{2} * target_.compute_units) lanes = most;
            }
            down.lanes = static_cast<int>(
                std::clamp<std::int64_t>(wanted() / schedule_.cluster, 1, lanes / across.lanes));
            down.unroll = static_cast<int>(std::min<std::int64_t>(
                down.unroll, ceil_div(length, std::int64_t{down.lanes} * schedule_.cluster)));
            if (schedule_.cluster > 1) schedule_.fastest_run = 1;
        }
        across.lanes =
            std::max(across.lanes, std::min(usual_lanes / down.lanes, power_of_two_above(vectors)));
        if (fits_one_lane && groups() >= std::int64_t{32} * target_.compute_units &&
            vectors >= std::int64_t{16} * across.lanes) {
            across.unroll = std::max(std::min(streaming_unroll(across.vector), 8) / down.unroll, 1);
        }

        schedule_.add(inner, across);
        schedule_.add(reduced_, down);
        std::vector<int> outer = kept_;
        outer.erase(outer.begin(), outer.begin() + std::ssize(inner));
        const int spare = schedule_.cluster > 1 ? 1 : std::max(usual_lanes / schedule_.lanes(), 1);
        schedule_.add(outer, {.lanes = std::min(spare, power_of_two_above(extent(outer)))});
    }

    const Problem& problem_;
    const Geometry& geometry_;
    const Target& target_;
    Traffic traffic_;
    int widest_;
    bool is_split_ = false;
    bool is_hosting_ = false;  // accumulates across its rows as well
    int short_axis_ = 1;       // the extent of the fast axis, if each lane holds all of it
    int reused_axis_ = -1;
    std::vector<int> reduced_;
    std::vector<int> kept_;
    Schedule schedule_;
};

}  // namespace

Schedule plan_reduction(const Problem& problem) { return ReductionPlanner(problem).plan(); }

}  // namespace hipfuse
