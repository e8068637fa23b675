#include "codegen/ir/borders.hpp"

#include <algorithm>
#include <utility>

#include "codegen/ir/locate.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using T = DataType;

int spell_out(ValueMaker& make, const Instruction& rule, int at, T type) {
    const auto number = [&](const Extent& value) { return make.number(type, value); };
    const auto apply = [&](M mode, int a, int b) { return make.apply(mode, type, {a, b}); };
    const int zero = number(0);
    const int last = number(rule.length - 1);
    if (rule.type == T::BOOLEAN) {
        const int not_below = apply(M::CMP_GE, at, zero);
        return make.apply(M::LOGICAL_AND, T::BOOLEAN, {not_below, apply(M::CMP_LE, at, last)});
    }
    if (rule.border == PadMode::CONSTANT || rule.border == PadMode::EDGE)
        return apply(M::MIN, apply(M::MAX, at, zero), last);

    const Extent count = rule.border == PadMode::WRAP      ? rule.length
                         : rule.border == PadMode::REFLECT ? 2 * rule.length - 2
                                                           : 2 * rule.length;
    const int period = number(count);
    const int rest = apply(M::SUB, at, apply(M::MUL, apply(M::DIV, at, period), period));
    const int is_negative = apply(M::CMP_LT, rest, zero);
    const int phase = make.select(type, is_negative, apply(M::ADD, rest, period), rest);
    if (rule.border == PadMode::WRAP) return phase;
    return apply(M::MIN, phase,
                 apply(M::SUB, number(rule.border == PadMode::REFLECT ? count : count - 1), phase));
}

}  // namespace

int make_border(ValueMaker& make, Instruction rule, const Affine& at, const Shape& frame, int index) {
    Symbols& symbols = make.graph().symbols;
    const Range range = range_of(symbols, at, frame);
    const Extent before = -range.least;
    const Extent after = range.most - (rule.length - 1);
    const auto is_within = [&](const Extent& reach) {
        return symbols.assumes_at_most(before, reach) && symbols.assumes_at_most(after, reach);
    };
    const bool is_test = rule.type == T::BOOLEAN;
    if (is_test && is_within(0)) return make.integer(T::BOOLEAN, 1);
    // A lone element has no mirror image.
    if (!is_test &&
        (rule.length == 1 || (rule.border == PadMode::REFLECT && symbols.is_at_most(rule.length, 1))))
        return make.integer(rule.type, 0);

    const bool clamps = rule.border == PadMode::CONSTANT || rule.border == PadMode::EDGE;
    const bool is_narrow =
        border_type(std::max({symbols.most(before), symbols.most(after), symbols.most(rule.length)})) ==
        T::INT32;
    const bool is_near =
        (clamps && is_narrow) || is_within(rule.length - (rule.border == PadMode::REFLECT ? 1 : 0));
    if (!is_near || at.terms.empty() || at.terms.contains(0)) {
        const T type = is_narrow ? T::INT32 : T::INT64;
        return make.convert(spell_out(make, rule, make.evaluate(at, frame, type, index), type), rule.type);
    }
    Shape shape(frame.size());
    for (const auto& [axis, factor] : at.terms) shape[axis] = frame[axis];
    rule.window = make.graph().intern(Window{at});
    return make.add(std::move(rule), make.graph().intern(shape));
}

}  // namespace hipfuse::ir
