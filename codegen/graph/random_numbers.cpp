#include "codegen/graph/random_numbers.hpp"

#include <cmath>
#include <numbers>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/functions.hpp"

namespace hipfuse {
namespace {

using enum PointwiseMode;
using T = DataType;
using Value = Builder::Value;

Value key_word(Builder& builder, Value x, std::string_view what) {
    const Dims dims = builder.hints(builder.shape(x));
    if (!is_integer(builder.type(x)) || volume(dims) != 1) {
        fail(ErrorCode::INVALID_VALUE, "the {} must be one integer, but is {} of the shape {}", what,
             find_type(builder.type(x))->name, describe(dims));
    }
    return wrapping_cast(builder, builder.reshape(x, {}), T::INT64);
}

Steps floating_steps(Builder& builder, T type) {
    if (!is_floating(type))
        fail(ErrorCode::INVALID_VALUE, "needs a floating type, not {}", find_type(type)->name);
    return {builder, type};
}

}  // namespace

Value random_bits(Builder& builder, const Extents& shape, RandomKey key) {
    const Steps s{builder, T::INT64};
    const Value seed = key_word(builder, key.seed, "seed");
    const Value offset = key_word(builder, key.offset, "offset");

    // Philox's key has only 32 bits, so the rest of the pair picks the first counter.
    Value counter = s(PHILOX, {offset, s(SHIFT_RIGHT_LOGICAL, {seed, s.number(32)})});
    // Outer axes first, so that a lane's neighbouring elements share all but one addition.
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        Extents own(shape.size() - axis, 1);
        own[0] = shape[axis];
        Value steps = builder.indices(own, 0, T::INT64);
        Extent stride = 1;
        for (std::size_t inner = axis + 1; inner < shape.size(); ++inner) stride = stride * shape[inner];
        if (axis + 1 < shape.size()) steps = s(MUL, {steps, builder.size(stride)});
        counter = s(ADD, {counter, steps});
    }
    return s(PHILOX, {counter, s(ADD, {seed, offset})});
}

Value random_uniform(Builder& builder, const Extents& shape, RandomKey key, T type) {
    const Steps s = floating_steps(builder, type);
    const Steps words{builder, type == T::DOUBLE ? T::INT64 : T::INT32};
    const int digits = find_type(type)->digits;
    const Value word = wrapping_cast(builder, random_bits(builder, shape, key), words.type);
    const Value whole = words(SHIFT_RIGHT_LOGICAL, {word, words.number(8 * size_of(words.type) - digits)});
    return s(MUL, {whole, s.number(std::ldexp(1, -digits))});
}

// Box and Muller's method, with the low word for the radius and the high one for the angle.
Value random_normal(Builder& builder, const Extents& shape, RandomKey key, T type) {
    const Steps s = floating_steps(builder, type);
    const Steps words{builder, T::INT64};
    const Value bits = random_bits(builder, shape, key);
    const Value low = wrapping_cast(builder, bits, T::UINT32);
    const Value high = wrapping_cast(builder, words(SHIFT_RIGHT_LOGICAL, {bits, words.number(32)}), T::INT32);
    const Value fraction = s(MUL, {s(ADD, {low, s.number(0.5)}), s.number(0x1p-32)});
    const Value radius = s(SQRT, {s(MUL, {s(LOG, {fraction}), s.number(-2)})});
    return s(MUL, {radius, s(COS, {s(MUL, {high, s.number(std::numbers::pi * 0x1p-31)})})});
}

Value dropout(Builder& builder, Value x, Value probability, RandomKey key, T type) {
    const Steps s = floating_steps(builder, type);
    const Value draw = random_uniform(builder, builder.shape(x), key, T::FLOAT);
    const Value is_kept = Steps{builder, T::FLOAT}(CMP_GE, {draw, probability});
    const Value scale = s(RECIPROCAL, {s(SUB, {s.number(1), probability})});
    return s.where(is_kept, s(MUL, {x, scale}), s.number(0));
}

}  // namespace hipfuse
