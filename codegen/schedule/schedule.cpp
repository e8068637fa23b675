#include "codegen/schedule/schedule.hpp"

#include <algorithm>
#include <utility>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

constexpr std::int64_t kibibyte = 1024;
// How far ahead of its loads a group asks for memory, as a share of the cache. Much more is evicted unread.
constexpr double share_ahead = 0.115;

/// A first pass over the outer reduced axes alone reads whole lines where the inner ones are short.
ir::AxisMask first_pass_axes(const Geometry& geometry) {
    const std::vector<int> rows = axes_where(geometry, &Geometry::Axis::is_row);
    const std::int64_t inner = geometry.axes[0].extent.bound;
    const bool spares_inner = geometry.axes[0].is_row && inner < 256 &&
                              !geometry.axes[0].extent.divisible_by(32) &&
                              geometry.extent_of(rows).bound >= 128 * inner;
    ir::AxisMask mask = 0;
    for (const int axis : rows) {
        if (axis != 0 || !spares_inner) mask |= geometry.axes[axis].origin;
    }
    return mask;
}

/// Whether the groups of a schedule could not keep their rows on the chip, nor in its last cache.
bool outgrows_cache(const Problem& problem, const Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const double at_once =
        1.0 * problem.target.compute_units * problem.target.lanes_per_unit / schedule.lanes();
    const double share = std::min(at_once / static_cast<double>(count_groups(geometry, schedule)), 1.0);
    return is_looped(geometry, schedule) &&
           share * traffic_of(geometry).loaded * static_cast<double>(geometry.points()) >
               cache_bytes(problem.target);
}

/// Whether one kernel without slabs is slower over a large norm than two passes: it reads scraps of sectors
/// or single elements, or its clusters are of large groups. With `has_short_pieces`, a row is many short
/// runs.
bool holds_rows_badly(const Problem& problem, const Schedule& schedule, bool has_short_pieces) {
    const Geometry& geometry = problem.geometry;
    if (!schedule.slabs.empty() || total_bytes(geometry) <= cache_bytes(problem.target)) return false;
    if (has_short_pieces && geometry.axes[0].extent.bound * traffic_of(geometry).narrowest < sector_bytes)
        return true;
    if (problem.target.max_cluster == 1) return false;
    const bool is_large_group = schedule.lanes() > usual_lanes;
    if (!geometry.axes[0].is_row)
        return schedule.cluster > 1 && (is_large_group || is_looped(geometry, schedule));
    return schedule.runs[0].factors.vector == 1 &&
           (schedule.cluster > 1 || (has_short_pieces && is_large_group));
}

/// Whether a few groups would take longer over their rows than all of an AMD card's units would over two
/// passes and the launches between them.
bool leaves_units_idle(const Problem& problem, std::int64_t groups) {
    constexpr double slots_in_launches = 1e6;  // what a unit issues in about 8 microseconds
    if (problem.target.backend != Backend::hip) return false;
    const double slots = static_cast<double>(problem.geometry.points()) * problem.body.cost;
    return slots / static_cast<double>(groups) > 2 * slots / problem.target.compute_units + slots_in_launches;
}

}  // namespace

int Schedule::lanes() const {
    int product = 1;
    for (const Run& run : runs) product *= run.factors.lanes;
    return product;
}

void Schedule::add(std::vector<int> axes, Factors factors, std::int64_t loop) {
    if (!axes.empty()) runs.push_back({std::move(axes), factors, loop});
}

RunCounts count_run(const Geometry& geometry, const Schedule& schedule, int id) {
    const Run& run = schedule.runs[id];
    const Size extent = geometry.extent_of(run.axes);
    const std::int64_t slack = id == 0 && schedule.peel > 0 ? schedule.peel - 1 : 0;
    const bool is_row = geometry.axes[run.axes[0]].is_row && !schedule.has_board();
    const std::int64_t limit = is_row ? (id == schedule.fastest_run ? schedule.cluster : 1) : run.max_groups;
    const auto ceiling = [](const Extent& a, const Extent& b) { return floor_quotient(a - 1, b) + 1; };
    const auto tiles_in = [&](const Extent& length) { return ceiling(length + slack, run.factors.span()); };
    const auto count = [&](const Extent& length) {
        const Extent tiles = greatest_of(tiles_in(length), 1);
        const Extent loop = greatest_of(least_of(run.loop, tiles), limit > 0 ? ceiling(tiles, limit) : 1);
        return std::pair(loop, is_row ? limit : ceiling(tiles, loop));
    };
    const auto count_at = [&](std::int64_t length) {
        const auto [loop, groups] = count(length);
        return std::pair(loop.constant(), groups.constant());
    };
    const auto [loop, groups] = count_at(extent.value);
    if (!extent.is_runtime)
        return {loop, groups, slack > 0 || loop * groups * run.factors.span() != extent.value};

    const auto [most_loops, most_groups] = count_at(extent.bound);
    if (most_loops <= run.loop) {
        const auto needed = [&, loops = most_loops](const Extent& length) {
            return ceiling(length + slack, loops * run.factors.span());
        };
        return {most_loops,
                is_row || most_groups == 1
                    ? Size(most_groups)
                    : Size::runtime(needed(extent.exact), needed(extent.value).constant(), most_groups),
                true};
    }
    const auto [exact_loop, exact_groups] = count(extent.exact);
    return {Size::runtime(exact_loop, loop, most_loops), Size::runtime(exact_groups, groups, limit), true};
}

