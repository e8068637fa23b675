#include "codegen/ir/reducers.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "codegen/base/types.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Float>
using Limits = std::numeric_limits<Float>;

/// The best element, and the first position that has it. Any NaN is the best.
template <M Better>
struct Extreme {
    static Fields empty(FieldMaker& m) {
        return {m.number(Better == M::MAX ? -infinity : infinity), m.no_index()};
    }
    static Fields start(FieldMaker& /*m*/, int element, int position) { return {element, position}; }
    static Fields merge(FieldMaker& m, const Fields& own) {
        const int best = m.across(Better, own[0]);
        const int has_it = m(M::LOGICAL_OR, {m(M::CMP_EQ, {own[0], best}), m(M::CMP_NEQ, {own[0], own[0]})});
        return {best, m.across(M::MIN, m.select({has_it, own[1], m.no_index()}))};
    }
    static int finish(FieldMaker& /*m*/, const Fields& total) { return total[1]; }
};

/// A scale, and the sum of the squares in units of it. Merged scales are powers of two, so scaling is exact.
struct ScaledSquares {
    static Fields empty(FieldMaker& m) { return {m.number(0), m.number(0)}; }
    static Fields start(FieldMaker& m, int element, int /*position*/) {
        return {m(M::ABS, {element}), m.number(1)};
    }
    static Fields merge(FieldMaker& m, const Fields& own) {
        const bool is_double = m.type() == T::DOUBLE;
        const std::int64_t unit = std::int64_t{1} << (is_double ? 52 : 23);  // of the exponent's field
        const std::int64_t bias = is_double ? 1023 : 127;
        const int largest = m.bitcast(m.across(M::MAX, own[0]), is_double ? T::INT64 : T::INT32);
        // Both the scale and its inverse must be normal.
        const int exponent = m(M::BITWISE_AND, {largest, m.bits((2 * bias + 1) * unit)});
        const int scale = m(M::MIN, {m(M::MAX, {exponent, m.bits(unit)}), m.bits((2 * bias - 1) * unit)});
        const int inverse = m.bitcast(m(M::SUB, {m.bits(2 * bias * unit), scale}), m.type());
        const int ratio = m(M::MUL, {own[0], inverse});
        return {m.bitcast(scale, m.type()), m.across(M::ADD, m(M::MUL, {m(M::MUL, {own[1], ratio}), ratio}))};
    }
    static int finish(FieldMaker& m, const Fields& total) {
        return m(M::MUL, {total[0], m(M::SQRT, {total[1]})});
    }
};

/// A pivot, the count, and the sums of the deviations from the pivot and of their squares. The pivot is the
/// rounded mean, so little cancels; the sum of the deviations keeps what that rounding lost.
struct Moments {
    static Fields empty(FieldMaker& m) {
        return {m.number(-infinity), m.number(0), m.number(0), m.number(0)};
    }
    static Fields start(FieldMaker& m, int element, int /*position*/) {
        return {element, m.number(1), m.number(-0.0), m.number(-0.0)};  // adding -0 compiles to nothing
    }
    static Fields merge(FieldMaker& m, const Fields& own) {
        const auto distance_from = [&](int pivot) {
            return m.select({m(M::CMP_EQ, {own[1], m.number(0)}), m.number(0), m(M::SUB, {own[0], pivot})});
        };
        const auto deviations_at = [&](int distance) {
            return m(M::ADD, {own[2], m(M::MUL, {own[1], distance})});
        };

        // Taken about one of the pivots, the mean of equal values is exact.
        const int highest = m.across(M::MAX, own[0]);
        const int own_excess = deviations_at(distance_from(highest));
        const int count = m.across(M::ADD, own[1]);
        const int excess = m.across(M::ADD, own_excess);
        const int share = m(M::RECIPROCAL, {m(M::MAX, {count, m.number(1)})});
        const int pivot = m(M::ADD, {highest, m(M::MUL, {excess, share})});

        const int distance = distance_from(pivot);
        const int deviations = deviations_at(distance);
        const int squares = m(M::ADD, {own[3], m(M::MUL, {distance, m(M::ADD, {own[2], deviations})})});
        return {pivot, count, m.across(M::ADD, deviations), m.across(M::ADD, squares)};
    }
    static int finish(FieldMaker& m, const Fields& total) {
        const int offset = m(M::DIV, {total[2], total[1]});
        const int variance = m(M::SUB, {m(M::DIV, {total[3], total[1]}), m(M::MUL, {offset, offset})});
        // About a finite mean, only squares that overflowed can leave a NaN.
        const int has_overflowed = m(
            M::LOGICAL_AND,
            {m(M::CMP_NEQ, {variance, variance}), m(M::CMP_LT, {m(M::ABS, {total[0]}), m.number(infinity)})});
        return m.select({has_overflowed, m.number(infinity), m(M::MAX, {variance, m.number(0)})});
    }
};

