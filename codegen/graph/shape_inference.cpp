#include "codegen/graph/shape_inference.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    fail(ErrorCode::INVALID_VALUE, format, std::forward<Args>(args)...);
}

/// Whether a length serves where another is wanted. A question is asked only if its answer is yes, since a
/// no would leave a guard behind for nothing.
bool stretches_to(Symbols& symbols, const Extent& from, const Extent& to) {
    if (from == 1) return true;
    if (symbols.hint(from) == symbols.hint(to)) return symbols.is_equal(from, to);
    return symbols.hint(from) == 1 && symbols.is_equal(from, 1);
}

class Inference {
public:
    Inference(Symbols& symbols, std::span<const Extents> inputs, const Extents& given)
        : symbols_(symbols), inputs_(inputs), given_(given) {}

    Extents operator()(const PointwiseOp& op) const {
        Extents shape = given_;
        for (const Extents& input : inputs_) {
            if (given_.empty()) shape = broadcast_shapes(symbols_, shape, input);
            if (!given_.empty()) check_broadcasts(symbols_, input, given_);
        }
        if (op.mode == PointwiseMode::GEN_INDEX) {
            if (!op.axis) fail(ErrorCode::ATTRIBUTE_NOT_SET, "it has no axis");
            check_axis(*op.axis, shape);
        }
        return shape;
    }

    Extents operator()(const ReductionOp& /*op*/) const {
        if (given_.empty()) refuse("it needs the dims of its output, with 1 on each axis to reduce");
        if (!stretch(given_, inputs_[0])) {
            refuse("cannot reduce {} to {}: the ranks must be equal, and each output dim 1 or the input's",
                   text(inputs_[0]), text(given_));
        }
        return given_;
    }

    Extents operator()(const ScanOp& op) const {
        check_axis(op.axis, inputs_[0]);
        return agreed(inputs_[0]);
    }

    Extents operator()(const ReshapeOp& /*op*/) const {
        const Dims source = hints_of(symbols_, inputs_[0]);
        const Dims result = hints_of(symbols_, given());
        if (volume(source) != volume(result)) refuse_reshape(source, describe(result));
        if (without_ones(inputs_[0]) == without_ones(given_)) return given_;
        for (const AxisGroup& group : reshape_groups(source, result)) {
            symbols_.is_equal(symbols_.product(group.of_source(inputs_[0])),
                              symbols_.product(group.of_result(given_)));
        }
        return given_;
    }

    Extents operator()(const PermuteOp& op) const {
        Dims axes(inputs_[0].size());
        std::iota(axes.begin(), axes.end(), 0);
        if (op.order.size() != axes.size() || !std::ranges::is_permutation(op.order, axes))
            refuse("the order {} does not name each axis of {} once", describe(op.order), text(inputs_[0]));
        Extents shape;
        for (const std::int64_t axis : op.order) shape.push_back(inputs_[0][axis]);
        return agreed(shape);
    }

    Extents operator()(const SliceOp& op) const {
        check_axis(op.axis, inputs_[0]);
        if (op.step == 0) refuse("it has a step of 0");
        check_equal_off_axis(inputs_[0], given(), op.axis);
        const Extent& count = given_[op.axis];
        if (count != 0 && !stays_inside(op, count, inputs_[0][op.axis])) {
            refuse("it takes {} elements from {} in steps of {}, which leaves axis {} of {}",
                   symbols_.hint(count), symbols_.hint(op.start), op.step, op.axis, text(inputs_[0]));
        }
        return given_;
    }

    Extents operator()(const ConcatOp& op) const {
        check_axis(op.axis, inputs_[0]);
        Extents shape = inputs_[0];
        for (const Extents& input : inputs_.subspan(1)) {
            check_equal_off_axis(inputs_[0], input, op.axis);
            shape[op.axis] = symbols_.kept_short(shape[op.axis] + input[op.axis]);
        }
        return agreed(shape);
    }

