#include "codegen/ir/formulas.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using T = DataType;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The type that arithmetic in a compute type is really done in.
T working_type(T compute) { return compute == T::HALF || compute == T::BFLOAT16 ? T::FLOAT : compute; }

bool is_comparison(M mode) { return mode >= M::CMP_EQ && mode <= M::CMP_NEQ; }

/// A mode's parameters with their defaults, or none if the node sets none.
std::vector<float> parameters_of(const PointwiseOp& op) {
    const auto if_set = [](std::optional<float> value) {
        return value ? std::vector{*value} : std::vector<float>{};
    };
    switch (find_mode(op.mode)->parameters) {
        case ParameterSet::none: break;
        case ParameterSet::elu: return if_set(op.elu_alpha);
        case ParameterSet::swish: return if_set(op.swish_beta);
        case ParameterSet::softplus: return if_set(op.softplus_beta);
        case ParameterSet::relu:
            if (!op.relu_lower_clip && !op.relu_upper_clip && !op.relu_lower_clip_slope) break;
            return {op.relu_lower_clip.value_or(0), op.relu_upper_clip.value_or(infinity),
                    op.relu_lower_clip_slope.value_or(0)};
    }
    return {};
}

std::pair<M, double> combiner_and_identity(ReductionMode mode) {
    switch (mode) {
        case ReductionMode::MUL:
        case ReductionMode::MUL_NO_ZEROS: return {M::MUL, 1};
        case ReductionMode::MIN: return {M::MIN, infinity};
        case ReductionMode::MAX: return {M::MAX, -infinity};
        case ReductionMode::AMAX: return {M::MAX, 0};
        default: return {M::ADD, 0};
    }
}

}  // namespace

int Formulas::constant(Constant value, T type, bool is_literal) {
    // Narrowing here keeps doubles out of float kernels, where they would halve a CPU's SIMD width.
    if (value.type == T::DOUBLE && type == T::FLOAT) {
        value = {type, std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(value.bits)))};
    }
    if (!is_literal) return convert(scalar(value.type, {.bits = value.bits}), type);
    const auto [entry, is_new] = literals_.try_emplace({value.type, value.bits});
    if (is_new) entry->second = scalar(value.type, {.bits = value.bits});
    return convert(entry->second, type);
}

int Formulas::compare_with_uint64(M mode, std::span<const int> inputs, int signed_side) {
    const bool holds_if_negative =
        mode == M::CMP_NEQ ||
        (signed_side == 0 ? mode == M::CMP_LT || mode == M::CMP_LE : mode == M::CMP_GT || mode == M::CMP_GE);
    const int value = convert(inputs[signed_side], T::INT64);
    const int sign_test =
        apply(holds_if_negative ? M::CMP_LT : M::CMP_GE, T::INT64, {value, integer(T::INT64, 0)});
    const int unsigned_test =
        apply(mode, T::UINT64, {convert(inputs[0], T::UINT64), convert(inputs[1], T::UINT64)});
    return apply(holds_if_negative ? M::LOGICAL_OR : M::LOGICAL_AND, T::INT32, {sign_test, unsigned_test});
}

int Formulas::exact_inverse(int tensor, T type) {
    const TensorSpec& divisor = spec_.tensors[tensor];
    if (!divisor.is_literal || !divisor.constant || divisor.type != type ||
        (type != T::FLOAT && type != T::DOUBLE))
        return -1;
    const auto number = static_cast<double>(value_of(converted(*divisor.constant, type)));
    int exponent = 0;
    if (std::abs(std::frexp(number, &exponent)) != 0.5 || std::abs(exponent) > 120) return -1;
    return constant({T::DOUBLE, std::bit_cast<std::uint64_t>(1 / number)}, type, true);
}

int Formulas::pointwise(const NodeSpec& node, const PointwiseOp& op, std::span<const int> inputs) {
    const T output_type = spec_.tensors[node.output].type;
    if (op.mode == M::IDENTITY) return inputs[0];
    if (op.mode == M::WRAP) {
        const T source = graph_.values[inputs[0]].type;
        if (is_floating(source) || !is_integer(output_type) ||
            range_of(output_type).contains(range_of(source)))
            return inputs[0];
        return elementwise(Op::mode, output_type, M::WRAP, {inputs[0]});
    }
    if (op.mode == M::BITCAST) {
        // The value may have a narrower type than its tensor.
        const T source = spec_.tensors[node.inputs[0]].type;
        return elementwise({Op::mode, output_type, M::BITCAST, {inputs[0]}, source});
    }
    if (op.mode == M::BINARY_SELECT) {
        return elementwise(Op::select, output_type, M::NOT_SET,
                           {convert(inputs[2], T::BOOLEAN), convert(inputs[0], output_type),
                            convert(inputs[1], output_type)});
    }

    T compute = node.compute_type;
    if (is_comparison(op.mode)) {
        const T left = spec_.tensors[node.inputs[0]].type;
        const T right = spec_.tensors[node.inputs[1]].type;
        if (!is_floating(left) && !is_floating(right)) {
            const std::optional<T> common = common_integer_type(left, right);
            if (!common) return compare_with_uint64(op.mode, inputs, left == T::UINT64 ? 1 : 0);
            compute = widest_type(register_of(*common));
        }
    }
    std::vector<int> operands;
    for (const int input : inputs) operands.push_back(convert(input, compute));
    for (const float parameter : parameters_of(op)) {
        operands.push_back(
            constant({T::FLOAT, std::bit_cast<std::uint32_t>(parameter)}, working_type(compute)));
    }
    if (const int inverse = op.mode == M::DIV ? exact_inverse(node.inputs[1], compute) : -1; inverse >= 0)
        return apply(M::MUL, compute, {operands[0], inverse});
    const int result = apply(op.mode, working_type(compute), std::move(operands));
    return find_mode(op.mode)->is_predicate ? result : convert(result, compute);
}

