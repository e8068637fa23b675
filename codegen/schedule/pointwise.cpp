// GPU schedules for kernels with no reduction, whose operands agree on the order of the axes.
#include <algorithm>
#include <cmath>
#include <set>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

// What a GPU can issue while it moves one byte, less a margin for stalls.
constexpr double instructions_per_byte = 6;
// Bytes that a lane should move for memory to stay busy.
constexpr double bytes_per_lane = 32;
// Instructions that a lane spends once, from which it should take more elements to pay for them.
constexpr int notable_fixed_cost = 20;
// Instructions of one vector, beyond which a second is not worth the time to compile it.
constexpr int longest_doubled = 512;
// Vectors in a row, from which its two partial ones cost less than vectors that cross rows.
constexpr int long_row = 16;

/// Instructions per element that finding the operands' addresses takes. Those that repeat along the second
/// run are found once for a lane's steps along it.
double index_cost(const Geometry& geometry, const Schedule& schedule) {
    const Run& run = schedule.runs[0];
    const double width = run.factors.vector;
    double cost = 0;
    std::set<std::vector<std::int64_t>> known;  // operands with the same strides share their offsets
    for (const Operand& operand : geometry.operands) {
        std::vector<std::int64_t> strides;
        for (const int axis : run.axes) strides.push_back(operand.strides[axis].bound);
        int divisions = 0;
        for (std::size_t id = 1; id < run.axes.size(); ++id) {
            divisions += geometry.continues(operand, run.axes[id - 1], run.axes[id]) ? 0 : 1;
        }
        double own = 0;
        double rows = 1;
        if (straddles(geometry, operand, schedule, 0)) {
            const auto row = static_cast<double>(geometry.axes[0].extent.bound);
            rows = 2 + width / row;
            own += operand.strides[0].is(0) && row >= width ? 1 : 5;
        }
        if (known.insert(strides).second) own += 4 * divisions * rows / width;
        const bool repeats = schedule.runs.size() > 1 && operand.strides[schedule.runs[1].axes[0]].is(0);
        cost += repeats ? own / schedule.runs[1].factors.vector : own;
    }
    return cost;
}

/// Gives the first run lanes with few left idle, and the last run any that it cannot use.
void spread_lanes(const Problem& problem, Schedule& schedule, int unroll, int most_lanes = usual_lanes) {
    const Geometry& geometry = problem.geometry;
    Factors& first = schedule.runs[0].factors;
    const std::int64_t vectors = ceil_div(
        geometry.extent_of(schedule.runs[0].axes).bound + std::max(schedule.peel - 1, 0), first.vector);
    const bool is_small =
        geometry.points() < std::int64_t{4} * usual_lanes * problem.target.compute_units * first.vector;
    const int lanes = is_small ? usual_lanes / 2 : most_lanes;
    if (is_small && first.vector > 1) unroll = 1;

    first.unroll = static_cast<int>(std::clamp<std::int64_t>(vectors / problem.target.wave_size, 1, unroll));
    const std::int64_t wanted = ceil_div(vectors, first.unroll);
    first.lanes = static_cast<int>(
        wanted <= lanes ? wanted
                        : round_up(ceil_div(wanted, ceil_div(wanted, lanes)), problem.target.wave_size));
    if (schedule.runs.size() == 1) return;
    Factors& last = schedule.runs.back().factors;
    const std::int64_t rest = ceil_div(geometry.extent_of(schedule.runs.back().axes).bound, last.vector);
    last.lanes = static_cast<int>(std::clamp<std::int64_t>(lanes / first.lanes, 1, rest));
    last.unroll = static_cast<int>(std::clamp<std::int64_t>(rest / last.lanes, 1, unroll / first.unroll));
}

