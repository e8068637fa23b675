#include "codegen/graph/node_rules.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

bool is_reduction(const NodeSpec& node) { return std::holds_alternative<ReductionOp>(node.op); }

std::string describe_with_dims(const TensorSpec& tensor) {
    return fmt::format("{} of dims {}", describe(tensor), describe(tensor.dims));
}

void check_mode(const NodeSpec& node) {
    if (!op_name(node).empty()) return;
    const int number = is_reduction(node) ? static_cast<int>(std::get<ReductionOp>(node.op).mode)
                                          : static_cast<int>(std::get<PointwiseOp>(node.op).mode);
    if (number == 0) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no mode", describe_node(node));
    fail(ErrorCode::INVALID_VALUE, "{} has the unknown mode {}", describe_node(node), number);
}

ComputeDomain compute_domain(const NodeSpec& node) {
    if (is_addressing(node) || op_name(node).empty()) return ComputeDomain::any;
    return is_reduction(node) ? find_mode(std::get<ReductionOp>(node.op).mode)->domain
                              : find_mode(std::get<PointwiseOp>(node.op).mode)->domain;
}

void check_inputs_present(const NodeSpec& node, ErrorCode code) {
    const auto missing = std::ranges::find(node.inputs, -1);
    if (node.inputs.empty() || missing != node.inputs.end()) {
        fail(code, "{} lacks input {}", describe_node(node), missing - node.inputs.begin());
    }
}

