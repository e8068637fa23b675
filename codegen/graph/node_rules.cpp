#include "codegen/graph/node_rules.hpp"

#include <algorithm>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/index_modes.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

template <class Op>
constexpr bool has_mode = requires(Op op) { find_mode(op.mode); };

template <class Op>
void check_mode_of(const Op& op) {
    if constexpr (has_mode<Op>) {
        const int number = static_cast<int>(op.mode);
        if (number == 0) fail(ErrorCode::ATTRIBUTE_NOT_SET, "it has no mode");
        if (find_mode(op.mode) == nullptr)
            fail(ErrorCode::INVALID_VALUE, "it has the unknown mode {}", number);
    }
}

template <class Op>
ComputeDomain compute_domain(const Op& op) {
    if constexpr (requires { find_mode(op.mode)->domain; }) {
        if (const auto* mode = find_mode(op.mode)) return mode->domain;
    }
    return ComputeDomain::any;
}

ComputeDomain compute_domain(const ScatterOp& op) {
    return op.combine == ReductionMode::NOT_SET ? ComputeDomain::any : find_mode(op.combine)->domain;
}

void check_rule(OutOfRange rule) {
    if (find_mode(rule) == nullptr)
        fail(ErrorCode::INVALID_VALUE, "it has the unknown out_of_range {}", static_cast<int>(rule));
}

void check_mode_of(const GatherOp& op) { check_rule(op.out_of_range); }

void check_mode_of(const ScatterOp& op) {
    using enum ReductionMode;
    check_rule(op.out_of_range);
    if (op.combine != NOT_SET && op.combine != ADD && op.combine != MUL && op.combine != MIN &&
        op.combine != MAX)
        fail(ErrorCode::INVALID_VALUE, "it can combine only by add, mul, min or max");
}

struct Arity {
    std::size_t least = 1;
    std::size_t most = least;
};

Arity arity_of(const PointwiseOp& op) { return {static_cast<std::size_t>(find_mode(op.mode)->arity)}; }
Arity arity_of(const ConcatOp& /*op*/) { return {1, max_concat_inputs}; }
Arity arity_of(const GatherOp& /*op*/) { return {2}; }
Arity arity_of(const ScatterOp& op) { return {op.combine == ReductionMode::NOT_SET ? 2U : 3U, 3}; }
Arity arity_of(const PadOp& op) { return {op.mode == PadMode::CONSTANT ? 2U : 1U}; }
Arity arity_of(const auto& /*op*/) { return {1}; }

}  // namespace

std::string describe_node(const NodeSpec& node) {
    std::string subject = node.name.empty() ? "an unnamed node" : fmt::format("node {:?}", node.name);
    if (op_name(node).empty()) return subject;
    return fmt::format("{} ({}{})", subject, op_name(node),
                       std::holds_alternative<ReductionOp>(node.op) ? " reduction" : "");
}

void check_mode(const NodeSpec& node) {
    std::visit([](const auto& op) { check_mode_of(op); }, node.op);
    if (const auto* op = std::get_if<ScanOp>(&node.op); op != nullptr && !is_combiner(op->mode))
        fail(ErrorCode::INVALID_VALUE, "a scan's mode must be add, mul, min or max, not {}",
             find_mode(op->mode)->name);
}

void check_operand_count(const NodeSpec& node) {
    check_mode(node);
    const auto [least, most] = std::visit([](const auto& op) { return arity_of(op); }, node.op);
    if (node.inputs.size() >= least && node.inputs.size() <= most) return;
    fail(ErrorCode::INVALID_VALUE, "it takes {}{} input{}, but has {}", least,
         most > least ? fmt::format(" to {}", most) : "", most == 1 ? "" : "s", node.inputs.size());
}

void check_compute_type(const NodeSpec& node) {
    if (node.compute_type == DataType::NOT_SET)
        fail(ErrorCode::ATTRIBUTE_NOT_SET, "it has no compute data type; set its own, or the graph's");
    const TypeInfo* type = find_type(node.compute_type);
    if (type == nullptr) {
        fail(ErrorCode::INVALID_VALUE, "it has the unknown compute data type {}",
             static_cast<int>(node.compute_type));
    }
    ComputeDomain domain = std::visit([](const auto& own) { return compute_domain(own); }, node.op);
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    const bool is_clipped_relu = op != nullptr && op->mode == PointwiseMode::RELU_FWD &&
                                 (op->relu_lower_clip || op->relu_upper_clip || op->relu_lower_clip_slope);
    if (is_clipped_relu) domain = ComputeDomain::floating;
    if (allows_compute_type(domain, node.compute_type)) return;

    std::string allowed;
    for (const TypeInfo& each : data_types()) {
        if (each.bytes > 0 && allows_compute_type(domain, each.type))
            allowed += fmt::format("{}{}", allowed.empty() ? "" : " or ", each.name);
    }
    fail(ErrorCode::GRAPH_NOT_SUPPORTED, "it cannot have the compute data type {}{}; use {}", type->name,
         is_clipped_relu ? " with a clip or slope" : "", allowed);
}

void check_index_type(DataType type) {
    if (type != DataType::INT32 && type != DataType::INT64)
        fail(ErrorCode::INVALID_VALUE, "the index must be int32 or int64, not {}", find_type(type)->name);
}

void check_node_types(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    check_compute_type(node);
    const TensorSpec& output = tensors[node.output];
    if (std::holds_alternative<GatherOp>(node.op) || std::holds_alternative<ScatterOp>(node.op))
        check_index_type(tensors[node.inputs[1]].type);
    if (writes_in_part(node) && output.is_virtual)
        fail(ErrorCode::INVALID_VALUE,
             "it has a virtual target, which must be an output unless there is a base");
    const auto* scatter = std::get_if<ScatterOp>(&node.op);
    if (scatter != nullptr && scatter->combine == ReductionMode::MUL && is_floating(node.compute_type))
        fail(ErrorCode::GRAPH_NOT_SUPPORTED,
             "it cannot multiply floats, whose product would differ from run to run");
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    if (op == nullptr || op->mode != PointwiseMode::BITCAST) return;
    if (const DataType input = tensors[node.inputs[0]].type; size_of(input) != size_of(output.type)) {
        fail(ErrorCode::INVALID_VALUE, "it needs types of one size, but {} and {} differ in size",
             find_type(input)->name, find_type(output.type)->name);
    }
}

bool writes_in_part(const NodeSpec& node) {
    return std::holds_alternative<ScatterOp>(node.op) && node.inputs.size() == 2;
}

Dims default_strides(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    const Dims& dims = tensors[node.output].dims;
    const auto model = std::ranges::find_if(node.inputs, [&](int input) {
        return tensors[input].dims == dims && has_inheritable_strides(tensors[input]);
    });
    return model == node.inputs.end() || is_addressing(node) ? packed_strides(dims) : tensors[*model].strides;
}

}  // namespace hipfuse