/// Single elements, adjacent across lanes. A lane steps along an outer axis, where its addresses differ by
/// constants and operands that repeat are loaded once.
Schedule plan_elements(const Problem& problem, const Reuse& reuse, int width) {
    const Geometry& geometry = problem.geometry;
    const int steps = std::clamp(width, 4, 16);
    int best = -1;
    std::int64_t best_score = 0;
    std::int64_t inner = 1;
    for (int axis = 0; axis < std::ssize(geometry.axes); ++axis) {
        const std::int64_t extent = geometry.axes[axis].extent.bound;
        const std::int64_t repeating =
            std::ranges::count_if(geometry.operands, [&](const Operand& o) { return o.strides[axis].is(0); });
        const std::int64_t score = std::min<std::int64_t>(extent, steps) * (2 + repeating) +
                                   (reuse.in_cache && axis == reuse.axis ? 1000 : 0);
        if (inner >= usual_lanes && (extent >= 4 || axis == reuse.axis) && score > best_score) {
            best = axis;
            best_score = score;
        }
        inner *= extent;
    }

    Schedule schedule{"pointwise"};
    schedule.add(first_axes(best < 0 ? geometry.axes.size() : best));
    int taken = 1;
    if (best >= 0) {
        const std::int64_t extent = geometry.axes[best].extent.bound;
        taken = static_cast<int>(ceil_div(extent, ceil_div(extent, steps)));
        schedule.add({best}, {.vector = taken});
        if (reuse.in_cache && best == reuse.axis) schedule.fastest_run = 1;
    }
    add_remaining_axes(geometry, schedule);
    spread_lanes(problem, schedule, std::max(steps / taken, 1));
    return schedule;
}

/// How many of these axes, from the first, each vector should keep within; 0 if vectors can run over all.
std::size_t axes_to_peel(const Problem& problem, const std::vector<int>& axes, int widest) {
    const Geometry& geometry = problem.geometry;
    const Operand& anchor = geometry.operands[geometry.anchor];
    if (!anchor.strides[0].is(1)) return 0;
    const auto vectors_in = [&](std::size_t count) {
        return geometry.extent_of(first_axes(count)).bound / widest;
    };
    std::size_t count = linear_prefix(geometry, anchor, axes);
    bool peels = aligned_width(problem, axes, widest) < widest;
    // A large input that a vector could leave for its next row would be read an element at a time.
    for (const Operand& operand : geometry.operands) {
        if (!is_heavy(geometry, operand) || !operand.strides[0].is(1)) continue;
        const std::size_t own = linear_prefix(geometry, operand, axes);
        const bool overlaps = operand.overlap.carrier >= 0;
        if (own >= count || (operand.bytes >= 4 && !overlaps) ||
            geometry.extent_of(first_axes(own)).divisible_by(widest) || vectors_in(own) < long_row)
            continue;
        count = own;
        peels = true;
    }
    return peels && vectors_in(count) >= 8 ? count : 0;
}

Schedule with_vectors(const Geometry& geometry, const std::vector<int>& inner, int width,
                      const Reuse& reuse) {
    Schedule schedule{"pointwise"};
    schedule.add(inner, {.vector = width});
    if (reuse.axis >= 0) schedule.add({reuse.axis}, {.vector = reuse.in_registers});
    if (reuse.in_cache) schedule.fastest_run = 1;
    add_remaining_axes(geometry, schedule);
    return schedule;
}

Schedule with_peeled_rows(const Geometry& geometry, std::size_t axes, int width, Reuse reuse) {
    reuse.in_registers = 1;
    Schedule schedule = with_vectors(geometry, first_axes(axes), width, reuse);
    const bool is_long = geometry.extent_of(first_axes(axes)).bound >= std::int64_t{256} * width;
    schedule.peel = is_long ? 8 * width : width;
    return schedule;
}

