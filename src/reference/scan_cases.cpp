#include <string>

#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

/// The sum is of small integers and so exact: one lost or repeated term would hide in a long sum's tolerance.
/// It rises along the row, so that the greatest element so far keeps changing.
Case sum_and_max(const std::string& name, T type, const Dims& dims, std::int64_t axis) {
    GraphBuilder builder("scan_" + name, type == T::DOUBLE ? type : T::FLOAT);
    const int x = builder.input(type, dims);
    builder.output(builder.apply(M::SUB, {builder.scan(R::ADD, builder.apply(M::CEIL, {x}), axis), x}));
    const int position = builder.apply({.mode = M::GEN_INDEX, .axis = axis}, {x});
    const int rising =
        builder.apply(M::ADD, {x, builder.apply(M::MUL, {position, builder.constant(T::FLOAT, 0.01L)})});
    builder.output(builder.scan(R::MAX, rising, axis));
    return {.graph = builder.graph(), .must_run_in_place = true};
}

Case products_and_counts() {
    GraphBuilder builder("scan_products_and_counts");
    const int x = builder.input(T::FLOAT, {9, 301}, {1, 9});
    builder.output(builder.scan(R::MUL, builder.apply({M::RELU_FWD, 0.9F, 1.1F}, {x}), 1));
    builder.output(builder.scan(R::MIN, x, 0));
    builder.compute_in(T::INT64);
    builder.output(builder.scan(R::ADD, builder.input(T::BOOLEAN, {20'011}), 0));
    return {builder.graph()};
}

/// A scan between reductions, of a flattened matrix, and under views that it can and cannot follow.
Case among_other_nodes() {
    GraphBuilder builder("scan_among_other_nodes");
    const int x = builder.apply(M::CEIL, {builder.input(T::FLOAT, {12, 70})});
    const int sums = builder.scan(R::ADD, builder.apply(M::SUB, {x, builder.reduce(R::MIN, x, {12, 1})}), 1);
    builder.output(builder.reduce(R::MAX, builder.scan(R::ADD, sums, 1), {12, 1}));
    builder.output(builder.scan(R::ADD, builder.address(ReshapeOp{}, {x}, {840}), 0));
    builder.output(builder.address(SliceOp{1, 0, 1}, {builder.scan(R::MAX, x, 1)}, {12, 69}));
    builder.output(builder.address(SliceOp{0, 11, -1}, {builder.scan(R::MIN, x, 0)}, {12, 70}));
    builder.output(builder.scan(R::ADD, builder.address(ConcatOp{0}, {x, x}, {24, 70}), 0));
    return {builder.graph()};
}

}  // namespace

std::vector<Case> scan_cases() {
    return {
        sum_and_max("of_short_rows", T::FLOAT, {301, 7}, 1),
        sum_and_max("of_odd_rows", T::BFLOAT16, {21, 1031}, 1),
        sum_and_max("of_one_long_row", T::FLOAT, {140'003}, 0),
        sum_and_max("of_short_columns", T::HALF, {5, 1100}, 0),
        sum_and_max("of_long_columns", T::DOUBLE, {2101, 40}, 0),
        sum_and_max("of_narrow_columns", T::FLOAT, {9001, 3}, 0),
        // Some lanes of a wave wait for another group, and others do not.
        sum_and_max("of_a_line_of_columns", T::FLOAT, {4099, 32}, 0),
        sum_and_max("along_a_middle_axis", T::FLOAT, {6, 101, 33}, 1),
        products_and_counts(),
        among_other_nodes(),
    };
}

}  // namespace hipfuse::reference
