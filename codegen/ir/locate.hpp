#pragma once

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// Some of a tensor's elements: one for each point of `frame`, at the coordinates that `place` gives. Each
/// axis of the frame is a digit of one coordinate, with a positive factor.
struct Region {
    Shape frame;
    Window place;
};

struct Range {
    Extent least;
    Extent most;
};
Range range_of(const Symbols& symbols, const Affine& affine, const Shape& frame);

/// The terms of a coordinate, as an axis and its factor, from the least step to the greatest.
std::vector<std::pair<int, Extent>> rising_terms(const Symbols& symbols, const Affine& affine);

/// How a set of coordinates lies in a region.
struct Location {
    /// In the order in which a caller should prefer them.
    enum class Kind : std::uint8_t {
        inside,
        needs_cut,    // only some points are inside: part `axis` before the coordinate `amount`
        needs_split,  // `axis` spans digits: make two axes of it, the faster of extent `amount`
        not_affine,
        outside,
    };
    Kind kind = Kind::inside;
    int axis = 0;
    Extent amount;
    Window point;  // if inside, the point of the region's frame
};

/// Finds the element of `region` that has `coordinates`, at each point of `frame`. What the answer
/// assumes of the symbols becomes a guard.
Location locate(Symbols& symbols, const Region& region, const Window& coordinates, const Shape& frame);

/// Keeps `count` coordinates of an axis, from `start` on.
Region cut(Region region, int axis, const Extent& start, const Extent& count);

/// Leaves the `inner` fastest steps of an axis to it, and counts the rest on the unused axis `outer`.
Region split(Region region, int axis, const Extent& inner, int outer);

/// The last axis of extent 1, or 0 if there is none.
int free_axis(const Shape& frame);

}  // namespace hipfuse::ir
