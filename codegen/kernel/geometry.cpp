#include "codegen/kernel/geometry.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "codegen/base/types.hpp"
#include "codegen/kernel/interleave.hpp"
#include "codegen/kernel/overlap.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

std::int64_t footprint(const Geometry& geometry, const Operand& operand) {
    if (operand.shares >= 0 && operand.is_padded()) return 0;  // it reads what the first window reads
    std::int64_t bytes = operand.bytes;
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
        if (geometry.repeats(operand, static_cast<int>(axis))) continue;
        // Overlapping inputs can name more bytes than an integer holds.
        if (__builtin_mul_overflow(bytes, geometry.axes[axis].extent.bound, &bytes)) return INT64_MAX / 1024;
    }
    return std::min(bytes, INT64_MAX / 1024);
}

/// Operands in the order in which they get a say. A scattered write costs more than a scattered read.
std::vector<int> by_weight(const Geometry& geometry) {
    std::vector<int> order(geometry.operands.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](int id) {
        const Operand& operand = geometry.operands[id];
        const std::int64_t elements = operand.footprint / std::max(operand.bytes, 1);
        return std::tuple(elements, operand.is_written, operand.bytes);
    });
    return order;
}

/// Sorts axes by stride, asking the operands in turn; one that is broadcast along either axis abstains.
std::vector<int> memory_order(const Geometry& geometry, const std::vector<int>& voters) {
    const auto compare = [&](int a, int b) {
        for (const int voter : voters) {
            const Operand& operand = geometry.operands[voter];
            if (operand.strides[a].is(0) || operand.strides[b].is(0)) continue;
            const auto order = operand.strides[a].bound <=> operand.strides[b].bound;
            if (std::is_neq(order)) return order;
        }
        return std::strong_ordering::equal;
    };
    // Abstentions make this no strict order, which the library's sorts would need.
    std::vector<int> order;
    for (int axis = static_cast<int>(geometry.axes.size()); axis-- > 0;) {
        if (geometry.axes[axis].extent.is(1)) continue;
        const auto slower =
            std::ranges::find_if(order, [&](int other) { return std::is_lt(compare(axis, other)); });
        order.insert(slower, axis);
    }
    return order;
}

/// Packs a workspace buffer in the order of the kernel that writes it.
std::vector<Size> packed_in_order(const Geometry& geometry, const std::vector<int>& order,
                                  ir::AxisMask axes) {
    std::vector<Size> strides(geometry.axes.size());
    Size stride = 1;
    for (const int axis : order) {
        if (!ir::has_axis(axes, axis)) continue;
        strides[axis] = stride;
        stride = stride * geometry.axes[axis].extent;
    }
    if (strides[0].is(0)) strides[0] = stride;
    return strides;
}

Geometry coalesce(const Geometry& whole, const std::vector<int>& order) {
    Geometry merged{{}, whole.operands, whole.anchor};
    for (Operand& operand : merged.operands) operand.strides.clear();
    int previous = -1;
    for (const int axis : order) {
        const Geometry::Axis& next = whole.axes[axis];
        const bool joins = previous >= 0 && next.is_row == whole.axes[previous].is_row &&
                           next.is_split == whole.axes[previous].is_split &&
                           std::ranges::all_of(whole.operands, [&](const Operand& o) {
                               return whole.continues(o, previous, axis);
                           });
        if (joins) {
            merged.axes.back().extent = merged.axes.back().extent * next.extent;
            merged.axes.back().origin |= next.origin;
        } else {
            merged.axes.push_back(next);
            for (std::size_t id = 0; id < whole.operands.size(); ++id) {
                merged.operands[id].strides.push_back(whole.operands[id].strides[axis]);
            }
        }
        previous = axis;
    }
    if (merged.axes.empty()) {
        merged.axes.push_back({1});
        for (Operand& operand : merged.operands) operand.strides.emplace_back(0);
    }
    return merged;
}

/// Offsets count from the lowest element, so they are never negative and a reversed tensor stays aligned.
void measure(const Geometry& geometry, Operand& operand) {
    operand.span = 1;
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
        const Size& stride = operand.strides[axis];
        const Size reach = (geometry.axes[axis].extent + -1) * stride * (stride.value < 0 ? -1 : 1);
        operand.span = operand.span + reach;
        if (stride.value < 0) operand.offset = operand.offset + reach;
    }
    for (const Operand::Index& index : operand.indices) {
        const Size reach = index.stride * (index.extent + -1) * (index.stride.value < 0 ? -1 : 1);
        operand.span = operand.span + reach;
        if (index.stride.value < 0) operand.offset = operand.offset + reach;
    }
    operand.footprint = footprint(geometry, operand);
}

