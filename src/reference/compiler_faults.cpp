#include <fmt/core.h>

#include <functional>

#include "src/reference/exact_cases.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using T = DataType;

/// Each value starts from inputs of its own, since the faults need steps that nothing else reads.
class Spellings : public GraphBuilder {
public:
    using GraphBuilder::GraphBuilder;

    int fresh(T type = T::INT32, const Dims& dims = {515}) { return input(type, dims); }
    int number(Real value, T type = T::INT32) {
        const int index = constant(type, value);
        tensor(index).is_literal = true;
        return index;
    }
    int negated(T type = T::INT32, const Dims& dims = {515}) { return apply(M::NEG, {fresh(type, dims)}); }

    std::vector<int> negations() {
        return {negated(),
                negated(T::INT8),
                apply(M::ABS, {fresh()}),
                apply(M::SUB, {number(0), fresh()}),
                apply(M::MUL, {fresh(), number(-1)}),
                apply(M::ADD, {apply(M::BITWISE_NOT, {fresh()}), number(1)})};
    }

    /// The operand that a comparison prefers, by a choice or by arithmetic on its result.
    int chosen(M comparison, int a, int b) {
        return apply(M::BINARY_SELECT, {a, b, apply(comparison, {a, b})});
    }
    int blended(M comparison, int a, int b) {
        return apply(M::ADD, {b, apply(M::MUL, {apply(M::SUB, {a, b}), apply(comparison, {a, b})})});
    }
};

/// CUDA 13.0's ptxas, from sm_90 on, drops the negation in max(max(a, -b), c).
Case dropped_negation(M mode, M comparison, ReductionMode reduction) {
    Spellings graph(fmt::format("negation_in_three_way_{}", mode == M::MAX ? "max" : "min"), T::INT32);
    const auto twice = [&](int negation, const std::function<int(int, int)>& order) {
        const int inner = order(graph.fresh(), negation);
        graph.output(order(inner, graph.fresh()));
    };
    const auto by_mode = [&](int a, int b) { return graph.apply(mode, {a, b}); };
    for (const int negation : graph.negations()) twice(negation, by_mode);
    twice(graph.negated(), [&](int a, int b) { return graph.chosen(comparison, a, b); });
    twice(graph.negated(), [&](int a, int b) { return graph.blended(comparison, a, b); });

    const int both = graph.fresh();
    const int magnitude = by_mode(both, graph.apply(M::NEG, {both}));
    graph.output(by_mode(magnitude, graph.fresh()));
    for (const T narrow : {T::INT8, T::UINT16}) {  // whose limits are a minimum and a maximum
        graph.output(graph.apply(mode, {graph.negated(), graph.number(3)}, narrow));
        graph.output(by_mode(graph.apply(M::IDENTITY, {graph.negated()}, narrow), graph.number(3)));
    }
    graph.output(graph.reduce(reduction, graph.negated(T::INT32, {67, 256}), {67, 1}));
    graph.output(graph.reduce(reduction, graph.negated(T::INT32, {24, 130}), {1, 130}));

    const int narrow_negation = graph.negated();
    graph.compute_in(T::INT64);  // which the compiler narrows again
    twice(narrow_negation, by_mode);
    return with_extreme_inputs(graph.graph(), 0);
}

/// The same ptxas makes a negated truth value a choice of -1 or -0, and drops that zero's sign.
Case dropped_sign_of_zero() {
    Spellings graph("sign_of_negated_false");
    for (const T type : {T::FLOAT, T::DOUBLE}) {
        graph.compute_in(type);
        const auto truth = [&] { return graph.apply(M::CMP_LT, {graph.fresh(type), graph.fresh(type)}); };
        graph.output(graph.negated(T::BOOLEAN));
        graph.output(graph.apply(M::NEG, {truth()}));
        graph.output(graph.apply(M::NEG, {graph.apply(M::LOGICAL_AND, {truth(), graph.fresh(type)})}));
        graph.output(graph.apply(M::CEIL, {truth()}));
        graph.output(graph.apply(M::MUL, {truth(), graph.number(-1, type)}));
        graph.output(graph.apply(M::SUB, {graph.number(-0.0L, type), truth()}));
        graph.output(graph.apply(M::COPYSIGN, {truth(), graph.number(-1, type)}));
        graph.output(
            graph.apply(M::BINARY_SELECT, {graph.number(-1, type), graph.number(-0.0L, type), truth()}));
    }
    return with_extreme_inputs(graph.graph(), 0);
}

/// It also skips a branch on `signed(i) < n` once `unsigned(i) < n` has failed. Rows that start out of step
/// have a negative `i`. It takes single stores between wide ones, in a body of about this size.
Case confused_comparisons() {
    GraphBuilder graph("stores_at_the_start_of_odd_rows", T::INT32);
    const Dims dims{17, 79};
    const auto fresh = [&](const Dims& strides = {}) { return graph.input(T::INT32, dims, strides); };
    const auto choose = [&](const std::vector<int>& operands, T type = T::INT32) {
        return graph.apply(M::BINARY_SELECT, operands, type);
    };
    const int spaced = fresh({158, 2});
    const int by_row = graph.input(T::INT32, {17, 1});
    const int x = fresh();
    const int y = fresh();
    graph.output(choose({x, graph.apply(M::LOGICAL_OR, {by_row, spaced}), spaced}, T::FP8_E5M2_FNUZ));
    graph.output(choose({fresh(), fresh({87, 1}), by_row}));
    graph.output(graph.apply(M::LOGICAL_OR, {y, graph.constant(T::INT32, 5)}), {118, 1});
    const int narrow = graph.apply(M::MUL, {y, graph.input(T::FP8_E5M2_FNUZ, dims)}, T::FP8_E5M2_FNUZ);
    const int last = graph.output(choose({fresh(), narrow, graph.input(T::BOOLEAN, {1, 79})}));
    const int term = choose({x, graph.apply(M::LOGICAL_OR, {last, fresh()}), fresh()});
    graph.output(graph.reduce(ReductionMode::NORM1, term, {17, 1}));
    return {graph.graph()};
}

}  // namespace

std::vector<Case> compiler_fault_cases() {
    return {dropped_negation(M::MAX, M::CMP_GT, ReductionMode::MAX),
            dropped_negation(M::MIN, M::CMP_LT, ReductionMode::MIN), dropped_sign_of_zero(),
            confused_comparisons()};
}

}  // namespace hipfuse::reference
