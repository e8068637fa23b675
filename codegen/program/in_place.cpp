#include "codegen/program/in_place.hpp"

#include <algorithm>

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

bool rows_meet(const Kernel& kernel) {
    return std::ranges::count(kernel.body, ir::Op::reduce, &Kernel::Step::op) > 0;
}

std::int64_t stride_of(const Operand& operand, std::size_t axis) {
    return operand.strides[axis].value * operand.ways;
}

bool steps_alike(const Geometry& geometry, const Operand& a, const Operand& b, bool in_rows) {
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
        if ((in_rows || !geometry.axes[axis].is_row) && stride_of(a, axis) != stride_of(b, axis))
            return false;
    }
    return true;
}

/// Whether two windows with the same strides, this far apart, are sure to share no element.
bool never_meet(const Geometry& geometry, const Operand& operand, std::int64_t distance) {
    std::vector<std::pair<std::int64_t, std::int64_t>> steps;  // a stride, and how often it can be taken
    std::int64_t reach = 0;
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
        if (stride_of(operand, axis) == 0) continue;
        steps.emplace_back(std::abs(stride_of(operand, axis)), geometry.axes[axis].extent.value - 1);
        reach += steps.back().first * steps.back().second;
    }
    std::ranges::sort(steps, std::greater{});

    // What the smaller strides would have to make up, after each choice among the larger ones.
    constexpr std::size_t most_choices = 64;
    std::vector<std::int64_t> gaps{std::abs(distance)};
    for (const auto& [stride, most] : steps) {
        reach -= stride * most;
        std::vector<std::int64_t> next;
        for (const std::int64_t gap : gaps) {
            const std::int64_t last = std::min(most, (gap + reach) / stride);
            for (std::int64_t taken = std::max(-most, ceil_div(gap - reach, stride)); taken <= last;
                 ++taken) {
                next.push_back(std::abs(gap - taken * stride));
                if (next.size() > most_choices) return false;
            }
        }
        gaps = std::move(next);
    }
    return std::ranges::count(gaps, 0) == 0;
}

/// Whether a gather takes one element from each row that a store covers, before the row's lanes first meet.
bool picks_from_own_row(const Kernel& kernel, const Geometry& geometry, int sweeps, int read,
                        const Operand& written) {
    const Operand& gather = geometry.operands[read];
    const bool is_early = std::ranges::all_of(kernel.operands[read].indices,
                                              [&](int step) { return kernel.body[step].sweep == 0; });
    if (!rows_meet(kernel) || sweeps < 2 || !is_early || gather.indices.size() != 1 ||
        (kernel.operands[read].axes & kernel.row_axes) != 0 || gather.start.value != written.start.value ||
        !steps_alike(geometry, gather, written, false))
        return false;
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
        if (geometry.axes[axis].is_row &&
            geometry.axes[axis].extent.value == gather.indices[0].extent.value &&
            stride_of(written, axis) == gather.indices[0].stride.value * gather.ways)
            return true;
    }
    return false;
}

/// With no window on either, one layout means one point for each element.
bool crosses(const Kernel::Operand& load, const Kernel::Operand& store) {
    return store.is_written && !load.is_written && load.buffer >= 0 &&
           !(load.window.empty() && store.window.empty() && load.axes == store.axes);
}

bool is_safe(const Kernel& kernel, const Geometry& geometry, int sweeps, int read, int store) {
    const Operand& loaded = geometry.operands[read];
    const Operand& written = geometry.operands[store];
    const auto lowest = [](const Operand& own) { return own.start.value - own.offset.value * own.ways; };
    const auto highest = [&](const Operand& own) { return lowest(own) + (own.span.value - 1) * own.ways; };
    if (highest(loaded) < lowest(written) || highest(written) < lowest(loaded)) return true;
    if (!written.indices.empty()) return false;
    if (!loaded.indices.empty()) return picks_from_own_row(kernel, geometry, sweeps, read, written);
    const std::int64_t distance = loaded.start.value - written.start.value;
    return steps_alike(geometry, loaded, written, true) &&
           (distance == 0 || never_meet(geometry, written, distance));
}

}  // namespace

/// Each element must be read by the lanes that write it, before they do. Those of a row meet before any
/// writes.
InPlace in_place_rule(const Kernel& kernel, const BoundKernel& bound, int operand) {
    const ir::AxisMask repeated = ir::varying_axes(kernel.domain) & ~kernel.operands[operand].axes;
    if (repeated == 0 || (repeated == kernel.row_axes && rows_meet(kernel))) return InPlace::always;
    return bound.instance.variant.passes > 0 ? InPlace::in_passes : InPlace::never;
}

bool has_crossing_windows(const Kernel& kernel) {
    return std::ranges::any_of(kernel.stores, [&](const Kernel::Store& store) {
        return std::ranges::any_of(kernel.operands, [&](const Kernel::Operand& load) {
            return crosses(load, kernel.operands[store.operand]);
        });
    });
}

Geometry at_values(Geometry geometry, std::span<const std::int64_t> values) {
    const auto update = [&](Size& size) { size.value = size.exact.at(values); };
    for (Geometry::Axis& axis : geometry.axes) update(axis.extent);
    for (Operand& operand : geometry.operands) {
        std::ranges::for_each(operand.strides, update);
        for (Size* size : {&operand.start, &operand.offset, &operand.span}) update(*size);
        for (Operand::Index& index : operand.indices) {
            update(index.stride);
            update(index.extent);
        }
    }
    return geometry;
}

std::vector<int> read_elsewhere(const Kernel& kernel, const std::optional<Geometry>& geometry,
                                const Variant& variant, int operand) {
    std::vector<int> buffers;
    // One group stores a row's result while others may have yet to start their second sweep.
    if (const Kernel::Operand& store = kernel.operands[operand];
        variant.is_lagged() && store.is_written && (store.axes & kernel.row_axes) == 0) {
        for (const int step : needed_by(kernel, roots_of_sweep(kernel, 1, variant.sweeps))) {
            if (kernel.body[step].op == ir::Op::load)
                buffers.push_back(kernel.operands[kernel.body[step].source].buffer);
        }
    }
    if (!geometry) return buffers;
    for (int read = 0; read < std::ssize(kernel.operands); ++read) {
        if (crosses(kernel.operands[read], kernel.operands[operand]) &&
            !is_safe(kernel, *geometry, variant.sweeps, read, operand))
            buffers.push_back(kernel.operands[read].buffer);
    }
    return buffers;
}

}  // namespace hipfuse