    Extents operator()(const GatherOp& op) const {
        check_indexed(op.axis);
        return agreed(broadcast_shapes(symbols_, spliced(inputs_[0], op.axis, {1}), inputs_[1]));
    }

    Extents operator()(const ScatterOp& op) const {
        check_indexed(op.axis);
        const Extents written = broadcast_shapes(symbols_, inputs_[0], inputs_[1]);
        if (!stretch(spliced(written, op.axis, {1}), given())) {
            refuse("values of shape {} and an index of shape {} do not fit axis {} of the shape {}",
                   text(inputs_[0]), text(inputs_[1]), op.axis, text(given_));
        }
        for (const std::int64_t axis : op.inner_axes) {
            check_axis(axis, given_);
            if (axis == op.axis || std::ranges::count(op.inner_axes, axis) > 1 ||
                !stretches_to(symbols_, written[axis], 1))
                refuse("its inner axis {} must be named once, and have 1 in the values and the index", axis);
        }
        if (inputs_.size() > 2) check_broadcasts(symbols_, inputs_[2], given_);
        return given_;
    }

    Extents operator()(const PadOp& op) const {
        constexpr std::int64_t farthest = std::int64_t{1} << 60;
        check_axis(op.axis, inputs_[0]);
        check_equal_off_axis(inputs_[0], given(), op.axis);
        const std::int64_t before = symbols_.hint(op.before);
        if (before < -farthest || before > farthest || symbols_.hint(inputs_[0][op.axis]) > farthest)
            refuse("it pads an axis of more than 2^60 elements, or by more than that");
        if (op.mode == PadMode::CONSTANT) {
            check_broadcasts(symbols_, inputs_[1], given_);
        } else if (symbols_.hint(given_[op.axis]) > 0 && !symbols_.is_at_most(1, inputs_[0][op.axis])) {
            refuse("only a constant can pad axis {} of the shape {}, which is empty", op.axis,
                   text(inputs_[0]));
        }
        return given_;
    }

private:
    std::string text(const Extents& shape) const { return describe(hints_of(symbols_, shape)); }

    static Extents without_ones(Extents shape) {
        std::erase(shape, 1);
        return shape;
    }

    const Extents& given() const {
        if (given_.empty()) refuse("it needs the dims of its output");
        return given_;
    }

    bool stretch(const Extents& from, const Extents& to) const {
        return std::ranges::equal(
            from, to, [&](const Extent& a, const Extent& b) { return stretches_to(symbols_, a, b); });
    }

    bool are_equal(const Extents& a, const Extents& b) const {
        return hints_of(symbols_, a) == hints_of(symbols_, b) &&
               std::ranges::equal(a, b,
                                  [&](const Extent& x, const Extent& y) { return symbols_.is_equal(x, y); });
    }

    Extents agreed(Extents shape) const {
        if (!given_.empty() && !are_equal(shape, given_))
            refuse("it gives the dims {}, but its output has {}", text(shape), text(given_));
        return shape;
    }

    void check_axis(std::int64_t axis, const Extents& shape) const {
        if (axis < 0 || axis >= std::ssize(shape))
            refuse("axis {} is out of range for the shape {}", axis, text(shape));
    }

    void check_equal_off_axis(const Extents& a, const Extents& b, std::int64_t axis) const {
        if (a.size() != b.size() || !are_equal(spliced(a, axis, {}), spliced(b, axis, {})))
            refuse("the shapes {} and {} may differ only on axis {}", text(a), text(b), axis);
    }

    void check_indexed(std::int64_t axis) const {
        check_axis(axis, inputs_[0]);
        if (inputs_[0].size() != inputs_[1].size())
            refuse("it has the shape {} and an index of {}, whose ranks differ", text(inputs_[0]),
                   text(inputs_[1]));
    }

