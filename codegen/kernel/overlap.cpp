#include "codegen/kernel/overlap.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

constexpr int most_steps = 16;

bool can_overlap(const Kernel::Operand& source, const Operand& operand) {
    return !source.window.empty() && operand.bytes > 0 && !operand.is_written && operand.indices.empty() &&
           operand.ways == 1 && operand.strides[0].is(1) && operand.offset.is(0) &&
           operand.overlap.carrier < 0;
}

/// A displacement as a few steps along each axis, if it is that.
std::optional<Operand::Overlap> in_steps(const Geometry& geometry, const Operand& operand,
                                         std::int64_t displacement) {
    std::vector<int> axes(geometry.axes.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::erase_if(axes,
                  [&](int axis) { return operand.strides[axis].is_runtime || operand.strides[axis].is(0); });
    std::ranges::stable_sort(axes, std::greater{}, [&](int axis) { return operand.strides[axis].value; });

    Operand::Overlap overlap{.displacement = displacement};
    for (const int axis : axes) {
        const std::int64_t stride = operand.strides[axis].value;
        const std::int64_t steps = (displacement + (displacement < 0 ? -stride : stride) / 2) / stride;
        if (steps == 0) continue;
        if (std::abs(steps) > most_steps || 2 * std::abs(steps) >= geometry.axes[axis].extent.bound)
            return std::nullopt;
        displacement -= steps * stride;
        if (axis == 0) overlap.column = static_cast<int>(steps);
        if (axis != 0) overlap.slid |= 1U << axis;
    }
    return displacement == 0 ? std::optional(overlap) : std::nullopt;
}

}  // namespace

void find_overlaps(const Kernel& kernel, Geometry& geometry) {
    std::vector<int> windows;
    for (int id = 0; id < std::ssize(kernel.operands); ++id) {
        if (can_overlap(kernel.operands[id], geometry.operands[id])) windows.push_back(id);
    }
    // The anchor must keep its footprint. Else the furthest window carries, since it reads new memory first.
    std::ranges::stable_sort(windows, std::greater{}, [&](int id) {
        return std::pair(id == geometry.anchor, geometry.operands[id].start.value);
    });

    const auto is_like = [](const Size& a, const Size& b) { return a.is_like(b); };
    for (auto first = windows.begin(); first != windows.end(); ++first) {
        Operand& carrier = geometry.operands[*first];
        if (carrier.overlap.carrier >= 0) continue;
        for (const int id : std::span(first + 1, windows.end())) {
            Operand& own = geometry.operands[id];
            if (own.overlap.carrier >= 0 || kernel.operands[id].buffer != kernel.operands[*first].buffer ||
                !std::ranges::equal(own.strides, carrier.strides, is_like))
                continue;
            const Extent distance = own.start.exact - carrier.start.exact;
            const auto overlap =
                distance.is_constant() ? in_steps(geometry, own, distance.constant()) : std::nullopt;
            if (!overlap) continue;
            own.overlap = *overlap;
            own.overlap.carrier = carrier.overlap.carrier = *first;
            own.footprint = 0;
        }
    }
}

}  // namespace hipfuse