int Formulas::term(ReductionMode mode, T type, int x) {
    switch (mode) {
        case ReductionMode::AMAX:
        case ReductionMode::NORM1: return apply(M::ABS, type, {x});
        case ReductionMode::MUL_NO_ZEROS:
            return elementwise(Op::select, type, M::NOT_SET,
                               {apply(M::CMP_EQ, type, {x, literal(type, 0)}), literal(type, 1), x});
        default: return x;
    }
}

int Formulas::position(const NodeSpec& node, const Window& place, const Shape& frame, T type) {
    const AxisMask axes = reduced_axes(node);
    int position = -1;
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
        if (!has_axis(axes, axis)) continue;
        const int coordinate = evaluate(place[axis], frame, type);
        if (position < 0) {
            position = coordinate;
            continue;
        }
        const int extent = number(type, graph_.shape(graph_.tensor_shapes[node.inputs[0]])[axis].length);
        position = apply(M::ADD, type, {apply(M::MUL, type, {position, extent}), coordinate});
    }
    return position < 0 ? integer(type, 0) : position;
}

int Formulas::reduce_fields(const NodeSpec& node, const Reducer& reducer,
                            std::span<const Stretch> stretches) {
    const T type = working_type(node.compute_type);
    const Shape input = graph_.shape(graph_.tensor_shapes[node.inputs[0]]);
    const T index_type = coordinate_type(volume(without(input, ~reduced_axes(node))));
    const bool gives_index = find_mode(reducer.mode)->gives_index;
    if (gives_index && stretches.empty()) return integer(index_type, -1);

    FieldMaker fields(*this, type, index_type);
    std::vector<Fields> totals;
    for (const Stretch& stretch : stretches) {
        const Shape frame = graph_.shape(stretch.domain);
        std::vector<Fields> terms;
        for (std::size_t id = 0; id < stretch.values.size(); ++id) {
            const int element = convert(stretch.values[id], node.compute_type);
            const int place = gives_index ? position(node, stretch.places[id], frame, index_type) : -1;
            terms.push_back(reducer.start(fields, element, place));
        }
        const bool is_lone_term = terms.size() == 1 && stretch.reduced != 0;
        Fields& total =
            totals.emplace_back(is_lone_term ? terms[0] : merge_totals(*this, reducer, terms, type));
        if (stretch.reduced != 0)
            total = reduce_totals(*this, reducer, total, type, stretch.reduced, stretch.domain);
    }
    if (totals.empty()) totals.push_back(reducer.empty(fields));
    const int result =
        reducer.finish(fields, totals.size() == 1 ? totals[0] : merge_totals(*this, reducer, totals, type));
    return gives_index ? result : convert(result, node.compute_type);
}

int Formulas::reduction(const NodeSpec& node, const ReductionOp& op, std::span<const Stretch> stretches) {
    if (const Reducer* reducer = find_reducer(op.mode)) return reduce_fields(node, *reducer, stretches);
    const T type = working_type(node.compute_type);
    const auto [combiner, identity] = combiner_and_identity(op.mode);
    const auto combine = [&, mode = combiner](int total, int next) {
        return total < 0 ? next : apply(mode, type, {total, next});
    };

    const int start = literal(type, identity);
    int result = -1;
    for (const Stretch& stretch : stretches) {
        int elements = -1;
        for (const int value : stretch.values)
            elements = combine(elements, term(op.mode, type, convert(value, node.compute_type)));
        if (stretch.reduced != 0) {
            const int shape = graph_.intern(without(graph_.shape(stretch.domain), stretch.reduced));
            elements = add({.op = Op::reduce,
                            .type = type,
                            .mode = combiner,
                            .operands = {elements, start},
                            .reduced = stretch.reduced},
                           shape, stretch.domain);
        }
        result = combine(result, elements);
    }
    if (stretches.empty()) result = start;
    // The lowest integer's magnitude wraps below the identity, which only some schedules would meet.
    if (op.mode == ReductionMode::AMAX && is_integer(type)) result = combine(result, start);

    if (op.mode == ReductionMode::AVG) {
        const Shape row = without(graph_.shape(graph_.tensor_shapes[node.inputs[0]]), ~reduced_axes(node));
        result = apply(M::DIV, type, {result, number(type, stretches.empty() ? 0 : volume(row))});
    }
    return convert(result, node.compute_type);
}

int Formulas::scan(const NodeSpec& node, const ScanOp& op, int value, int frame, int axis) {
    const int elements = convert(value, node.compute_type);
    if (axis < 0) return elements;
    const T type = working_type(node.compute_type);
    const auto [combiner, identity] = combiner_and_identity(op.mode);
    const Instruction scan{.op = Op::scan,
                           .type = type,
                           .mode = combiner,
                           .operands = {elements, literal(type, identity)},
                           .reduced = 1U << axis};
    return convert(add(scan, frame, frame), node.compute_type);
}

AxisMask Formulas::reduced_axes(const NodeSpec& node) const {
    const auto axes = [&](int tensor) { return varying_axes(graph_.shape(graph_.tensor_shapes[tensor])); };
    return axes(node.inputs[0]) & ~axes(node.output);
}

}  // namespace hipfuse::ir
