#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

// How shapes broadcast, and what shape each kind of node gives. A fault names shapes, and no node.
namespace hipfuse {

Dims hints_of(const Symbols& symbols, std::span<const Extent> shape);

/// The axis counted from the front.
std::int64_t checked_axis(std::int64_t axis, const Dims& shape);

/// By axis, whether the list names it. None may be named twice.
std::vector<bool> axis_set(const Dims& axes, const Dims& shape);

/// The shape with one axis replaced by several.
Extents spliced(Extents shape, std::int64_t axis, const Extents& inner);

/// Aligns at the right. Only the constant 1 broadcasts.
Extents broadcast_shapes(Symbols& symbols, const Extents& a, const Extents& b);
void check_broadcasts(Symbols& symbols, const Extents& from, const Extents& to);

/// Some neighbouring axes of a reshape's source, and those of its result that hold the same elements.
struct AxisGroup {
    std::ptrdiff_t source = 0;
    std::ptrdiff_t source_count = 0;
    std::ptrdiff_t result = 0;
    std::ptrdiff_t result_count = 0;

    std::span<const Extent> of_source(const Extents& shape) const {
        return std::span(shape).subspan(source, source_count);
    }
    std::span<const Extent> of_result(const Extents& shape) const {
        return std::span(shape).subspan(result, result_count);
    }
    bool has_result_axis(std::size_t axis) const {
        return std::cmp_greater_equal(axis, result) && std::cmp_less(axis, result + result_count);
    }
};

/// The smallest such groups, for dims with equally many elements. An axis of length 1 may stand alone.
std::vector<AxisGroup> reshape_groups(const Dims& source, const Dims& result);

[[noreturn]] void refuse_reshape(const Dims& source, std::string_view result);

/// The shape of a node's output. `given` is what the caller asks for, and may be empty if the inputs tell it.
Extents infer_shape(Symbols& symbols, const NodeOp& op, std::span<const Extents> inputs,
                    const Extents& given);

}  // namespace hipfuse