    bool stays_inside(const SliceOp& op, const Extent& count, const Extent& length) const {
        std::int64_t reach = 0;
        if (__builtin_mul_overflow(symbols_.hint(count) - 1, op.step, &reach) ||
            __builtin_add_overflow(reach, symbols_.hint(op.start), &reach))
            return false;
        const Extent last = op.start + (count - 1) * op.step;
        return symbols_.is_at_most(0, op.step > 0 ? op.start : last) &&
               symbols_.is_less(op.step > 0 ? last : op.start, length);
    }

    Symbols& symbols_;
    std::span<const Extents> inputs_;
    const Extents& given_;
};

}  // namespace

Dims hints_of(const Symbols& symbols, std::span<const Extent> shape) {
    Dims dims;
    dims.reserve(shape.size());
    for (const Extent& extent : shape) dims.push_back(symbols.hint(extent));
    return dims;
}

std::int64_t checked_axis(std::int64_t axis, const Dims& shape) {
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape))
        refuse("axis {} is out of range for the shape {}", axis, describe(shape));
    return axis < 0 ? axis + std::ssize(shape) : axis;
}

std::vector<bool> axis_set(const Dims& axes, const Dims& shape) {
    std::vector<bool> is_named(shape.size());
    for (const std::int64_t given : axes) {
        const std::int64_t axis = checked_axis(given, shape);
        if (is_named[axis]) refuse("axis {} is named twice", axis);
        is_named[axis] = true;
    }
    return is_named;
}

Extents spliced(Extents shape, std::int64_t axis, const Extents& inner) {
    shape.insert(shape.erase(shape.begin() + axis), inner.begin(), inner.end());
    return shape;
}

Extents broadcast_shapes(Symbols& symbols, const Extents& a, const Extents& b) {
    Extents common = a.size() >= b.size() ? a : b;
    const Extents& shorter = a.size() >= b.size() ? b : a;
    std::transform(shorter.rbegin(), shorter.rend(), common.rbegin(), common.rbegin(),
                   [&](const Extent& own, const Extent& other) {
                       if (other != 1 && stretches_to(symbols, own, other)) return other;
                       if (stretches_to(symbols, other, own)) return own;
                       refuse("the shapes {} and {} do not broadcast", describe(hints_of(symbols, a)),
                              describe(hints_of(symbols, b)));
                   });
    return common;
}

void check_broadcasts(Symbols& symbols, const Extents& from, const Extents& to) {
    const auto fits = [&](const Extent& own, const Extent& wanted) {
        return stretches_to(symbols, own, wanted);
    };
    if (from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits)) return;
    refuse("the shape {} is larger than {}, or does not broadcast to it", describe(hints_of(symbols, from)),
           describe(hints_of(symbols, to)));
}

std::vector<AxisGroup> reshape_groups(const Dims& source, const Dims& result) {
    if (volume(source) == 0) return {{0, std::ssize(source), 0, std::ssize(result)}};
    std::vector<AxisGroup> groups;
    std::ptrdiff_t from = 0;
    std::ptrdiff_t to = 0;
    while (from < std::ssize(source) || to < std::ssize(result)) {
        AxisGroup& group = groups.emplace_back(AxisGroup{from, 0, to, 0});
        const bool source_is_one = from < std::ssize(source) && source[from] == 1;
        const bool result_is_one = to < std::ssize(result) && result[to] == 1;
        std::int64_t taken = source_is_one || !result_is_one ? source[from++] : 1;
        std::int64_t filled = result_is_one || !source_is_one ? result[to++] : 1;
        while (taken != filled) taken < filled ? taken *= source[from++] : filled *= result[to++];
        group.source_count = from - group.source;
        group.result_count = to - group.result;
    }
    return groups;
}

void refuse_reshape(const Dims& source, std::string_view result) {
    refuse("the {} elements of the shape {} do not fill the shape {}", volume(source), describe(source),
           result);
}

Extents infer_shape(Symbols& symbols, const NodeOp& op, std::span<const Extents> inputs,
                    const Extents& given) {
    return std::visit(Inference(symbols, inputs, given), op);
}

}  // namespace hipfuse
