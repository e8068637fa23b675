#include "src/api/lowering.hpp"

#include <set>

#include "codegen/base/failure.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/node_rules.hpp"
#include "src/api/draft.hpp"
#include "src/formats/graph_wire.hpp"

namespace hipfuse {
namespace {

void set_constant(TensorAttributes& tensor, const Constant& constant) {
    switch (constant.type) {
        case DataType::FLOAT: tensor.set_value(constant_as<float>(constant)); break;
        case DataType::DOUBLE: tensor.set_value(constant_as<double>(constant)); break;
        case DataType::HALF: tensor.set_value(constant_as<half>(constant)); break;
        case DataType::BFLOAT16: tensor.set_value(constant_as<bfloat16>(constant)); break;
        case DataType::INT8: tensor.set_value(constant_as<std::int8_t>(constant)); break;
        case DataType::INT32: tensor.set_value(constant_as<std::int32_t>(constant)); break;
        case DataType::INT64: tensor.set_value(constant_as<std::int64_t>(constant)); break;
        case DataType::BOOLEAN: tensor.set_value(constant.bits != 0); break;
        default: tensor.set_value(constant_as<std::uint8_t>(constant));
    }
}

}  // namespace

TensorSpec lower_tensor(const TensorAttributes& tensor) {
    TensorSpec spec{.uid = tensor.get_uid(),
                    .name = tensor.get_name(),
                    .type = tensor.get_data_type(),
                    .dims = tensor.get_dim(),
                    .strides = tensor.get_stride(),
                    .is_virtual = tensor.get_is_virtual(),
                    .is_runtime_scalar = tensor.get_is_runtime_pass_by_value(),
                    .alignment = tensor.get_alignment()};
    if (tensor.get_value()) {
        const auto to_constant = []<class Scalar>(Scalar value) {
            return constant_from(detail::scalar_data_type<Scalar>, value);
        };
        spec.constant = std::visit(to_constant, *tensor.get_value());
        if (spec.constant->type == DataType::UINT8) spec.constant->type = type_of_bare_byte(spec.type);
    }
    return spec;
}

PointwiseOp lower_op(const PointwiseAttributes& attributes) {
    return {attributes.mode,
            attributes.relu_lower_clip,
            attributes.relu_upper_clip,
            attributes.relu_lower_clip_slope,
            attributes.swish_beta,
            attributes.elu_alpha,
            attributes.softplus_beta,
            attributes.axis};
}

TensorPtr lift_tensor(const TensorSpec& spec) {
    auto tensor = std::make_shared<TensorAttributes>();
    if (spec.constant) set_constant(*tensor, *spec.constant);
    tensor->set_uid(spec.uid).set_name(spec.name).set_data_type(spec.type).set_dim(spec.dims).set_stride(
        spec.strides);
    tensor->set_is_virtual(spec.is_virtual)
        .set_is_pass_by_value(spec.is_runtime_scalar)
        .set_alignment(spec.alignment);
    return tensor;
}

int Lowering::add(const TensorPtr& tensor) {
    if (!tensor) return -1;
    const auto [entry, is_new] = indices_.emplace(tensor.get(), static_cast<int>(tensors.size()));
    if (is_new) {
        if (tensor->get_ragged_offset()) refuse_ragged_tensor(lower_tensor(*tensor));
        tensors.push_back(tensor);
        spec.tensors.push_back(lower_tensor(*tensor));
        if (draft_ != nullptr) draft_->complete(tensor, spec.tensors.back());
    }
    return entry->second;
}

template <class NodeAttributes>
void Lowering::add_node(const NodeAttributes& attributes, const NodeOp& op) {
    NodeSpec node{.name = attributes.name, .compute_type = attributes.compute_data_type, .op = op};
    const auto slot = [&]<class Map>(const Map& map, std::size_t number) {
        const auto entry = map.find(static_cast<typename Map::key_type>(number));
        return entry == map.end() ? -1 : add(entry->second);
    };
    for (std::size_t number = 0; number < attributes.inputs.size(); ++number) {
        node.inputs.push_back(slot(attributes.inputs, number));
    }
    node.output = slot(attributes.outputs, 0);
    if (attributes.outputs.size() > 1) {
        fail(ErrorCode::INVALID_VALUE, "{} has {} outputs, but takes one", describe_node(node),
             attributes.outputs.size());
    }
    spec.nodes.push_back(std::move(node));
}

void Lowering::add(const PointwiseAttributes& attributes) { add_node(attributes, lower_op(attributes)); }

void Lowering::add(const ReductionAttributes& attributes) {
    add_node(attributes,
             ReductionOp{attributes.mode.value_or(ReductionMode::NOT_SET), attributes.is_deterministic});
}

void Lowering::add(std::size_t drafted) {
    NodeSpec node = draft_->builder().graph().nodes[drafted];
    for (int& input : node.inputs) input = add(draft_->object(input));
    node.output = add(draft_->object(node.output));
    spec.nodes.push_back(std::move(node));
}

void Lowering::number_tensors() {
    std::set<std::int64_t> taken;
    for (const TensorPtr& tensor : tensors) {
        if (tensor->has_uid()) taken.insert(tensor->get_uid());
    }
    std::int64_t next = 0;
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        if (tensors[index]->has_uid()) continue;
        while (taken.contains(next)) ++next;
        spec.tensors[index].uid = next++;
    }
}

void Lowering::write_back() const {
    // Only what changed is written, so that threads can build graphs that share complete tensors.
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        const TensorSpec& inferred = spec.tensors[index];
        TensorAttributes& tensor = *tensors[index];
        if (tensor.get_data_type() != inferred.type) tensor.set_data_type(inferred.type);
        if (tensor.get_dim() != inferred.dims) tensor.set_dim(inferred.dims);
        if (tensor.get_stride() != inferred.strides) tensor.set_stride(inferred.strides);
    }
}

}  // namespace hipfuse
