#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "codegen/base/extent.hpp"

namespace hipfuse::ir {

/// A constant plus multiples of coordinates.
struct Affine {
    Extent offset;
    std::map<int, Extent> terms;  // from an axis to its factor, which is never 0
    auto operator<=>(const Affine&) const = default;

    static Affine along(int axis) { return {0, {{axis, 1}}}; }
    /// Adds `other` x `factor`.
    Affine& add(const Affine& other, const Extent& factor = 1);
};

/// For each axis of something, its coordinate at a point of another space.
using Window = std::vector<Affine>;

/// In the window of a load or a store, the terms from this one on stand for its index operands.
inline constexpr int first_index_term = 32;

/// Replaces each axis in `affine` by what `inner` gives for it. Index terms stay.
Affine compose(const Affine& affine, const Window& inner);
Window compose(const Window& outer, const Window& inner);

}  // namespace hipfuse::ir