void address_window(const Kernel& kernel, const Kernel::Operand& source, std::span<const Size> strides,
                    const Layouts& layouts, Operand& operand) {
    operand.indices.resize(source.indices.size());
    for (const int step : source.indices) operand.indexed |= kernel.body[step].axes;
    for (std::size_t id = 0; id < source.indices.size(); ++id) {
        const Kernel::Step& step = kernel.body[source.indices[id]];
        if (step.has_border()) operand.indices[id].border = step.source;
    }
    const auto window = std::span(source.window).last(strides.size());
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        operand.start = operand.start + layouts.size(window[axis].offset) * strides[axis];
        for (const auto& [term, factor] : window[axis].terms) {
            const Size step = strides[axis] * layouts.size(factor);
            if (term >= ir::first_index_term) {
                Operand::Index& index = operand.indices[term - ir::first_index_term];
                index.stride = index.stride + step;
                index.extent = layouts.size(source.index_extents[term - ir::first_index_term]);
            } else if (ir::has_axis(source.axes, term)) {
                operand.strides[term] = operand.strides[term] + step;
            }
        }
    }
    // Every point counts in these, even where all have one address.
    for (std::size_t axis = 0; (operand.is_combined || source.is_status) && axis < operand.strides.size();
         ++axis) {
        if (ir::has_axis(source.axes, axis) && operand.strides[axis].is(0)) operand.indexed |= 1U << axis;
    }
}

}  // namespace

Size Geometry::extent_of(const std::vector<int>& some_axes) const {
    Size product = 1;
    for (const int axis : some_axes) product = product * axes[axis].extent;
    return product;
}

std::int64_t Geometry::points() const {
    std::int64_t product = 1;
    for (const Axis& axis : axes) product *= axis.extent.bound;
    return product;
}

Geometry bind_geometry(const Kernel& kernel, Layouts& layouts) {
    const std::size_t rank = kernel.domain.size();
    Geometry whole;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        whole.axes.push_back({layouts.extent(kernel.domain[axis]), ir::has_axis(kernel.row_axes, axis),
                              ir::has_axis(kernel.split_axes, axis), 1U << axis});
    }
    const auto address = [&](const Kernel::Operand& source, Operand& operand) {
        if (source.spill_elements != 0 || (source.buffer < 0 && !source.window.empty()))
            return address_window(kernel, source, std::array{Size(1)}, layouts, operand);
        const auto layout = layouts.strides.find(source.buffer);
        if (source.buffer >= 0 && layout == layouts.strides.end()) return;
        if (!source.window.empty()) return address_window(kernel, source, layout->second, layouts, operand);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (ir::has_axis(source.axes, axis))
                operand.strides[axis] =
                    source.buffer < 0 ? 1 : layout->second[axis + layout->second.size() - rank];
        }
        if (source.is_partial) operand.partial_stride = layout->second[0];
    };
    for (const Kernel::Operand& source : kernel.operands) {
        Operand& operand = whole.operands.emplace_back();
        operand.strides.resize(rank);
        operand.bytes = source.buffer < 0 || source.is_status ? 0 : size_of(source.type);
        operand.is_written = source.is_written;
        operand.is_combined = source.combines != PointwiseMode::NOT_SET;
        operand.shares = source.shares;
        address(source, operand);
        operand.footprint = footprint(whole, operand);
    }

    for (const Kernel::Step& step : kernel.body) {
        if (step.has_border()) whole.operands[step.source].length = layouts.size(step.length);
    }
    if (interleave_windows(kernel, whole)) {
        for (Operand& operand : whole.operands) operand.footprint = footprint(whole, operand);
    }

    const std::vector<int> order = memory_order(whole, by_weight(whole));
    for (std::size_t id = 0; id < kernel.operands.size(); ++id) {
        const Kernel::Operand& source = kernel.operands[id];
        if (source.buffer >= 0 && source.spill_elements == 0 && !layouts.strides.contains(source.buffer)) {
            layouts.strides[source.buffer] = packed_in_order(whole, order, source.axes);
            address(source, whole.operands[id]);
        }
        measure(whole, whole.operands[id]);
    }
    whole.anchor = by_weight(whole).front();
    Geometry geometry = coalesce(whole, order);
    find_overlaps(kernel, geometry);
    return geometry;
}

}  // namespace hipfuse