/// Whether `from` broadcasts to `to`, aligned at the right.
bool broadcasts_to(const Dims& from, const Dims& to) {
    return from.size() <= to.size() &&
           std::equal(from.rbegin(), from.rend(), to.rbegin(),
                      [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

void check_pointwise_shapes(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    const TensorSpec& output = tensors[node.output];
    if (output.dims.empty()) return;
    check_inputs_present(node, ErrorCode::INVALID_VALUE);
    for (const int input : node.inputs) {
        if (!broadcasts_to(tensors[input].dims, output.dims)) {
            fail(ErrorCode::INVALID_VALUE, "{} cannot broadcast {} to its output, {}", describe_node(node),
                 describe_with_dims(tensors[input]), describe_with_dims(output));
        }
    }
}

void check_reduction_shapes(const NodeSpec& node, const TensorSpec& input, const TensorSpec& output) {
    if (input.dims.empty() || output.dims.empty()) return;
    if (input.dims.size() != output.dims.size() || !broadcasts_to(output.dims, input.dims)) {
        fail(ErrorCode::INVALID_VALUE,
             "{} cannot reduce {} to {}: the ranks must be equal, and each output dim 1 or the input's",
             describe_node(node), describe_with_dims(input), describe_with_dims(output));
    }
}

Dims common_dims(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    Dims common;
    for (const int input : node.inputs) {
        const Dims& dims = tensors[input].dims;
        if (dims.empty()) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no dims", describe(tensors[input]));
        const Dims before = common;
        if (common.size() < dims.size()) common.insert(common.begin(), dims.size() - common.size(), 1);
        std::transform(dims.rbegin(), dims.rend(), common.rbegin(), common.rbegin(),
                       [](std::int64_t dim, std::int64_t so_far) { return so_far == 1 ? dim : so_far; });
        if (!broadcasts_to(dims, common)) {
            fail(ErrorCode::INVALID_VALUE, "{} cannot broadcast {} with its earlier inputs' dims {}",
                 describe_node(node), describe_with_dims(tensors[input]), describe(before));
        }
    }
    return common;
}

}  // namespace

std::string describe_node(const NodeSpec& node) {
    std::string subject = node.name.empty() ? "an unnamed node" : fmt::format("node {:?}", node.name);
    if (op_name(node).empty()) return subject;
    return fmt::format("{} ({}{})", subject, op_name(node), is_reduction(node) ? " reduction" : "");
}

void check_node_operands(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    if (node.output < 0) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no output", describe_node(node));
    check_mode(node);
    if (is_reduction(node)) check_inputs_present(node, ErrorCode::ATTRIBUTE_NOT_SET);
    const int arity = is_reduction(node) ? 1 : find_mode(std::get<PointwiseOp>(node.op).mode)->arity;
    if (std::ssize(node.inputs) != arity) {
        fail(ErrorCode::INVALID_VALUE, "{} takes {} input{}, but has {}", describe_node(node), arity,
             arity == 1 ? "" : "s", node.inputs.size());
    }
    if (is_reduction(node)) {
        check_reduction_shapes(node, tensors[node.inputs[0]], tensors[node.output]);
    } else {
        check_pointwise_shapes(node, tensors);
    }
}

void infer_node_output(const NodeSpec& node, std::span<TensorSpec> tensors) {
    check_inputs_present(node, is_reduction(node) ? ErrorCode::ATTRIBUTE_NOT_SET : ErrorCode::INVALID_VALUE);
    if (node.output < 0) {
        fail(is_reduction(node) ? ErrorCode::ATTRIBUTE_NOT_SET : ErrorCode::INVALID_VALUE, "{} has no output",
             describe_node(node));
    }
    TensorSpec& output = tensors[node.output];
    if (output.dims.empty()) {
        if (is_reduction(node)) {
            fail(ErrorCode::INVALID_VALUE,
                 "{} needs the dims of its output, {}, with 1 on each axis to reduce", describe_node(node),
                 describe(output));
        }
        output.dims = common_dims(node, tensors);
    }
    check_dims(output);
    if (!output.strides.empty()) return;
    const auto model = std::ranges::find_if(node.inputs, [&](int input) {
        return tensors[input].dims == output.dims && has_inheritable_strides(tensors[input]);
    });
    output.strides = model == node.inputs.end() ? packed_strides(output.dims) : tensors[*model].strides;
}

void check_compute_type(const NodeSpec& node) {
    if (node.compute_type == DataType::NOT_SET) {
        fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no compute data type; set its own, or the graph's",
             describe_node(node));
    }
    const TypeInfo* type = find_type(node.compute_type);
    if (type == nullptr) {
        fail(ErrorCode::INVALID_VALUE, "{} has the unknown compute data type {}", describe_node(node),
             static_cast<int>(node.compute_type));
    }
    ComputeDomain domain = compute_domain(node);
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    const bool is_clipped_relu = op != nullptr && op->mode == PointwiseMode::RELU_FWD &&
                                 (op->relu_lower_clip || op->relu_upper_clip || op->relu_lower_clip_slope);
    if (is_clipped_relu) domain = ComputeDomain::floating;
    if (domain == ComputeDomain::bits && !allows_compute_type(domain, node.compute_type)) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} cannot have the compute data type {}; use int32 or int64",
             describe_node(node), type->name);
    }
    if (!allows_compute_type(domain, node.compute_type)) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED,
             "{} cannot have the compute data type {}{}; use float, double, half{}", describe_node(node),
             type->name, is_clipped_relu ? " with a clip or slope" : "",
             domain == ComputeDomain::floating ? " or bfloat16" : ", bfloat16, int32 or int64");
    }
}

void check_bitcast_sizes(const NodeSpec& node, std::span<const TensorSpec> tensors) {
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    if (op == nullptr || op->mode != PointwiseMode::BITCAST) return;
    const TensorSpec& input = tensors[node.inputs[0]];
    const TensorSpec& output = tensors[node.output];
    if (size_of(input.type) == size_of(output.type)) return;
    fail(ErrorCode::INVALID_VALUE, "{} needs types of one size, but {} is {} and {} is {}",
         describe_node(node), describe(input), find_type(input.type)->name, describe(output),
         find_type(output.type)->name);
}

void check_index_axis(const NodeSpec& node, const TensorSpec& output) {
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    if (op == nullptr || op->mode != PointwiseMode::GEN_INDEX) return;
    if (!op->axis) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no axis", describe_node(node));
    if (*op->axis < 0 || *op->axis >= std::ssize(output.dims)) {
        fail(ErrorCode::INVALID_VALUE, "{} has axis {}, which is out of range for its output, {}",
             describe_node(node), *op->axis, describe_with_dims(output));
    }
}

}  // namespace hipfuse
