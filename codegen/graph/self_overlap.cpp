#include "codegen/graph/self_overlap.hpp"

#include <algorithm>
#include <cstdlib>

namespace hipfuse {
namespace {

/// Looks for moves along the axes, not all zero, that cancel out. That is NP-hard in general, hence the
/// budget. Where each stride exceeds the reach of the smaller ones, as in any sliced or permuted array,
/// nothing is tried.
class CollisionSearch {
public:
    CollisionSearch(const Dims& dims, const Dims& strides) {
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            if (dims[axis] > 1) axes_.push_back({.stride = std::abs(strides[axis]), .last = dims[axis] - 1});
        }
        std::ranges::sort(axes_, {}, &Axis::stride);
        for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
            const Axis& below = axes_[axis - 1];
            axes_[axis].reach_below = below.reach_below + below.stride * below.last;
        }
    }

    SelfOverlap run() {
        if (!axes_.empty() && axes_.front().stride == 0) return SelfOverlap::yes;
        for (std::size_t top = 1; top < axes_.size(); ++top) {
            const Axis& axis = axes_[top];
            for (std::int64_t move = 1; move <= std::min(axis.last, axis.reach_below / axis.stride); ++move) {
                if (can_cover(move * axis.stride, top - 1)) {
                    return budget_ < 0 ? SelfOverlap::undecided : SelfOverlap::yes;
                }
            }
        }
        return SelfOverlap::no;
    }

private:
    struct Axis {
        std::int64_t stride = 0;
        std::int64_t last = 0;
        std::int64_t reach_below = 0;
    };

    /// Whether the axes up to `top` can move by `distance`. Also true once the budget is spent.
    bool can_cover(std::int64_t distance,
                   std::size_t top) {  // NOLINT(misc-no-recursion): as deep as the rank
        if (--budget_ < 0) return true;
        const Axis& axis = axes_[top];
        if (top == 0) return distance % axis.stride == 0 && std::abs(distance / axis.stride) <= axis.last;
        const std::int64_t first = std::max(-axis.last, (distance - axis.reach_below) / axis.stride);
        const std::int64_t last = std::min(axis.last, (distance + axis.reach_below) / axis.stride);
        for (std::int64_t move = first; move <= last; ++move) {
            if (can_cover(distance - move * axis.stride, top - 1)) return true;
        }
        return false;
    }

    std::vector<Axis> axes_;
    int budget_ = 1 << 16;
};

}  // namespace

SelfOverlap find_self_overlap(const Dims& dims, const Dims& strides) {
    return volume(dims) == 0 ? SelfOverlap::no : CollisionSearch(dims, strides).run();
}

}  // namespace hipfuse
