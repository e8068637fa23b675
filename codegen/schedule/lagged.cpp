// A schedule for norms whose rows are too long to stay on chip, but short enough for the last cache. Many
// groups share a row, and the second sweep lags a little behind the first: see codegen/emit/lagged.hpp.
#include <algorithm>
#include <cmath>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

// Of a lane. What all groups hold at once must stay in the cache beside the lag, so tiles are small.
constexpr int held_bytes = 64;
constexpr int most_held = 32;
constexpr int most_awaited = 2;  // entries of the board
constexpr int most_total_words = 16;
// As shares of the cache. The lag beyond one row gives a row's last group the time to post its totals.
constexpr double longest_row = 0.27;
constexpr double spare_lag = 0.16;

bool can_lag(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const BodyTraits& body = problem.body;
    // A gather might read what another group has already replaced.
    const bool is_indexed = std::ranges::any_of(
        geometry.operands, [](const Geometry::Operand& operand) { return !operand.indices.empty(); });
    return problem.target.max_cluster > 1 && body.sweeps == 2 && body.rounds == 1 &&
           !body.is_batch_invariant && body.accumulator_words <= most_total_words && !is_indexed &&
           geometry.axes[0].is_row &&
           geometry.axes[0].extent.bound * traffic_of(geometry).narrowest >= 2 * line_bytes &&
           axes_where(geometry, &Geometry::Axis::is_split).empty() && crossing_operands(geometry).empty();
}

std::optional<Schedule> plan(const Problem& problem) {
    if (!can_lag(problem)) return std::nullopt;
    const Geometry& geometry = problem.geometry;
    const std::vector<int> row_axes = axes_where(geometry, &Geometry::Axis::is_row);
    const std::int64_t length = geometry.extent_of(row_axes).bound;
    const double cache = cache_bytes(problem.target);
    // Rounded, so that a small operand such as the board changes nothing.
    const int bytes = std::max(static_cast<int>(std::lround(traffic_of(geometry).loaded)), 1);
    if (static_cast<double>(length) * bytes > longest_row * cache) return std::nullopt;

    const Schedule alone = plan_reduction(problem);
    Factors row{usual_lanes / 2, 1, alone.runs[0].factors.vector};
    if (!is_looped(geometry, alone) || alone.runs[0].axes != row_axes ||
        row.vector * traffic_of(geometry).narrowest < 8 || row.vector * bytes > 2 * held_bytes)
        return std::nullopt;
    row.unroll = std::max(std::min(held_bytes / bytes, most_held) / row.vector, 1);
    const auto has_few_groups = [&] { return length <= std::int64_t{most_awaited} * row.lanes * row.span(); };
    // Small groups overlap one another's merges, which matters where those are long and elements are narrow.
    if (problem.body.most_fields <= 2 || bytes >= 4 || !has_few_groups()) row.lanes = usual_lanes;

    Schedule schedule{.kind = "row", .peel = alone.peel, .evicts = true};
    schedule.spare_lag = std::max(static_cast<int>(spare_lag * cache / (bytes * row.span())), 1);
    schedule.add(row_axes, row);
    add_remaining_axes(geometry, schedule);
    const bool is_one_launch = count_groups(geometry, schedule) < problem.target.max_groups / 2;
    return has_few_groups() && is_one_launch ? std::optional(std::move(schedule)) : std::nullopt;
}

Size words_for(const Problem& problem, Schedule schedule) {
    schedule.peel = schedule.runs[0].factors.span();  // so that the board serves any alignment
    Size words = problem.body.accumulator_words;
    for (int run = 0; run < std::ssize(schedule.runs); ++run)
        words = words * count_run(problem.geometry, schedule, run).groups;
    return words + ticket_words;
}

}  // namespace

std::optional<Schedule> plan_lagged(const Problem& problem) {
    const Extent& board = problem.body.board_words;
    std::optional<Schedule> schedule = board != 0 ? plan(problem) : std::nullopt;
    if (!schedule) return schedule;
    // The board may have been sized for other shapes.
    const Size words = words_for(problem, *schedule);
    return words.exact == board || (board.is_constant() && words.bound <= board.constant()) ? schedule
                                                                                            : std::nullopt;
}

Extent lagged_board_words(const Problem& problem) {
    const double loaded =
        traffic_of(problem.geometry).loaded * static_cast<double>(problem.geometry.points());
    if (loaded <= cache_bytes(problem.target)) return 0;  // a second pass finds it all there anyway
    const std::optional<Schedule> schedule = plan(problem);
    return schedule ? words_for(problem, *schedule).exact : 0;
}

}  // namespace hipfuse
