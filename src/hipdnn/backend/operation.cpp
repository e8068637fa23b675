#include "src/hipdnn/backend/operation.hpp"

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/node_rules.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/hipdnn/backend/elements.hpp"

namespace hipfuse::hipdnn {
namespace {

/// Null if the attribute is not one of the float parameters, whose numbers follow their order in files.
std::optional<float> PointwiseOp::* float_parameter(hipdnnBackendAttributeName_t name) {
    if (name < HIPDNN_ATTR_POINTWISE_RELU_LOWER_CLIP || name > HIPDNN_ATTR_POINTWISE_SOFTPLUS_BETA)
        return nullptr;
    return float_parameters[name - HIPDNN_ATTR_POINTWISE_RELU_LOWER_CLIP].member;
}

template <class Mode>
Mode given_mode(const Given& given) {
    const auto mode = given.one<Mode>();
    if (find_mode(mode) == nullptr)
        refuse(HIPDNN_STATUS_BAD_PARAM, "{} is not a mode", static_cast<int>(mode));
    return mode;
}

std::shared_ptr<TensorDescriptor> given_tensor(const Given& given) {
    if (given.one<hipdnnBackendDescriptor_t>() == nullptr)
        refuse(HIPDNN_STATUS_BAD_PARAM, "the tensor is null");
    return given.descriptor<TensorDescriptor>();
}

}  // namespace

OperationDescriptor::OperationDescriptor(NodeSpec node, std::span<const Tensor> tensors)
    : node_(std::move(node)) {
    if (!is_pointwise() && !std::holds_alternative<ReductionOp>(node_.op))
        refuse(HIPDNN_STATUS_NOT_SUPPORTED, "{} has no descriptor in hipDNN", describe_node(node_));
    for (std::size_t slot = 0; slot < node_.inputs.size(); ++slot) {
        if (node_.inputs[slot] >= 0) inputs_.at(slot) = tensors[node_.inputs[slot]];
    }
    if (node_.output >= 0) output_ = tensors[node_.output];
    node_.inputs.clear();
    node_.output = -1;
}

std::string_view OperationDescriptor::noun() const {
    return is_pointwise() ? "pointwise operation" : "reduction operation";
}

bool OperationDescriptor::set_attribute(const Given& given) {
    if (given.name != HIPDNN_ATTR_OPERATION_NAME_EXT) {
        return is_pointwise() ? set_own(std::get<PointwiseOp>(node_.op), given)
                              : set_own(std::get<ReductionOp>(node_.op), given);
    }
    node_.name = given.text();
    return true;
}

bool OperationDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_OPERATION_NAME_EXT: wanted.text(node_.name); break;
        case HIPDNN_ATTR_OPERATION_TYPE_EXT:
            wanted.one(is_pointwise() ? HIPDNN_OPERATION_TYPE_POINTWISE_EXT
                                      : HIPDNN_OPERATION_TYPE_REDUCTION_EXT);
            break;
        default:
            return is_pointwise() ? get_own(std::get<PointwiseOp>(node_.op), wanted)
                                  : get_own(std::get<ReductionOp>(node_.op), wanted);
    }
    return true;
}

bool OperationDescriptor::set_own(PointwiseOp& op, const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_0_EXT: inputs_[0] = given_tensor(given); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_1_EXT: inputs_[1] = given_tensor(given); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_2_EXT: inputs_[2] = given_tensor(given); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_OUT_0_EXT: output_ = given_tensor(given); break;
        case HIPDNN_ATTR_POINTWISE_MODE: op.mode = given_mode<PointwiseMode>(given); break;
        case HIPDNN_ATTR_POINTWISE_MATH_PREC: node_.compute_type = given.data_type(); break;
        case HIPDNN_ATTR_POINTWISE_AXIS: op.axis = given.one<std::int64_t>(); break;
        default:
            if (float_parameter(given.name) == nullptr) return false;
            op.*float_parameter(given.name) = given.one<float>();
    }
    return true;
}

bool OperationDescriptor::get_own(const PointwiseOp& op, const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_0_EXT: wanted.descriptor(inputs_[0]); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_1_EXT: wanted.descriptor(inputs_[1]); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_IN_2_EXT: wanted.descriptor(inputs_[2]); break;
        case HIPDNN_ATTR_OPERATION_POINTWISE_OUT_0_EXT: wanted.descriptor(output_); break;
        case HIPDNN_ATTR_POINTWISE_MODE: wanted.one(op.mode); break;
        case HIPDNN_ATTR_POINTWISE_MATH_PREC: wanted.data_type(node_.compute_type); break;
        case HIPDNN_ATTR_POINTWISE_AXIS: wanted.optional(op.axis); break;
        default:
            if (float_parameter(wanted.name) == nullptr) return false;
            wanted.optional(op.*float_parameter(wanted.name));
    }
    return true;
}

bool OperationDescriptor::set_own(ReductionOp& op, const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_OPERATION_REDUCTION_XDESC: inputs_[0] = given_tensor(given); break;
        case HIPDNN_ATTR_OPERATION_REDUCTION_YDESC: output_ = given_tensor(given); break;
        case HIPDNN_ATTR_REDUCTION_OPERATOR: op.mode = given_mode<ReductionMode>(given); break;
        case HIPDNN_ATTR_REDUCTION_COMP_TYPE: node_.compute_type = given.data_type(); break;
        case HIPDNN_ATTR_REDUCTION_IS_DETERMINISTIC: op.is_deterministic = given.one<bool>(); break;
        default: return false;
    }
    return true;
}

bool OperationDescriptor::get_own(const ReductionOp& op, const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_OPERATION_REDUCTION_XDESC: wanted.descriptor(inputs_[0]); break;
        case HIPDNN_ATTR_OPERATION_REDUCTION_YDESC: wanted.descriptor(output_); break;
        case HIPDNN_ATTR_REDUCTION_OPERATOR: wanted.one(op.mode); break;
        case HIPDNN_ATTR_REDUCTION_COMP_TYPE: wanted.data_type(node_.compute_type); break;
        case HIPDNN_ATTR_REDUCTION_IS_DETERMINISTIC: wanted.one(op.is_deterministic); break;
        default: return false;
    }
    return true;
}

void OperationDescriptor::complete() {
    const bool has_mode = !op_name(node_).empty();
    const bool has_type = find_type(node_.compute_type) != nullptr;
    require(inputs_[0] != nullptr,
            is_pointwise() ? "OPERATION_POINTWISE_IN_0_EXT" : "OPERATION_REDUCTION_XDESC");
    require(output_ != nullptr,
            is_pointwise() ? "OPERATION_POINTWISE_OUT_0_EXT" : "OPERATION_REDUCTION_YDESC");
    require(has_mode, is_pointwise() ? "POINTWISE_MODE" : "REDUCTION_OPERATOR");
    require(has_type, is_pointwise() ? "POINTWISE_MATH_PREC" : "REDUCTION_COMP_TYPE");
}

}  // namespace hipfuse::hipdnn
