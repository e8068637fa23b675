#pragma once

#include "codegen/graph/builder.hpp"

// Random numbers that are a pure function of a seed, an offset and an element's place in row-major order.
// docs/functions.md has the formulas. As with others, a narrow floating result is left in float.
namespace hipfuse {

/// Integers of one element each. Any two pairs give independent numbers.
struct RandomKey {
    Builder::Value seed;
    Builder::Value offset;
};

/// 64 bits for each element, as an int64.
Builder::Value random_bits(Builder& builder, const Extents& shape, RandomKey key);

/// From 0 up to but not including 1, with as many bits as the floating type holds.
Builder::Value random_uniform(Builder& builder, const Extents& shape, RandomKey key, DataType type);

/// With mean 0 and variance 1.
Builder::Value random_normal(Builder& builder, const Extents& shape, RandomKey key, DataType type);

/// Zero with the given probability, and else `x` over the probability of being kept.
Builder::Value dropout(Builder& builder, Builder::Value x, Builder::Value probability, RandomKey key,
                       DataType type);

}  // namespace hipfuse
