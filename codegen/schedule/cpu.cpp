// CPU schedules. There is one lane; a value is a SIMD pack along the first run, and loops take the place of
// lanes.
#include <algorithm>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

// Enough to hide the index math at the start of a group, and few enough to share out among threads.
constexpr std::int64_t points_per_group = 8192;
// Rows that a split column reduction walks at once; hardware prefetchers follow only so many streams.
constexpr std::int64_t rows_per_group = 32;
// Points from which the operands are unlikely to be in cache.
constexpr std::int64_t large_points = 1 << 20;

// Instructions in an element's work from which a CPU no longer overlaps it with the next one's.
constexpr int long_chain = 40;
// Of the stack, for one value of a row.
constexpr std::int64_t most_stashed_bytes = 256 << 10;
// Of the totals that a group adds to in each row: half of the first cache.
constexpr int most_banked_bytes = 16 << 10;
// Instructions of a column's own work that are worth repeating in each row, to read the rows in order.
constexpr int most_repeated_cost = 16;
constexpr std::int64_t longest_prefetched_row = 64 << 10;

/// Whether all large outputs are written in stretches of many lines.
bool stores_in_order(const Geometry& geometry, const Schedule& schedule) {
    const Run& first = schedule.runs[0];
    const std::int64_t row = geometry.extent_of(first.axes).bound;
    const bool walks_row = geometry.axes[first.axes[0]].is_row ||
                           first.loop * first.factors.span() >= std::min<std::int64_t>(row, 512);
    const int next = first.axes.back() + 1;
    return walks_row && std::ranges::all_of(geometry.operands, [&](const Geometry::Operand& operand) {
               if (!operand.is_written || !is_heavy(geometry, operand)) return true;
               // Lines that are partly streamed and partly cached are slow.
               if (row < geometry.points() &&
                   !(geometry.extent_of(first.axes) * operand.bytes).divisible_by(16))
                   return false;
               return row >= 512 || (row % schedule.pack == 0 && next < std::ssize(geometry.axes) &&
                                     geometry.continues(operand, next - 1, next));
           });
}

/// Narrow stores fill a line too slowly to skip the caches, unless there is little else to do.
int narrowest_streamed(const Problem& problem, int pack) {
    if (2 * pack * 2 >= cpu_line_bytes) return 2;  // a pair of packs fills one at once
    const auto outputs =
        std::ranges::count_if(problem.geometry.operands, [&](const Geometry::Operand& operand) {
            return operand.is_written && is_heavy(problem.geometry, operand);
        });
    const double bytes = traffic_of(problem.geometry).per_point();
    const bool is_bare = outputs == 1 && problem.body.costliest_step <= 2 && bytes >= 6;
    const bool has_output_in_each_sweep = outputs == 2 && problem.body.sweeps > 1 && bytes >= 8;
    return is_bare || has_output_in_each_sweep ? 2 : 4;
}

/// The hardware runs far enough ahead by itself where a line takes very few instructions, or very many.
bool gains_by_prefetching(const Problem& problem, const Schedule& schedule) {
    const bool is_bare = problem.body.cost <= 4 && traffic_of(problem.geometry).narrowest >= 4 &&
                         schedule.runs[0].axes[0] == 0;
    return problem.geometry.points() >= large_points && !is_bare && !schedule.interleaves;
}

/// Whether rows are swept more than once, outrun the usual prefetch, and fit the cache two at a time.
bool gains_by_next_row(const Problem& problem, const Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    if (schedule.bytes_ahead == 0 || problem.body.sweeps < 2 || schedule.runs.size() < 2 ||
        axes_where(geometry, &Geometry::Axis::is_row) != std::vector{0})
        return false;
    const std::int64_t length = geometry.axes[0].extent.bound;
    return length <= longest_prefetched_row && length * traffic_of(geometry).narrowest > schedule.bytes_ahead;
}

bool is_reduced(const Geometry::Axis& axis) { return axis.is_row || axis.is_split; }

/// Packs per trip of the inner loop. A short run is unrolled whole, which makes its tail a constant.
int unroll_for(const Problem& problem, std::int64_t packs, int wanted) {
    int cost = problem.body.cost;
    for (const Geometry::Operand& operand : problem.geometry.operands) {
        const bool is_gathered = !operand.is_written && operand.strides[0].bound > 1;
        cost += is_gathered && problem.body.accumulator_words > 0 ? 4 * pack_width(problem) : 1;
    }
    const int most = std::max(768 / cost, 1);
    return static_cast<int>(packs <= std::min(std::max(8, wanted), most) ? packs : std::min(wanted, most));
}

