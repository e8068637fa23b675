#include "codegen/graph/constants.hpp"
#include "src/formats/graph_binary_types.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"

namespace hipfuse {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

/// Each member of the value union is a struct of one field, so those of one size are written alike.
Offset<void> write_value(Builder& builder, const Constant& constant) {
    switch (value_type_of(constant.type).type) {
        case DataType::DOUBLE:
        case DataType::INT64:
            return builder.CreateStruct(wire::Int64Value(constant_as<std::int64_t>(constant))).Union();
        case DataType::INT32:
            return builder.CreateStruct(wire::Int32Value(constant_as<std::int32_t>(constant))).Union();
        case DataType::UINT8:
        case DataType::BOOLEAN:
            return builder.CreateStruct(wire::ByteValue(constant_as<std::uint8_t>(constant))).Union();
        default: return builder.CreateStruct(wire::FloatValue(float_of_constant(constant))).Union();
    }
}

Offset<wire::Tensor> write_tensor(Builder& builder, const TensorSpec& tensor) {
    const auto name = builder.CreateString(tensor.name);
    const auto strides = builder.CreateVector(tensor.strides);
    const auto dims = builder.CreateVector(tensor.dims);
    wire::Value tag = wire::Value::NONE;
    Offset<void> value;
    if (tensor.constant) {
        const Constant constant = storable_constant(*tensor.constant, tensor.type);
        tag = static_cast<wire::Value>(&value_type_of(constant.type) - value_types.data() + 1);
        value = write_value(builder, constant);
    }
    return wire::CreateTensor(builder, tensor.uid, name, type_to_wire(tensor.type), strides, dims,
                              tensor.is_virtual ? 1 : 0, tag, value, tensor.is_runtime_scalar ? 1 : 0,
                              flatbuffers::nullopt, tensor.alignment);
}

Offset<void> write_operation(Builder& builder, const PointwiseOp& op, const WireNode& node) {
    return wire::CreatePointwise(builder, static_cast<wire::Operation>(op.mode), op.relu_lower_clip,
                                 op.relu_upper_clip, op.relu_lower_clip_slope, op.axis,
                                 node.inputs[0].value_or(0), node.inputs[1], node.inputs[2],
                                 node.output.value_or(0), op.swish_beta, op.elu_alpha, op.softplus_beta)
        .Union();
}

Offset<void> write_operation(Builder& builder, const ReductionOp& op, const WireNode& node) {
    return wire::CreateReduction(builder, static_cast<wire::Reducer>(op.mode), node.inputs[0].value_or(0),
                                 node.output.value_or(0), op.is_deterministic ? 1 : 0)
        .Union();
}

Offset<void> write_addressing(Builder& builder, const WireNode& node) {
    const AddressingFields fields = addressing_fields(node.node);
    Dims uids;
    for (const auto& uid : node.inputs) uids.push_back(uid.value_or(0));
    const auto inputs = builder.CreateVector(uids);
    const auto order = builder.CreateVector(fields.order);
    return wire::CreateAddressing(builder, static_cast<std::uint8_t>(fields.type + 1), inputs,
                                  node.output.value_or(0), fields.axis, fields.start, fields.step, order)
        .Union();
}

std::pair<wire::Attributes, Offset<void>> write_attributes(Builder& builder, const WireNode& source) {
    if (const auto* op = std::get_if<PointwiseOp>(&source.node.op))
        return {wire::Attributes::Pointwise, write_operation(builder, *op, source)};
    if (const auto* op = std::get_if<ReductionOp>(&source.node.op))
        return {wire::Attributes::Reduction, write_operation(builder, *op, source)};
    return {wire::Attributes::Addressing, write_addressing(builder, source)};
}

Offset<wire::Node> write_node(Builder& builder, const WireNode& source) {
    const NodeSpec& node = source.node;
    const auto name = builder.CreateString(node.name);
    const auto [tag, attributes] = write_attributes(builder, source);
    return wire::CreateNode(builder, name, type_to_wire(node.compute_type), tag, attributes);
}

}  // namespace

std::string write_graph_binary(const GraphSpec& graph) {
    const int own_version = lowest_format_version(graph);
    if (own_version == 2) {
        std::string bytes =
            std::string(version2_header) + write_plainest_version2(graph, Encoding::message_pack);
        check_graph_bytes(bytes.size());
        return bytes;
    }
    Builder builder;
    std::vector<Offset<wire::Tensor>> tensors;
    tensors.reserve(graph.tensors.size());
    for (const TensorSpec& tensor : graph.tensors) {
        check_graph_bytes(builder.GetSize() + tensor.name.size());  // FlatBuffers aborts at 2 GiB
        tensors.push_back(write_tensor(builder, tensor));
    }
    std::vector<Offset<wire::Node>> nodes;
    nodes.reserve(graph.nodes.size());
    for (const NodeSpec& node : graph.nodes) {
        check_graph_bytes(builder.GetSize() + node.name.size());
        nodes.push_back(write_node(builder, wire_node(graph, node)));
    }
    check_graph_bytes(graph.name.size());
    const auto name = builder.CreateString(graph.name);
    const auto tensor_list = builder.CreateVector(tensors);
    const auto node_list = builder.CreateVector(nodes);
    const wire::Version version(1, required_engine_minor_version(graph), 0);
    wire::GraphBuilder root(builder);
    if (graph.preferred_engine_id) root.add_preferred_engine_id(*graph.preferred_engine_id);
    if (version.minor_number() > 0) root.add_required_engine_version(&version);
    root.add_name(name);
    root.add_tensors(tensor_list);
    root.add_nodes(node_list);
    root.add_compute_type(type_to_wire(graph.compute_type));
    root.add_intermediate_type(type_to_wire(graph.intermediate_type));
    root.add_io_type(type_to_wire(graph.io_type));
    root.add_override_shape_enabled(graph.override_shape_enabled ? 1 : 0);
    builder.AddElement<std::uint8_t>(batch_invariant_field, graph.is_batch_invariant ? 1 : 0, 0);
    builder.Finish(root.Finish(), own_version == 1 ? std::string(version1_identifier).c_str() : nullptr);
    check_graph_bytes(builder.GetSize());
    return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace hipfuse
