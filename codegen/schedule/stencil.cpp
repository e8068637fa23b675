// GPU schedules for kernels with no reduction that read one array at several places.
#include <algorithm>

#include "codegen/schedule/planners.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

constexpr int most_rows = 8;
// Of a lane's whole tile, which bounds its registers and the time to compile it.
constexpr int most_elements = 32;
constexpr int most_instructions = 4096;

/// The first axis after the fastest along which two loads read one array at different places; or -1.
int sliding_axis(const Geometry& geometry) {
    const std::vector<Operand>& operands = geometry.operands;
    for (int axis = 1; axis < std::ssize(geometry.axes); ++axis) {
        for (const Operand& load : operands) {
            if (ir::has_axis(load.overlap.slid, axis)) return axis;
            for (std::size_t id = 0; load.shares >= 0 && id < load.indices.size(); ++id) {
                const int own = load.indices[id].border;
                const int first = operands[load.shares].indices[id].border;
                if (own >= 0 && first >= 0 && own != first && !operands[own].strides[axis].is(0)) return axis;
            }
        }
    }
    return -1;
}

}  // namespace

/// A lane takes several rows, since the windows of neighbouring points hold mostly the same elements.
std::optional<Schedule> plan_stencil(const Problem& problem) {
    const Geometry& geometry = problem.geometry;
    const int axis = sliding_axis(geometry);
    if (axis < 0) return std::nullopt;

    const std::vector<int> inner = first_axes(axis);
    int width = aligned_width(problem, inner, vector_width(problem));
    while (inner.size() > 1 && !geometry.axes[0].extent.divisible_by(width)) width /= 2;
    // Windows that also slide along a third axis share less, and each plane of them takes registers.
    const bool has_planes = std::ranges::any_of(
        geometry.operands, [&](const Operand& own) { return (own.overlap.slid & ~(1U << axis)) != 0; });
    const std::int64_t to_fill = std::int64_t{2} * usual_lanes * problem.target.compute_units * width;
    const auto most = std::min<std::int64_t>({has_planes ? most_rows / 2 : most_rows, most_elements / width,
                                              geometry.points() / to_fill,
                                              most_instructions / (width * std::max(problem.body.cost, 1))});
    const std::int64_t height = geometry.axes[axis].extent.bound;
    const auto rows = static_cast<int>(ceil_div(height, ceil_div(height, std::max<std::int64_t>(most, 1))));

    Schedule schedule{"pointwise"};
    schedule.add(inner, {.vector = width});
    schedule.add({axis}, {.vector = rows});
    add_remaining_axes(geometry, schedule);
    // A group that is several tiles high finds the rows between them in its own cache.
    int room = usual_lanes / 2;
    for (Run& run : schedule.runs) {
        const std::int64_t wanted = ceil_div(geometry.extent_of(run.axes).bound, run.factors.vector);
        const int limit =
            &run == &schedule.runs[0] && wanted > room && !has_planes ? problem.target.wave_size : room;
        run.factors.lanes = static_cast<int>(std::min<std::int64_t>(wanted, limit));
        room /= run.factors.lanes;
    }
    return schedule;
}

}  // namespace hipfuse