/// Where addresses cost too much, steps along an outer axis on which the awkward operands repeat share them.
std::optional<Schedule> share_addresses(const Problem& problem, int width, double most_cost) {
    const Geometry& geometry = problem.geometry;
    for (int axis = 1; axis < std::ssize(geometry.axes); ++axis) {
        const std::vector<int> inner = first_axes(axis);
        const std::int64_t extent = geometry.axes[axis].extent.bound;
        if (geometry.extent_of(inner).bound < std::int64_t{8} * width || extent < 4 ||
            aligned_width(problem, inner, width) < width)
            continue;
        const auto steps = static_cast<int>(ceil_div(extent, ceil_div(extent, 4)));
        Schedule schedule = with_vectors(geometry, inner, width, {axis, steps});
        if (index_cost(geometry, schedule) <= most_cost) return schedule;
    }
    return std::nullopt;
}

/// A lane that is long at its arithmetic should have a second vector on its way, in a group of half the
/// lanes.
bool gains_from_two_vectors(const Problem& problem, const Schedule& schedule, int points) {
    const Geometry& geometry = problem.geometry;
    const Operand& anchor = geometry.operands[geometry.anchor];
    // The pieces of one result share a launch only if their groups are alike.
    const bool may_be_piece = anchor.is_written && anchor.span.bound * anchor.bytes > anchor.footprint;
    const BodyTraits& body = problem.body;
    return !may_be_piece && points * body.cost <= longest_doubled &&
           is_busy(geometry, body.cost + index_cost(geometry, schedule) + 1.0 * body.fixed_cost / points);
}

}  // namespace

Schedule plan_pointwise(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const int widest = vector_width(problem);
    Reuse reuse = find_reuse(problem, widest);
    // An atomic access is of one element, so neighbouring lanes must share its sector.
    if (std::ranges::any_of(geometry.operands, &Operand::is_combined))
        return plan_elements(problem, reuse, widest);
    if (std::optional<Schedule> stencil = plan_stencil(problem)) return *std::move(stencil);

    // Vectors run over the flattened axes. Where rows start out of step, each is peeled.
    std::vector<int> inner = first_axes(reuse.axis < 0 ? geometry.axes.size() : reuse.axis);
    int width = aligned_width(problem, inner, widest);
    const double bytes_per_point = traffic_of(geometry).per_point();
    const double spare = std::max(instructions_per_byte * bytes_per_point - problem.body.cost, 8.0);
    const std::size_t peeled = axes_to_peel(problem, inner, widest);
    if (peeled > 0) width = widest;
    if (width == 1 && widest > 1) return plan_elements(problem, reuse, widest);
    Schedule schedule = peeled > 0 ? with_peeled_rows(geometry, peeled, width, reuse)
                                   : with_vectors(geometry, inner, width, reuse);
    if (index_cost(geometry, schedule) > spare) {
        std::optional<Schedule> cheaper = share_addresses(problem, width, spare);
        if (width > 1 && geometry.operands[geometry.anchor].strides[0].is(1) &&
            geometry.axes[0].extent.bound >= std::int64_t{4} * long_row * width)
            cheaper = with_peeled_rows(geometry, 1, width, reuse);
        if (!cheaper) return plan_elements(problem, reuse, widest);
        schedule = *std::move(cheaper);
    }
    // A formula in double fetches each coefficient apart, which the elements can then share.
    schedule.interleaves = problem.body.has_wide_values && traffic_of(geometry).narrowest == 8 &&
                           problem.body.costliest_step >= 7;

    const int steps = schedule.runs.size() > 1 ? schedule.runs[1].factors.vector : 1;
    const double bytes = bytes_per_point * width * steps;
    const int least = problem.body.fixed_cost >= notable_fixed_cost && bytes < 2 * bytes_per_lane ? 2 : 1;
    const int unroll = std::clamp(power_of_two_above(std::llround(bytes_per_lane / bytes)), least, 4);
    if (unroll == 1 && bytes < 1.75 * bytes_per_lane &&
        gains_from_two_vectors(problem, schedule, width * steps)) {
        spread_lanes(problem, schedule, 2, usual_lanes / 2);
    } else {
        spread_lanes(problem, schedule, unroll);
    }
    return schedule;
}

}  // namespace hipfuse