bool is_looped(const Geometry& geometry, const Schedule& schedule) {
    for (int run = 0; run < std::ssize(schedule.runs); ++run) {
        if (count_run(geometry, schedule, run).loop.bound > 1) return true;
    }
    return false;
}

std::int64_t count_groups(const Geometry& geometry, const Schedule& schedule) {
    std::int64_t groups = 1;
    for (int run = 0; run < std::ssize(schedule.runs); ++run)
        groups *= count_run(geometry, schedule, run).groups.bound;
    return groups;
}

int groups_to_look_ahead(const Problem& problem, const Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const double loaded = traffic_of(geometry).loaded * static_cast<double>(geometry.points());
    if (2 * loaded < cache_bytes(problem.target)) return 0;
    const auto clusters = static_cast<double>(count_groups(geometry, schedule)) / schedule.cluster;
    return static_cast<int>(share_ahead * cache_bytes(problem.target) / loaded * clusters) * schedule.cluster;
}

void add_remaining_axes(const Geometry& geometry, Schedule& schedule) {
    std::vector<bool> taken(geometry.axes.size());
    for (const Run& run : schedule.runs) {
        for (const int axis : run.axes) taken[axis] = true;
    }
    std::vector<int> rows;
    std::vector<int> split;
    std::vector<int> kept;
    for (int axis = 0; axis < std::ssize(taken); ++axis) {
        const Geometry::Axis& own = geometry.axes[axis];
        if (!taken[axis]) (own.is_row ? rows : own.is_split ? split : kept).push_back(axis);
    }
    schedule.add(std::move(rows));
    schedule.add(std::move(split));
    schedule.add(std::move(kept));
}

void share_out_split_axes(const Problem& problem, Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    Run* longest = nullptr;
    std::int64_t longest_tiles = 0;
    std::int64_t partials = 1;
    std::int64_t outputs = 1;
    double terms_per_tile = 1;
    for (Run& run : schedule.runs) {
        const std::int64_t extent = geometry.extent_of(run.axes).bound;
        if (!geometry.axes[run.axes[0]].is_split) {
            outputs *= extent;
            continue;
        }
        const std::int64_t tiles = ceil_div(extent, run.factors.span());
        partials *= tiles;
        terms_per_tile *= static_cast<double>(extent) / static_cast<double>(tiles);
        if (tiles > std::exchange(longest_tiles, std::max(longest_tiles, tiles))) longest = &run;
    }
    if (longest == nullptr) return;

    // Short-lived groups keep memory busiest, but partial results are traffic too: hold them near 0.4% of it,
    // as long as enough groups remain to fill the machine.
    const double bytes_per_tile = terms_per_tile * traffic_of(geometry).per_point();
    const auto for_traffic =
        static_cast<std::int64_t>(1024.0 * problem.body.accumulator_words / bytes_per_tile);
    const std::int64_t for_filling =
        count_groups(geometry, schedule) / (std::int64_t{8} * problem.target.compute_units);
    // A row's lanes take as long to merge totals with several fields as to read a few tiles.
    const int fields = problem.body.most_fields;
    const std::int64_t for_merging = schedule.kind == "row" && fields > 1
                                         ? std::min<std::int64_t>(std::int64_t{2} * fields, for_filling / 3)
                                         : 1;
    longest->loop = std::max<std::int64_t>({std::min(for_traffic, for_filling), for_merging, 1});

    // One group finishes each output, or each sector of outputs.
    const std::int64_t most_partials = 16384 / std::min<std::int64_t>(outputs, 8);
    longest->max_groups = std::max<std::int64_t>(most_partials / (partials / longest_tiles), 1);
}