/// Whether a tile of this many elements would store whole lines of each large output.
bool fills_lines(const Geometry& geometry, int elements) {
    return std::ranges::all_of(geometry.operands, [&](const Geometry::Operand& operand) {
        if (!operand.is_written || !is_heavy(geometry, operand)) return true;
        return elements * operand.bytes >= cpu_line_bytes &&
               std::ranges::all_of(std::span(operand.strides).subspan(1), [&](const Size& stride) {
                   return (stride * operand.bytes).divisible_by(cpu_line_bytes);
               });
    });
}

/// Squares of packs, which turn in registers. `across` is the fastest axis of the operand that turns.
void plan_transpose_loops(const Problem& problem, int across, Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const int pack = schedule.pack;
    schedule.kind = "transpose";
    if (const std::int64_t depth = geometry.axes[across].extent.bound; depth < pack) {
        schedule.add({0}, {1, 2, pack}, points_per_group / (2 * pack));
        schedule.add({across}, {.vector = static_cast<int>(depth)});
        return;
    }
    const bool is_cheap = problem.body.cost < 32;
    const int unroll = pack <= 8 && is_cheap && traffic_of(geometry).narrowest >= 4 ? 2 : 1;
    // Squares are stored far apart, so only whole lines may skip the caches.
    const int packs_in_line = fills_lines(geometry, pack)                   ? 1
                              : is_cheap && fills_lines(geometry, 2 * pack) ? 2
                                                                            : 0;
    if (packs_in_line > 0 && pack >= 16) {
        schedule.narrowest_streamed = 1;
        schedule.streamed_piece = cpu_line_bytes;
    }
    const int along = schedule.narrowest_streamed > 0 ? packs_in_line : unroll;
    // Wide tiles make longer streams for the caches, but leave fewer groups to share out.
    const int side = schedule.narrowest_streamed == 0 && geometry.points() >= 16 * large_points ? 256 : 128;
    schedule.add({0}, {1, along, pack}, side / (along * pack));
    schedule.add({across}, {1, unroll, pack}, side / (unroll * pack));
    schedule.steps_ahead = 32;  // the hardware does not follow so many streams
    schedule.prefetches_outputs = true;
}

void plan_pointwise_loops(const Problem& problem, Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const int pack = schedule.pack;
    if (const std::vector<int> crossing = crossing_operands(geometry); !crossing.empty()) {
        const int across = own_order(geometry.operands[crossing[0]])[0];
        if (across != 0 && geometry.axes[0].extent.bound >= pack)
            return plan_transpose_loops(problem, across, schedule);
    }

    // Rows shorter than a pack are flattened, and the operands that are not dense across them are gathered.
    std::size_t count = 1;
    if (geometry.axes[0].extent.bound < pack) {
        while (count < geometry.axes.size() && geometry.extent_of(first_axes(count)).bound < 8 * pack)
            ++count;
    }
    const std::int64_t row = geometry.extent_of(first_axes(count)).bound;
    // Unrolled whole, a flattened row gathers from constant offsets.
    const std::int64_t packs = ceil_div(row, pack);
    const int unroll = unroll_for(problem, packs, count > 1 && packs <= 32 ? 32 : 4);
    schedule.interleaves = problem.body.cost >= long_chain;
    schedule.add(first_axes(count), {1, unroll, pack}, points_per_group / (unroll * pack));
    if (count < geometry.axes.size())
        schedule.add({static_cast<int>(count)}, {}, ceil_div(points_per_group, row));
}

/// Whether columns that are wider than a tile are better read row by row.
bool gains_by_banks(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const std::vector<int> rows = axes_where(geometry, &Geometry::Axis::is_row);
    const std::vector<int> split = axes_where(geometry, &Geometry::Axis::is_split);
    return geometry.points() >= large_points && problem.body.sweeps == 1 && (rows.empty() || split.empty()) &&
           geometry.extent_of(rows.empty() ? split : rows).bound >= rows_per_group / 2 &&
           problem.body.steady_cost <= most_repeated_cost && crossing_operands(geometry).empty();
}

