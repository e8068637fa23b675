#include "codegen/schedule/resident.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

constexpr int spare_registers = 28;  // for addresses and work in progress
constexpr int most_registers = 128;
constexpr double peak_instructions_per_byte = 10;
// What a compute unit could move while one group loads, reduces and stores.
constexpr double group_lifetime_bytes = 40e3;
constexpr double cluster_lifetime_bytes = 55e3;
constexpr double slowest_held = 2.5;  // as a multiple of the time of the traffic

bool is_small_along_row(const Geometry& geometry, const Geometry::Operand& operand) {
    return !operand.strides[0].is(0) && !is_heavy(geometry, operand);
}

int registers_for(const Problem& problem, int elements) {
    const Geometry& geometry = problem.geometry;
    double words = std::max(problem.body.kept_words, 1);
    for (const Geometry::Operand& operand : geometry.operands) {
        if (!is_small_along_row(geometry, operand)) continue;
        // A partial result is written, and takes a second register to add up well; a weight is read as it
        // lies.
        words += operand.is_written ? operand.bytes / 2.0 : operand.bytes / 4.0;
    }
    return static_cast<int>(round_up(spare_registers + static_cast<int>(elements * words), 8));
}

/// Time, as a multiple of that of the memory traffic. Each of three limits takes over gradually.
double estimate_time(const Problem& problem, const ResidentRow& row, std::int64_t vectors, int elements) {
    const int held = row.unroll * elements;
    const int lanes = std::max(row.lanes, usual_lanes / 2);
    const double groups = resident_groups(problem, lanes, held);
    const double fill = static_cast<double>(vectors) / (row.cluster * row.lanes * row.unroll);
    const double bytes = traffic_of(problem.geometry).per_point();

    const int exchange = 10 + 3 * std::countr_zero(std::bit_ceil(static_cast<unsigned>(row.lanes))) +
                         (row.lanes > problem.target.wave_size ? 25 : 0) +
                         (row.cluster > 1 ? 80 + 8 * row.cluster : 0);
    const double overhead = 70 + exchange * problem.body.accumulator_words;
    const double issue = (problem.body.cost + overhead / held) / fill / (peak_instructions_per_byte * bytes);
    // While one group computes, the others must keep memory busy.
    const double waiting = (groups - 0.75) * lanes * held * fill * bytes;
    const double latency = (row.cluster > 1 ? cluster_lifetime_bytes : group_lifetime_bytes) / waiting;
    // Joining a cluster empties the first cache, which held the weights.
    const bool has_weights = std::ranges::any_of(
        problem.geometry.operands,
        [&](const Geometry::Operand& operand) { return is_small_along_row(problem.geometry, operand); });
    const double cold_weights = row.cluster > 1 && has_weights ? 1.2 : 1;
    const bool is_narrow = row.lanes * elements * traffic_of(problem.geometry).narrowest < 8 * sector_bytes;
    const double scattered =
        is_narrow ? 1 + 0.05 * std::max(row.unroll - 2, 0) : 1;  // each access takes a scrap of many rows
    const double long_text =
        1 + 0.0014 * held +
        0.005 * std::max(held - 56, 0);  // slower to compile, and to finish the last groups
    return std::pow(1 + std::pow(issue, 4) + std::pow(latency, 4), 0.25) * scattered * cold_weights *
           long_text;
}

}  // namespace

std::int64_t combinable_lanes(const Target& target, std::int64_t at_least) {
    if (at_least <= target.wave_size) return power_of_two_above(at_least);
    return round_up(at_least, at_least <= 2 * usual_lanes ? target.wave_size
                                                          : usual_lanes / 2);  // many waves combine in fours
}

int resident_groups(const Problem& problem, int lanes, int elements) {
    return std::min(problem.target.registers_per_unit / registers_for(problem, elements),
                    problem.target.lanes_per_unit) /
           lanes;
}

std::optional<ResidentRow> plan_resident_row(const Problem& problem, std::int64_t vectors, int elements) {
    const Target& target = problem.target;
    // A row's lanes cover two sectors between them, or all that there is.
    const std::int64_t least_lanes = std::min<std::int64_t>(
        vectors / 2, std::max(2 * sector_bytes / (elements * traffic_of(problem.geometry).narrowest), 1));
    std::optional<ResidentRow> best;
    double best_time = 0;
    for (int cluster = 1; cluster <= target.max_cluster; cluster *= 2) {
        for (int unroll = 1; unroll == 1 || (registers_for(problem, unroll * elements) <= most_registers &&
                                             unroll * elements * problem.body.cost <= 4096);
             ++unroll) {
            const std::int64_t lanes = combinable_lanes(
                target, std::max(ceil_div(vectors, std::int64_t{cluster} * unroll), least_lanes));
            if (cluster > 1 && lanes < usual_lanes / 2) break;
            if (lanes > target.max_lanes ||
                resident_groups(problem, static_cast<int>(lanes), unroll * elements) == 0)
                continue;
            const ResidentRow row{static_cast<int>(lanes), unroll, cluster};
            const double time = estimate_time(problem, row, vectors, elements);
            if (!best || time < best_time) std::tie(best, best_time) = std::pair(row, time);
            if (lanes <= least_lanes || lanes == 1) break;
        }
    }
    // Where a held row would keep memory waiting, it is quicker to read it twice.
    const bool is_large = total_bytes(problem.geometry) > cache_bytes(target);
    return best && best->cluster > 1 && is_large && best_time > slowest_held ? std::nullopt : best;
}

}  // namespace hipfuse
