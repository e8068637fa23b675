#include "codegen/ir/window.hpp"

namespace hipfuse::ir {

Affine& Affine::add(const Affine& other, const Extent& factor) {
    offset += other.offset * factor;
    for (const auto& [axis, own] : other.terms) {
        terms[axis] += own * factor;
        if (terms[axis] == 0) terms.erase(axis);
    }
    return *this;
}

Affine compose(const Affine& affine, const Window& inner) {
    Affine sum{affine.offset};
    for (const auto& [axis, factor] : affine.terms)
        sum.add(axis < first_index_term ? inner[axis] : Affine::along(axis), factor);
    return sum;
}

Window compose(const Window& outer, const Window& inner) {
    Window window;
    window.reserve(outer.size());
    for (const Affine& affine : outer) window.push_back(compose(affine, inner));
    return window;
}

}  // namespace hipfuse::ir