Schedule choose_schedule(const Problem& problem) {
    const bool has_rows = !axes_where(problem.geometry, &Geometry::Axis::is_row).empty();
    const bool has_split = !axes_where(problem.geometry, &Geometry::Axis::is_split).empty();
    if (problem.body.scans && has_rows) return plan_scan(problem);
    if (problem.body.is_batch_invariant && (has_rows || has_split)) return plan_invariant(problem);
    if (problem.target.backend == Backend::cpu) return plan_cpu(problem);
    if (has_rows && has_split) return plan_reduction(problem);
    if (auto lagged = plan_lagged(problem)) return *std::move(lagged);
    if (auto pairs = has_rows || has_split ? plan_pairs(problem) : std::nullopt) return *std::move(pairs);

    // A tile spends its lanes on the layouts, so a small reduction is quicker reading across them.
    const bool is_large = total_bytes(problem.geometry) > 32.0 * kibibyte * problem.target.compute_units;
    const std::vector<int> crossing = crossing_operands(problem.geometry);
    Schedule direct = !crossing.empty() && (!has_rows || is_large) ? plan_transpose(problem, crossing)
                      : has_rows || has_split                      ? plan_reduction(problem)
                                                                   : plan_pointwise(problem);
    if (!is_large || !needs_slabs(problem, direct)) return direct;
    std::optional<Schedule> slabs = plan_slabs(problem);
    // Where slabs need a cluster too, they gain nothing on columns that are a wave wide.
    const bool has_wide_columns = direct.kind == "column" && direct.runs[0].axes[0] == 0 &&
                                  direct.runs[0].factors.lanes >= problem.target.wave_size;
    if (!slabs || (slabs->cluster > 1 && has_wide_columns)) return direct;
    return *std::move(slabs);
}

Extent board_words(const Problem& problem) {
    if (axes_where(problem.geometry, &Geometry::Axis::is_row).empty()) return 0;
    return problem.body.scans ? chain_board_words(problem) : lagged_board_words(problem);
}

bool Turns::next(const Target& target, std::span<const Geometry> geometries) {
    double bytes = 0;
    for (const Geometry& geometry : geometries) bytes += total_bytes(geometry);
    if (target.backend == Backend::cpu || bytes <= cache_bytes(target)) return false;
    return std::exchange(last_ran_forward, !last_ran_forward);
}

void limit_partials(const Geometry& geometry, Schedule& schedule, std::int64_t most) {
    const auto is_split = [&](int run) { return geometry.axes[schedule.runs[run].axes[0]].is_split; };
    for (int run = 0; run < std::ssize(schedule.runs); ++run) {
        if (!is_split(run)) continue;
        const std::int64_t groups = count_run(geometry, schedule, run).groups.bound;
        if (groups > most) schedule.runs[run].max_groups = most;
        most /= std::min(groups, most);
    }
}

ir::AxisMask axes_to_split(const Problem& problem) {
    if (problem.body.scans) return 0;
    if (problem.body.is_batch_invariant) return invariant_axes_to_split(problem);
    const Geometry& geometry = problem.geometry;
    const Schedule schedule = choose_schedule(problem);
    const std::int64_t groups = count_groups(geometry, schedule);
    const double bytes = total_bytes(geometry);
    const auto bytes_per_group = static_cast<std::int64_t>(bytes / static_cast<double>(groups));
    const std::int64_t units = problem.target.compute_units;

    const ir::AxisMask axes = first_pass_axes(geometry);
    const bool spares_inner = geometry.axes[0].is_row && (axes & geometry.axes[0].origin) == 0;
    if (problem.body.sweeps > 1) {
        // Splitting reads the row again for each sweep, which only an idle machine makes worthwhile.
        const std::int64_t enough = problem.target.backend == Backend::cpu ? 8 : units / 2;
        if (groups < enough && bytes_per_group > 512 * kibibyte) return axes;
        if (leaves_units_idle(problem, groups)) return axes;
        if (problem.target.backend == Backend::cpu) return 0;
        if (holds_rows_badly(problem, schedule, spares_inner)) return axes;
        // It also pays where rows are read again anyway and are strided or written, which small groups do
        // best.
        const std::int64_t inner_bytes = geometry.axes[0].extent.bound * traffic_of(geometry).narrowest;
        const bool is_strided = !geometry.axes[0].is_row || inner_bytes < line_bytes;
        const bool is_written = traffic_of(geometry).stored >= 0.5 && problem.target.max_cluster > 1;
        return (is_strided || is_written) && outgrows_cache(problem, schedule) ? axes : 0;
    }
    if (spares_inner && bytes > 4096 * kibibyte) return axes;
    // Partial results of short rows would be a noticeable part of the traffic.
    const double row_bytes =
        traffic_of(geometry).per_point() *
        static_cast<double>(geometry.extent_of(axes_where(geometry, &Geometry::Axis::is_row)).bound);
    const std::int64_t enough = row_bytes >= 1024 || !schedule.stagings.empty() ? 16 * units : 2 * units;
    return groups < enough && bytes_per_group > 160 * kibibyte ? axes : 0;
}

bool reads_rows_again(const Problem& problem) {
    // A CPU takes longer over a reducer's arithmetic than over a second sweep.
    if (problem.body.sweeps == 1 || problem.target.backend == Backend::cpu) return false;
    return axes_to_split(problem) != 0 || is_looped(problem.geometry, choose_schedule(problem));
}

bool can_host_partials(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const std::int64_t row = geometry.extent_of(axes_where(geometry, &Geometry::Axis::is_row)).bound;
    return problem.target.backend != Backend::cpu && !problem.body.scans && geometry.axes[0].is_row &&
           row < geometry.points() && row * std::max(problem.body.kept_words, 2) <= 2 * max_hosting_row &&
           crossing_operands(geometry).empty();
}

}  // namespace hipfuse
