#include <string>

#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

struct Layout {
    Dims dims;
    Dims strides;
};

/// x * k + y.
Case multiply_add(const std::string& name, T type, const Layout& x, const Layout& y,
                  const Dims& output_strides = {}) {
    GraphBuilder builder(name);
    const int first = builder.input(type, x.dims, x.strides);
    const int second = builder.input(T::FLOAT, y.dims, y.strides);
    const int scaled = builder.apply(M::MUL, {first, builder.runtime_scalar(T::FLOAT)});
    builder.output(builder.apply(M::ADD, {scaled, second}, is_floating(type) ? type : T::HALF),
                   output_strides);
    return {.graph = builder.graph(), .must_run_in_place = true};
}

/// The sum is of small integers and so exact: one lost or repeated term would hide in a long sum's tolerance.
Case sum_and_max(const std::string& name, T type, const Dims& dims, const Dims& reduced) {
    GraphBuilder builder(name);
    const int x = builder.input(type, dims);
    builder.output(builder.reduce(R::ADD, builder.apply(M::CEIL, {x}), reduced));
    builder.output(builder.reduce(R::MAX, x, reduced));
    return {builder.graph()};
}

Case softmax(const std::string& name, T type, const Dims& dims, const Dims& reduced) {
    GraphBuilder builder(name);
    const int x = builder.input(type, dims);
    const int shifted = builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, reduced)});
    const int powers = builder.apply(M::EXP, {shifted});
    builder.output(
        builder.apply(M::DIV, {powers, builder.output(builder.reduce(R::ADD, powers, reduced))}, type));
    return {.graph = builder.graph(), .must_run_in_place = true};
}

/// With its statistics saved, and a sum down the columns as for a weight's gradient.
Case layer_norm(const std::string& name, std::int64_t rows, std::int64_t length) {
    GraphBuilder builder(name);
    const int x = builder.input(T::BFLOAT16, {rows, length});
    const int centred = builder.apply(M::SUB, {x, builder.output(builder.reduce(R::AVG, x, {rows, 1}))});
    const int variance = builder.reduce(R::AVG, builder.apply(M::MUL, {centred, centred}), {rows, 1});
    const int scale =
        builder.apply(M::RSQRT, {builder.apply(M::ADD, {variance, builder.constant(T::FLOAT, 1e-5L)})});
    const int normal = builder.apply(M::MUL, {centred, scale});
    builder.output(builder.apply(M::MUL, {normal, builder.input(T::BFLOAT16, {length})}, T::BFLOAT16));
    builder.output(builder.reduce(R::NORM1, normal, {1, length}));
    return {builder.graph()};
}

/// Exact sums of products with weights along the last axis.
Case weighted_sums(const std::string& name, const Layout& x, const Dims& reduced) {
    GraphBuilder builder(name);
    const int whole = builder.apply(M::CEIL, {builder.input(T::BFLOAT16, x.dims, x.strides)});
    const int weights = builder.apply(M::CEIL, {builder.input(T::BFLOAT16, {x.dims.back()})});
    builder.output(builder.reduce(R::ADD, builder.apply(M::MUL, {whole, weights}), reduced));
    return {builder.graph()};
}

/// The split axis has one whole tile and a part of another.
Case split_slabs_with_a_tail() {
    GraphBuilder builder("split_slabs_with_a_tail");
    const int sum =
        builder.apply(M::ADD, {builder.input(T::HALF, {500, 201, 31}), builder.input(T::HALF, {201, 1})});
    builder.output(builder.reduce(R::ADD, builder.apply(M::CEIL, {sum}), {500, 1, 1}));
    builder.output(builder.apply(M::NEG, {sum}, T::HALF));
    return {builder.graph()};
}

}  // namespace

