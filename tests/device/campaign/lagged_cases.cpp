#include "tests/device/campaign/lagged_cases.hpp"

#include "src/reference/graph_builder.hpp"

namespace hipfuse::testing {
namespace {

using namespace reference;
using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

constexpr std::int64_t rows = 9;

/// In place, the means would replace the weights that later groups still need.
Case weighted_layer_norm(std::int64_t length) {
    GraphBuilder builder("weighted_layer_norm");
    const int x = builder.input(T::BFLOAT16, {rows, length});
    const int centred = builder.apply(M::SUB, {x, builder.output(builder.reduce(R::AVG, x, {rows, 1}))});
    const int variance = builder.reduce(R::AVG, builder.apply(M::MUL, {centred, centred}), {rows, 1});
    const int scale =
        builder.apply(M::MUL, {builder.apply(M::RSQRT, {variance}), builder.input(T::FLOAT, {rows, 1})});
    builder.output(builder.apply(M::MUL, {centred, scale}, T::BFLOAT16));
    return {builder.graph()};
}

Case odd_softmax(std::int64_t length) {
    GraphBuilder builder("odd_softmax");
    const int x = builder.input(T::FLOAT, {rows, length + 1});
    const int terms =
        builder.apply(M::EXP, {builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {rows, 1})})});
    builder.output(builder.apply(M::DIV, {terms, builder.reduce(R::ADD, terms, {rows, 1})}));
    return {builder.graph()};
}

/// The terms are small integers, so that a lost or repeated one shows.
Case sums_over_planes(std::int64_t length) {
    GraphBuilder builder("sums_over_planes");
    const Dims dims{5, rows, length / 40 * 8};
    const int a = builder.apply(M::CEIL, {builder.input(T::HALF, dims)});
    const int b = builder.apply(M::CEIL, {builder.input(T::HALF, dims)});
    const int first = builder.output(builder.reduce(R::ADD, a, {1, rows, 1}));
    const int second = builder.reduce(R::ADD, builder.apply(M::MUL, {a, b}), {1, rows, 1});
    builder.output(builder.apply(M::ADD, {builder.apply(M::MUL, {b, first}), second}));
    return {builder.graph()};
}

Case wide_fields(std::int64_t length) {
    GraphBuilder builder("wide_fields", T::DOUBLE);
    const int x = builder.input(T::DOUBLE, {rows, length});
    builder.output(builder.reduce(R::ARGMAX, x, {rows, 1}, T::INT32));
    builder.output(builder.apply(M::DIV, {x, builder.reduce(R::NORM2, x, {rows, 1})}));
    return {builder.graph()};
}

/// With a residual, which the second sweep stores as well.
Case less_the_greatest(std::int64_t length) {
    GraphBuilder builder("less_the_greatest");
    const int x = builder.output(builder.apply(
        M::ADD, {builder.input(T::HALF, {rows, length}), builder.input(T::HALF, {rows, length})}));
    builder.output(builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {rows, 1})}));
    return {builder.graph()};
}

}  // namespace

std::vector<Case> lagged_cases(const Target& target) {
    const std::int64_t row_bytes = std::int64_t{28'000} * target.compute_units;
    return {weighted_layer_norm(row_bytes / 2), odd_softmax(row_bytes / 4), sums_over_planes(row_bytes / 4),
            wide_fields(row_bytes / 8), with_smaller_shapes(less_the_greatest(row_bytes / 4), 4)};
}

}  // namespace hipfuse::testing