/// Each group walks a band of columns row by row.
void plan_banked_loops(const Problem& problem, Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    // Totals with many fields cost so much to merge that each merge should take several rows.
    const int rows = problem.body.most_fields > 2 ? 4 : 1;
    const Factors tile{1, unroll_for(problem, points_per_group, rows > 1 ? 2 : 4), schedule.pack};
    const int column_bytes = 4 * problem.body.accumulator_words;
    const std::int64_t width = geometry.axes[0].extent.bound;
    // A smaller problem has narrower and shorter bands, to leave enough groups for the threads.
    const std::int64_t band = std::min({width, std::int64_t{std::max(most_banked_bytes / column_bytes, 1)},
                                        std::max<std::int64_t>(geometry.points() / 4096, 1024)});
    const std::int64_t depth = std::max(ceil_div(8 * points_per_group, band),
                                        std::min(geometry.points() / (64 * band), 8 * rows_per_group));
    schedule.kind = "column";
    schedule.banks = true;
    schedule.add({0}, tile, std::max<std::int64_t>(ceil_div(band, tile.span()), 2));
    add_remaining_axes(geometry, schedule);
    Run& down = schedule.runs[1];
    down.factors.unroll = rows;
    if (geometry.axes[down.axes[0]].is_split) down.loop = ceil_div(depth, rows);
    if (band < width || rows > 1) schedule.steps_ahead = rows;
}

void plan_reduction_loops(const Problem& problem, Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const int pack = schedule.pack;
    const Size& fast = geometry.axes[0].extent;
    const bool holds_fast_axis =
        geometry.axes.size() > 1 && !fast.is_runtime && fast.value < std::min(pack, 8);
    const int lead = holds_fast_axis ? 1 : 0;
    const bool is_rows = is_reduced(geometry.axes[lead]);
    const std::int64_t length = geometry.axes[lead].extent.bound;
    // A large column is walked in long stretches, whose next rows the kernel asks for itself.
    const bool is_large = geometry.points() >= large_points;
    const int totals = std::min(problem.body.accumulator_words, 4);
    const int across = !is_large ? 8 / totals : totals == 1 ? 64 : 32 / totals;
    const int unroll =
        holds_fast_axis ? 1 : unroll_for(problem, ceil_div(length, pack), is_rows ? 4 : across);
    if (!is_rows && !holds_fast_axis && length > unroll * pack && gains_by_banks(problem))
        return plan_banked_loops(problem, schedule);

    schedule.kind = is_rows ? "row" : "column";
    schedule.add({lead}, {1, unroll, pack},
                 geometry.axes[lead].is_split ? 8 * points_per_group / (unroll * pack) : 1);
    schedule.stashes = problem.body.sweeps > 1 && !holds_fast_axis &&
                       axes_where(geometry, &Geometry::Axis::is_row) == std::vector{0} &&
                       length > unroll * pack &&
                       length * (problem.target.vector_bytes / pack) <= most_stashed_bytes;
    if (holds_fast_axis) schedule.add({0}, {.vector = static_cast<int>(fast.value)});
    add_remaining_axes(geometry, schedule);
    const bool walks_memory = is_rows || length <= unroll * pack;
    if (!walks_memory && !holds_fast_axis) schedule.steps_ahead = 4;
    for (Run& run : std::span(schedule.runs).subspan(1)) {
        if (geometry.axes[run.axes[0]].is_split)
            run.loop =
                walks_memory ? ceil_div(8 * points_per_group, length) : (is_large ? 8 : 1) * rows_per_group;
    }
}

}  // namespace

void tune_for_cpu_memory(const Problem& problem, Schedule& schedule) {
    if (schedule.kind != "transpose" && stores_in_order(problem.geometry, schedule))
        schedule.narrowest_streamed = narrowest_streamed(problem, schedule.pack);
    if (problem.geometry.points() < large_points) schedule.steps_ahead = 0;
    if (schedule.steps_ahead == 0 && gains_by_prefetching(problem, schedule))
        schedule.bytes_ahead = 64 * problem.target.vector_bytes;
    schedule.prefetches_next_row = gains_by_next_row(problem, schedule);
    schedule.bundles = !schedule.interleaves;  // both at once need too many registers
}

Schedule plan_cpu(const Problem& problem) {
    Schedule schedule{"pointwise"};
    schedule.pack = pack_width(problem);
    if (std::ranges::any_of(problem.geometry.axes, is_reduced)) {
        plan_reduction_loops(problem, schedule);
    } else {
        plan_pointwise_loops(problem, schedule);
        add_remaining_axes(problem.geometry, schedule);
    }
    tune_for_cpu_memory(problem, schedule);
    return schedule;
}

}  // namespace hipfuse
