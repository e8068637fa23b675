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
           geometry.axes[0].is_row && axes_where(geometry, &Geometry::Axis::is_split).empty() &&
           crossing_operands(geometry).empty();
}

/// Rounded, so that a small operand such as the board changes nothing.
int loaded_bytes(const Geometry& geometry) {
    return std::max(static_cast<int>(std::lround(traffic_of(geometry).loaded)), 1);
}

std::optional<Schedule> plan(const Problem& problem, int lanes) {
    if (!can_lag(problem)) return std::nullopt;
    const Geometry& geometry = problem.geometry;
    const std::vector<int> row_axes = axes_where(geometry, &Geometry::Axis::is_row);
    const std::int64_t length = geometry.extent_of(row_axes).bound;
    const double cache = cache_bytes(problem.target);
    const int bytes = loaded_bytes(geometry);
    if (static_cast<double>(length) * bytes > longest_row * cache) return std::nullopt;

    const Schedule alone = plan_reduction(problem);
    Factors row{lanes, 1, alone.runs[0].factors.vector};
    row.unroll = std::max(std::min(held_bytes / bytes, most_held) / row.vector, 1);
    if (!is_looped(geometry, alone) || alone.runs[0].axes != row_axes ||
        length > std::int64_t{most_awaited} * lanes * row.span())
        return std::nullopt;

    Schedule schedule{.kind = "row", .peel = alone.peel, .evicts = true};
    schedule.spare_lag = std::max(static_cast<int>(spare_lag * cache / (bytes * row.span())), 1);
    schedule.add(row_axes, row);
    add_remaining_axes(geometry, schedule);
    const bool is_one_launch = count_groups(geometry, schedule) < problem.target.max_groups / 2;
    return is_one_launch ? std::optional(std::move(schedule)) : std::nullopt;
}

/// The best first. Small groups overlap one another's merges, which matters where those are long and elements
/// are narrow.
std::vector<Schedule> plans(const Problem& problem) {
    const bool merges_slowly = problem.body.most_fields > 2 && loaded_bytes(problem.geometry) < 4;
    std::vector<Schedule> all;
    for (int lanes = merges_slowly ? usual_lanes / 2 : usual_lanes; lanes <= usual_lanes; lanes *= 2) {
        if (std::optional<Schedule> schedule = plan(problem, lanes)) all.push_back(*std::move(schedule));
    }
    return all;
}

/// Whether two passes would be slower. They have other schedules for short stretches and narrow accesses.
bool pays(const Problem& problem, const Schedule& schedule) {
    const Geometry& geometry = problem.geometry;
    const Traffic traffic = traffic_of(geometry);
    const int vector = schedule.runs[0].factors.vector;
    return traffic.loaded * static_cast<double>(geometry.points()) > cache_bytes(problem.target) &&
           geometry.axes[0].extent.bound * traffic.narrowest >= 2 * line_bytes &&
           vector * traffic.narrowest >= 8 && vector * loaded_bytes(geometry) <= 2 * held_bytes;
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
    if (board == 0) return std::nullopt;
    for (Schedule& schedule : plans(problem)) {
        // The board may have been sized for other shapes.
        const Size words = words_for(problem, schedule);
        if (words.exact == board || (board.is_constant() && words.bound <= board.constant()))
            return std::move(schedule);
    }
    return std::nullopt;
}

Extent lagged_board_words(const Problem& problem) {
    const std::vector<Schedule> all = plans(problem);
    return !all.empty() && pays(problem, all[0]) ? words_for(problem, all[0]).exact : 0;
}

}  // namespace hipfuse
