#include <string>

#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

/// Each reducer on the values that are hardest for it: many ties, a mean far from the spread, squares that
/// overflow or vanish, and exponentials that overflow.
Case reducers(const std::string& name, T type, const Dims& dims, const Dims& reduced) {
    const bool is_double = type == T::DOUBLE;
    const T compute = is_double ? type : T::FLOAT;
    GraphBuilder builder("reducers_" + name, compute);
    const int x = builder.input(type, dims);
    const auto with = [&](M mode, Real number) {
        return builder.apply(mode, {x, builder.constant(compute, number)});
    };
    builder.output(builder.reduce(R::ARGMAX, builder.apply(M::CEIL, {x}), reduced, T::INT64));
    builder.output(builder.reduce(R::ARGMIN, x, reduced, T::INT32));
    builder.output(builder.reduce(R::VAR, with(M::ADD, is_double ? 1e14L : 1e6L), reduced));
    const Real scale = is_double ? 1e200L : 1e30L;
    builder.output(builder.reduce(R::NORM2, with(M::MUL, dims[0] % 2 == 0 ? scale : 1 / scale), reduced));
    builder.output(builder.reduce(R::LOGSUMEXP, with(M::MUL, 40), reduced));
    return {builder.graph()};
}

/// Reducers whose results the whole row needs.
Case spread_back(const std::string& name, T type, const Dims& dims, const Dims& reduced) {
    GraphBuilder builder("reducers_spread_" + name);
    const int x = builder.input(type, dims);
    const int shifted = builder.apply(M::SUB, {x, builder.reduce(R::LOGSUMEXP, x, reduced)});
    const int scaled = builder.apply(M::DIV, {shifted, builder.reduce(R::VAR, x, reduced)});
    builder.output(scaled, {});
    builder.output(builder.apply(M::ADD, {x, builder.reduce(R::ARGMAX, x, reduced)}));
    return {builder.graph()};
}

/// A row of two pieces, one of them reversed, and a view of the results.
Case of_pieces() {
    GraphBuilder builder("reducers_of_pieces");
    const int first = builder.apply(M::CEIL, {builder.input(T::FLOAT, {12, 70})});
    const int second = builder.address(SliceOp{1, 32, -1}, {builder.input(T::FLOAT, {12, 33})}, {12, 33});
    const int row =
        builder.address(ConcatOp{1}, {second, first, builder.input(T::FLOAT, {12, 1}), second}, {12, 137});
    for (const R mode : {R::ARGMAX, R::VAR, R::NORM2, R::LOGSUMEXP}) {
        builder.output(builder.reduce(mode, row, {12, 1}));
        builder.output(builder.address(ReshapeOp{}, {builder.reduce(mode, first, {12, 1})}, {3, 4}));
    }
    return {builder.graph()};
}

}  // namespace

std::vector<Case> reducer_cases() {
    return {
        reducers("of_short_rows", T::FLOAT, {301, 7}, {301, 1}),
        reducers("of_odd_rows", T::BFLOAT16, {30, 1031}, {30, 1}),
        reducers("of_one_long_row", T::FLOAT, {200'003}, {1}),
        reducers("of_long_columns", T::DOUBLE, {9001, 12}, {1, 12}),
        reducers("of_separate_axes", T::HALF, {10, 6, 196}, {1, 6, 1}),
        spread_back("over_rows", T::BFLOAT16, {2, 50'257}, {2, 1}),
        spread_back("down_columns", T::FLOAT, {100, 68}, {1, 68}),
        of_pieces(),
    };
}

}  // namespace hipfuse::reference
