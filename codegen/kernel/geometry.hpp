#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "codegen/kernel/kernel.hpp"
#include "codegen/kernel/layouts.hpp"

namespace hipfuse {

/// A kernel's iteration space: its axes in memory order, fastest first, with neighbours merged wherever every
/// operand allows. There is always at least one axis.
struct Geometry {
    struct Axis {
        Size extent;
        bool is_row = false;
        bool is_split = false;
        ir::AxisMask origin = 0;  // the kernel's axes that it stands for
    };
    struct Operand {
        std::vector<Size> strides;  // zero where it is broadcast
        Size offset;                // of the first point, from the operand's lowest element
        Size span;                  // elements from its lowest to its highest
        Size partial_stride;        // from one group's partial results to the next
        int bytes = 0;              // per element; 0 for an index
        bool is_written = false;
        std::int64_t footprint = 0;  // bytes, at most

        /// A gather's or scatter's term in the address.
        struct Index {
            Size stride;
            Size extent = 1;
            int border = -1;  // the operand that gives it, if it is an index with a border
        };
        Size start;  // of the first point, from the buffer's element 0; always in single elements
        std::vector<Index> indices;
        ir::AxisMask indexed = 0;  // the kernel's axes that the indices may vary along
        int shares = -1;           // as in the kernel
        bool is_combined = false;  // with what memory holds
        Size length;               // of an index with a border

        // Windows that interleave are addressed as one, whose element is `ways` of theirs. The first has all
        // the bytes, and the others none.
        int ways = 1;
        int phase = 0;
        int leader = -1;

        /// Windows that read mostly the same elements, as a stencil's do, are told apart from one of them,
        /// the carrier. It has the footprint of all.
        struct Overlap {
            int carrier = -1;
            std::int64_t displacement = 0;
            int column = 0;          // the steps along the first axis that are part of it
            std::uint32_t slid = 0;  // a bit for each other axis that has a part
        };
        Overlap overlap;

        /// Whether it has indices, and each has a border.
        bool is_padded() const {
            return !indices.empty() &&
                   std::ranges::all_of(indices, [](const Index& own) { return own.border >= 0; });
        }
    };

    std::vector<Axis> axes;
    std::vector<Operand> operands;  // as in the kernel
    int anchor = 0;                 // the operand that set the order

    bool is_indexed(const Operand& operand, int axis) const {
        return (operand.indexed & axes[axis].origin) != 0;
    }
    /// Whether an operand's address stays the same along an axis.
    bool repeats(const Operand& operand, int axis) const {
        return operand.strides[axis].is(0) && !is_indexed(operand, axis);
    }
    /// Whether stepping off the end of `inner` lands where one step of `outer` does.
    bool continues(const Operand& operand, int inner, int outer) const {
        if (is_indexed(operand, inner) != is_indexed(operand, outer)) return false;
        const Size& step = operand.strides[inner];
        const Size& next = operand.strides[outer];
        if (step.is(0) || next.is(0)) return step.is(0) && next.is(0);
        return (step * axes[inner].extent).is_like(next);
    }
    Size extent_of(const std::vector<int>& some_axes) const;
    std::int64_t points() const;
};

Geometry bind_geometry(const Kernel& kernel, Layouts& layouts);

}  // namespace hipfuse
