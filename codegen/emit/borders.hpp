#pragma once

#include "codegen/emit/context.hpp"

namespace hipfuse::emit {

/// Prints an index with a border. It goes through the index math, so windows that reach one element from
/// different points share its coordinate, its address and its load.
class Border {
public:
    Border(const Context& context, int step);

    /// The coordinate before it is folded.
    Index raw(const Element& element) const;
    Index length() const { return IndexMath::of(access_.length); }
    Condition is_inside(const Element& element) const {
        return context_.math.is_below(raw(element), length());
    }
    /// The coordinate on the axis. It is in range even for an element outside the iteration space.
    Index folded(const Element& element) const { return fold(rule(), raw(element), length()); }

    /// The step's value, in its register type.
    std::string value(const Element& element) const;

    /// The rule's struct in the prelude.
    std::string_view rule() const;

    /// The aligned stretch of `width` elements that holds the element, if it is on the axis or wraps onto it.
    struct Stretch {
        Index start;
        int place = 0;
    };
    Stretch stretch(const Element& element, int width) const;

    /// Whether a select takes the place of each element beyond the axis.
    bool is_constant() const { return step_.border == PadMode::CONSTANT; }

    /// Whether an element beyond the axis needs no value but the one that its stretch gives.
    bool is_served_by_stretch() const { return step_.border == PadMode::WRAP || is_constant(); }

private:
    Index fold(std::string_view by, const Index& at, const Index& limit) const;

    const Context& context_;
    const Kernel::Step& step_;
    const Access& access_;
};

}  // namespace hipfuse::emit
