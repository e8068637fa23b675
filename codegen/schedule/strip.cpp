#include "codegen/schedule/strip.hpp"

#include <algorithm>

#include "codegen/schedule/layout.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

/// Whether a lane takes several steps along one of these axes.
bool steps_along(const Schedule& schedule, std::uint32_t axes) {
    return std::ranges::any_of(schedule.runs, [&](const Run& run) {
        return ir::has_axis(axes, run.axes[0]) && run.factors.vector > 1;
    });
}

}  // namespace

Strip find_strip(const Problem& problem, const Schedule& schedule, int id) {
    const Geometry& geometry = problem.geometry;
    const Operand& operand = geometry.operands[id];
    const Run& run = schedule.runs[0];
    if (problem.target.backend == Backend::cpu || operand.bytes == 0 || operand.is_written ||
        !operand.indices.empty() || operand.ways > 1 || !operand.strides[run.axes[0]].is(1) ||
        straddles(geometry, operand, schedule, 0) || !schedule.slabs.empty() || !schedule.stagings.empty())
        return {};

    Strip strip{operand.overlap.carrier < 0 ? id : operand.overlap.carrier};
    int first = 0;
    int last = 0;
    std::int64_t highest = 0;
    std::uint32_t slid = 0;
    for (const Operand& other : geometry.operands) {
        if (other.overlap.carrier != strip.carrier) continue;
        first = std::min(first, other.overlap.column);
        last = std::max(last, other.overlap.column);
        strip.lowest = std::min(strip.lowest, other.overlap.displacement);
        highest = std::max(highest, other.overlap.displacement);
        slid |= other.overlap.slid;
    }
    if (operand.overlap.carrier >= 0 && run.axes[0] != 0) return {};

    const int vector = run.factors.vector;
    const bool shares_elements = (first < last && vector > 1) || steps_along(schedule, slid);
    const bool is_in_scraps = find_chunk(problem, schedule, id).width * operand.bytes < word_bytes &&
                              vector * operand.bytes >= 2 * word_bytes;
    if (!shares_elements && !is_in_scraps) return {};

    strip.reach = highest - strip.lowest;
    strip.place = operand.overlap.column - first;
    strip.start = operand.overlap.displacement - strip.place - strip.lowest;
    strip.length = vector + last - first;
    return strip;
}

}  // namespace hipfuse
