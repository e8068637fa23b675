#pragma once

#include "codegen/graph/shapes.hpp"
#include "codegen/kernel/layouts.hpp"

// Shapes fall into a few classes, by size and divisibility. A schedule sees only the class, so all shapes of
// one class share their kernels.
namespace hipfuse {

/// The numbers from `least` to `most` that `multiple` divides.
struct SizeClass {
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::int64_t multiple = 1;
    bool is_packed = false;  // instead, a stride that passes the whole of its inner axis
    auto operator<=>(const SizeClass&) const = default;
};

struct ShapeClass {
    std::vector<SizeClass> sizes;  // of the symbols, and then of each position's axes' strides
    Dims values;                  // of the symbols, and then of the strides that are neither fixed nor packed
    bool has_empty_axis = false;  // all of whose symbols are fixed
};

/// The graph and the matcher must outlive it.
class ShapeClassifier {
public:
    ShapeClassifier(const GraphSpec& graph, const ShapeMatcher& matcher);

    ShapeClass classify(const Shapes& shapes) const;
    /// Whatever varies within the class is a run-time size.
    Layouts layouts_of(const ShapeClass& shapes) const;
    /// A member of each class that these symbols can reach, with the strides either as declared or packed as
    /// the declared ones are.
    std::vector<Shapes> members(std::span<const int> varying) const;

private:
    /// What a symbol means to a schedule.
    struct Use {
        bool is_length = false;  // else only a kernel's arithmetic sees it
        bool is_reduced = false;
        bool follows_reduction = false;  // as a norm's result does, which wants its row on chip
        int dense_bytes = 0;  // of the narrowest input or output whose elements are adjacent along it; else 0
    };

    void note_uses();
    SizeClass class_of(int id, std::int64_t value) const;
    Dims values_of_each_class(int id) const;

    const GraphSpec& graph_;
    const ShapeMatcher& matcher_;
    bool is_bounded_;
    std::vector<Use> uses_;
    Extents lengths_;  // of all tensors, each once
};

}  // namespace hipfuse