/// The greatest element, and the sum of the exponentials in units of its own.
struct Exponentials {
    static Fields empty(FieldMaker& m) { return {m.number(-infinity), m.number(0)}; }
    static Fields start(FieldMaker& m, int element, int /*position*/) { return {element, m.number(1)}; }
    static Fields merge(FieldMaker& m, const Fields& own) {
        const double largest = m.type() == T::DOUBLE ? Limits<double>::max() : Limits<float>::max();
        const int greatest = m.across(M::MAX, own[0]);
        const int finite = m(M::MIN, {m(M::MAX, {greatest, m.number(-largest)}), m.number(largest)});
        return {greatest, m.across(M::ADD, m(M::MUL, {own[1], m.rough_exp(m(M::SUB, {own[0], finite}))}))};
    }
    static int finish(FieldMaker& m, const Fields& total) {
        return m(M::ADD, {total[0], m(M::LOG, {total[1]})});
    }
};

template <class Formulas>
constexpr Reducer row(R mode, int fields, int cost) {
    return {mode, fields, cost, Formulas::empty, Formulas::start, Formulas::merge, Formulas::finish};
}

constexpr std::array reducer_table{
    row<ScaledSquares>(R::NORM2, 2, 4),    row<Extreme<M::MAX>>(R::ARGMAX, 2, 5),
    row<Extreme<M::MIN>>(R::ARGMIN, 2, 5), row<Moments>(R::VAR, 4, 7),
    row<Exponentials>(R::LOGSUMEXP, 2, 6),
};

}  // namespace

int FieldMaker::no_index() { return maker_.literal(index_type_, infinity); }

int FieldMaker::operator()(M mode, std::vector<int> operands) {
    const T type = type_of(operands[0]);
    return maker_.apply(mode, is_floating(type) ? type_ : type, std::move(operands));
}

int FieldMaker::select(std::vector<int> operands) {
    return maker_.select(type_of(operands[1]), operands[0], operands[1], operands[2]);
}

int FieldMaker::rough_exp(int value) {
    return maker_.elementwise(
        {.op = Op::mode, .type = type_, .mode = M::EXP, .operands = {value}, .is_rough = true});
}

int FieldMaker::bitcast(int value, T to) {
    return maker_.elementwise(
        {.op = Op::mode, .type = to, .mode = M::BITCAST, .operands = {value}, .cast_from = type_of(value)});
}

int FieldMaker::bits(std::int64_t pattern) {
    return maker_.integer(type_ == T::DOUBLE ? T::INT64 : T::INT32, pattern);
}

int FieldMaker::across(M combiner, int value) {
    return maker_.add({Op::reduce, type_of(value), combiner, {value}}, 0);
}

const Reducer* find_reducer(R mode) {
    const auto* found = std::ranges::find(reducer_table, mode, &Reducer::mode);
    return found == reducer_table.end() ? nullptr : found;
}

Merge::Merge(const Reducer& reducer, T type, T index_type) {
    ValueMaker maker(1, true);
    FieldMaker fields(maker, type, index_type);
    empty = reducer.empty(fields);
    Fields own;
    for (int field = 0; field < reducer.fields; ++field)
        own.push_back(
            maker.add({.op = Op::load, .type = maker.graph().values[empty[field]].type, .buffer = field}, 0));
    results = reducer.merge(fields, own);
    for (const Value& value : maker.graph().values) steps.push_back(value.instruction());
}

Fields merge_totals(ValueMaker& maker, const Reducer& reducer, std::span<const Fields> totals, T type) {
    const Merge merge(reducer, type, maker.graph().values[totals[0].back()].type);
    std::vector<std::vector<int>> values(totals.size());  // by total, then by step
    for (const Instruction& step : merge.steps) {
        int combined = -1;
        for (std::size_t id = 0; step.op == Op::reduce && id < totals.size(); ++id) {
            const int term = values[id][step.operands[0]];
            combined = id == 0 ? term : maker.apply(step.mode, step.type, {combined, term});
        }
        for (std::size_t id = 0; id < totals.size(); ++id) {
            Instruction own = step;
            for (int& operand : own.operands) operand = values[id][operand];
            values[id].push_back(step.op == Op::reduce ? combined
                                 : step.op == Op::load ? totals[id][step.buffer]
                                                       : maker.elementwise(std::move(own)));
        }
    }
    Fields merged;
    for (const int result : merge.results) merged.push_back(values[0][result]);
    return merged;
}

Fields reduce_totals(ValueMaker& maker, const Reducer& reducer, Fields terms, T type, AxisMask reduced,
                     int domain) {
    Graph& graph = maker.graph();
    const Instruction leader{
        .op = Op::reduce, .type = type, .operands = terms, .reduced = reduced, .reducer = reducer.mode};
    const int shape = graph.intern(without(graph.shape(domain), reduced));
    terms[0] = maker.add(leader, shape, domain);
    for (int field = 1; field < reducer.fields; ++field) {
        terms[field] =
            maker.add(follower_of(leader, terms[0], field, graph.values[terms[field]].type), shape, domain);
    }
    return terms;
}

Instruction follower_of(const Instruction& leader, int leader_id, int field, T type) {
    Instruction follower = leader;
    follower.type = type;
    follower.operands = {leader_id};
    follower.field = field;
    return follower;
}

}  // namespace hipfuse::ir