std::vector<Case> schedule_cases() {
    return {
        multiply_add("dense_with_tail", T::HALF, {{70'001}}, {{70'001}}),
        multiply_add("bias_on_odd_rows", T::BFLOAT16, {{37, 1031}}, {{1031}}),
        multiply_add("channels_of_7x7", T::HALF, {{9, 64, 7, 7}}, {{64, 1, 1}}),
        multiply_add("outer_sum", T::FLOAT, {{130, 1}}, {{1, 256}}),
        multiply_add("padded_and_reversed", T::BFLOAT16, {{8, 4096}, {4097, 1}}, {{8, 4096}, {-8192, 2}},
                     {4097, 1}),
        multiply_add("output_with_gaps", T::HALF, {{300, 56}}, {{56}}, {58, 1}),
        multiply_add("transpose", T::HALF, {{2, 131, 200}, {26'200, 1, 131}}, {{2, 131, 200}}),
        multiply_add("transpose_of_3_channels", T::UINT8, {{4, 3, 2500}, {7500, 1, 3}}, {{3, 1}}),
        multiply_add("aligned_transpose", T::FLOAT, {{136, 72}, {1, 136}}, {{136, 72}}),
        sum_and_max("short_rows", T::FLOAT, {3001, 7}, {3001, 1}),
        sum_and_max("odd_rows", T::BFLOAT16, {300, 257}, {300, 1}),
        sum_and_max("one_long_row", T::FLOAT, {400'003}, {1}),
        sum_and_max("ragged_tiles_of_one_row", T::HALF, {400'003}, {1}),
        sum_and_max("ragged_tiles_of_odd_rows", T::BFLOAT16, {3, 200'003}, {3, 1}),
        sum_and_max("short_columns", T::HALF, {5, 4100}, {1, 4100}),
        sum_and_max("long_columns", T::BFLOAT16, {9001, 24}, {1, 24}),
        sum_and_max("middle_axis", T::FLOAT, {6, 301, 33}, {6, 1, 33}),
        sum_and_max("separate_axes", T::HALF, {40, 12, 196}, {1, 12, 1}),
        softmax("softmax_in_a_wave", T::FLOAT, {301, 48}, {301, 1}),
        softmax("softmax_in_a_group", T::BFLOAT16, {19, 4096}, {19, 1}),
        softmax("softmax_of_long_rows", T::BFLOAT16, {3, 50'257}, {3, 1}),
        softmax("softmax_of_a_huge_row", T::FLOAT, {600'011}, {1}),
        softmax("softmax_down_columns", T::FLOAT, {100, 260}, {1, 260}),
        layer_norm("layer_norm_and_column_sums", 70, 768),
    };
}

std::vector<Case> slab_cases(const Target& target) {
    const std::int64_t n = 2 * target.compute_units + 1;
    return {
        multiply_add("slab_of_3_channels", T::INT8, {{n, 61, 97, 3}, {17'751, 3, 183, 1}}, {{61, 1, 1}}),
        multiply_add("slabs_reversed", T::HALF, {{n, 49, 131}, {-6420, 1, -49}},
                     {{n, 49, 131}, {6419, 1, 49}}),
        softmax("softmax_of_odd_short_rows", T::BFLOAT16, {101 * n, 77}, {101 * n, 1}),
        softmax("softmax_over_a_batch", T::HALF, {125, 4 * n, 31}, {1, 4 * n, 1}),
        sum_and_max("columns_of_13", T::BFLOAT16, {3001 * n, 13}, {1, 13}),
        multiply_add("five_channels_to_odd_planes", T::HALF, {{n, 5, 2051}, {10'255, 1, 5}}, {{5, 1}}),
        weighted_sums("weights_beside_odd_rows", {{101 * n, 97}}, {101 * n, 1}),
        weighted_sums("transposed_short_sums", {{16 * n, 3, 197}, {1, 16 * n, 48 * n}}, {16 * n, 1, 197}),
    };
}

std::vector<Case> cache_cases(const Target& target) {
    const std::int64_t n = 2 * target.compute_units + 1;
    GraphBuilder builder("sum_with_a_repeated_operand");
    const int terms =
        builder.apply(M::MAX, {builder.input(T::FLOAT, {3, n, 3001}), builder.input(T::FLOAT, {n, 3001})});
    builder.output(builder.reduce(R::ADD, builder.apply(M::CEIL, {terms}), {1, 1, 1}));
    return {
        softmax("softmax_that_looks_ahead", T::BFLOAT16, {9 * n, 4096}, {9 * n, 1}),
        softmax("softmax_in_passes", T::FLOAT, {35'001 * n}, {1}),
        {builder.graph()},
        split_slabs_with_a_tail(),
    };
}

}  // namespace hipfuse::reference
