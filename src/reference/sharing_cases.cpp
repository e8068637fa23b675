#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

int slice(GraphBuilder& builder, int x, std::int64_t axis, std::int64_t start, std::int64_t count) {
    Dims dims = builder.tensor(x).dims;
    dims[axis] = count;
    return builder.address(SliceOp{axis, start, 1}, {x}, dims);
}

/// The windows of a matrix at these rows and columns. Each has its own weight, so none can stand in for
/// another.
Case windows(const std::string& name, T type, const Dims& dims, const std::vector<Dims>& corners) {
    GraphBuilder builder(name, type == T::DOUBLE ? type : T::FLOAT);
    Dims inner = dims;
    for (const Dims& corner : corners) {
        for (const int axis : {0, 1}) inner[axis] = std::min(inner[axis], dims[axis] - corner[axis]);
    }
    const int x = builder.input(type, dims);
    int sum = builder.constant(T::FLOAT, 0);
    for (const Dims& corner : corners) {
        const int window = slice(builder, slice(builder, x, 0, corner[0], inner[0]), 1, corner[1], inner[1]);
        sum = builder.apply(M::ADD, {builder.apply(M::MUL, {sum, builder.constant(T::FLOAT, -0.5)}), window});
    }
    builder.output(builder.apply(M::IDENTITY, {sum}, type));
    return {builder.graph()};
}

Case padded_odd_rows(const std::string& name, PadMode mode) {
    GraphBuilder builder(name);
    std::vector inputs{builder.input(T::HALF, {9, 1019})};
    if (mode == PadMode::CONSTANT) inputs.push_back(builder.constant(T::HALF, 7));
    builder.output(builder.address(PadOp{1, 2, mode}, inputs, {9, 1024}));
    return {builder.graph()};
}

Case sum_of_differences() {
    GraphBuilder builder("sum_of_differences");
    const int x = builder.apply(M::CEIL, {builder.input(T::BFLOAT16, {7, 1031})});
    const int steps = builder.apply(M::SUB, {slice(builder, x, 1, 1, 1030), slice(builder, x, 1, 0, 1030)});
    builder.output(builder.reduce(R::NORM1, steps, {7, 1}));
    return {builder.graph()};
}

Case unequal_pieces() {
    GraphBuilder builder("unequal_pieces");
    const int x = builder.input(T::BFLOAT16, {301, 80});
    const std::vector pieces{builder.apply(M::NEG, {slice(builder, x, 1, 48, 32)}, T::BFLOAT16),
                             slice(builder, x, 1, 3, 45), builder.input(T::BFLOAT16, {301, 3})};
    builder.output(builder.address(ConcatOp{1}, pieces, {301, 80}));
    return {builder.graph()};
}

/// Updates with two formulas, scaled by a norm over all of them.
Case many_tensors(const std::string& name, bool has_norm) {
    GraphBuilder builder(name);
    std::vector<int> tensors;
    int scale = builder.runtime_scalar(T::FLOAT);
    for (std::int64_t id = 0; id < 11; ++id) {
        tensors.push_back(builder.input(T::FLOAT, {1, 1 + id * id * 31}));
        if (has_norm) scale = builder.apply(M::MAX, {scale, builder.reduce(R::AMAX, tensors.back(), {1, 1})});
    }
    for (std::size_t id = 0; id < tensors.size(); ++id) {
        const int own = builder.apply(M::ADD, {tensors[id], builder.constant(T::FLOAT, id)});
        builder.output(builder.apply(id % 3 == 0 ? M::SUB : M::MUL, {own, scale}));
    }
    return {builder.graph()};
}

/// Squared distances between small integers, which are exact.
Case pairs(const std::string& name, R mode, const Dims& reduced) {
    GraphBuilder builder(name);
    const int apart = builder.apply(M::SUB, {builder.apply(M::CEIL, {builder.input(T::FLOAT, {601, 1, 3})}),
                                             builder.apply(M::CEIL, {builder.input(T::FLOAT, {1, 531, 3})})});
    const int squares = builder.reduce(R::ADD, builder.apply(M::MUL, {apart, apart}), {601, 531, 1});
    const int terms = reduced[2] == 1 ? squares : builder.apply(M::MUL, {squares, apart});
    builder.output(builder.reduce(mode, terms, reduced));
    return {builder.graph()};
}

Case variance_in_two_rounds(const std::string& name, const Dims& dims, const Dims& reduced) {
    GraphBuilder builder(name);
    const int x = builder.input(T::BFLOAT16, dims);
    const int centred = builder.output(builder.apply(M::SUB, {x, builder.reduce(R::AVG, x, reduced)}));
    builder.output(builder.reduce(R::AVG, builder.apply(M::MUL, {centred, centred}), reduced));
    return {builder.graph()};
}

/// The logits are far apart, and the sum is an output, so that it must keep its own bound.
Case log_softmax() {
    GraphBuilder builder("log_softmax");
    const int x = builder.apply(M::MUL, {builder.input(T::FLOAT, {40, 577}), builder.constant(T::FLOAT, 8)});
    const int shifted = builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {40, 1})});
    const int total = builder.output(builder.reduce(R::ADD, builder.apply(M::EXP, {shifted}), {40, 1}));
    builder.output(builder.apply(M::SUB, {shifted, builder.apply(M::LOG, {total})}));
    return {builder.graph()};
}

}  // namespace

std::vector<Case> sharing_cases() {
    const std::vector<Dims> taps{{0, 0}, {0, 1}, {0, 2}, {0, 3}};
    const std::vector<Dims> cross{{0, 1}, {1, 0}, {1, 1}, {1, 2}, {2, 1}};
    return {
        windows("short_convolution", T::BFLOAT16, {9, 515}, taps),
        windows("short_convolution_of_odd_rows", T::INT8, {9, 1000}, taps),
        windows("stencil", T::HALF, {131, 258}, cross),
        windows("stencil_of_odd_rows", T::FLOAT, {131, 257}, cross),
        windows("stencil_in_double", T::DOUBLE, {67, 130}, cross),
        padded_odd_rows("odd_rows_with_a_fill", PadMode::CONSTANT),
        padded_odd_rows("odd_rows_that_wrap", PadMode::WRAP),
        sum_of_differences(),
        unequal_pieces(),
        many_tensors("many_tensors", false),
        many_tensors("many_tensors_and_a_norm", true),
        pairs("forces_between_pairs", R::ADD, {601, 1, 3}),
        pairs("nearest_of_each_column", R::MIN, {1, 531, 1}),
        pairs("greatest_of_all_pairs", R::MAX, {1, 1, 1}),
        log_softmax(),
        variance_in_two_rounds("variance_of_a_huge_row", {300'007}, {1}),
        variance_in_two_rounds("variance_of_long_columns", {20'011, 16}, {1, 16}),
    };
}

}  // namespace hipfuse::reference
