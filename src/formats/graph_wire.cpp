#include "src/formats/graph_wire.hpp"

#include <algorithm>
#include <hipfuse/half.hpp>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/node_rules.hpp"

namespace hipfuse {

void check_graph_bytes(std::size_t bytes) {
    if (bytes > max_graph_bytes) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the graph is larger than the limit of {} MiB",
             max_graph_bytes >> 20U);
    }
}

const ValueType& value_type_of(DataType type) {
    const auto* row = std::ranges::find(value_types, type, &ValueType::type);
    return *(row != value_types.end() ? row
                                      : std::ranges::find(value_types, DataType::UINT8, &ValueType::type));
}

Constant constant_from_float(DataType type, float value) {
    if (type == DataType::HALF) return constant_from(type, half(value));
    if (type == DataType::BFLOAT16) return constant_from(type, bfloat16(value));
    return constant_from(type, value);
}

float float_of_constant(const Constant& constant) {
    if (constant.type == DataType::HALF) return constant_as<half>(constant);
    if (constant.type == DataType::BFLOAT16) return constant_as<bfloat16>(constant);
    return constant_as<float>(constant);
}

unsigned required_engine_minor_version(const GraphSpec& graph) {
    if (std::ranges::count(graph.tensors, TensorSpec::usual_alignment, &TensorSpec::alignment) <
        std::ssize(graph.tensors))
        return 3;
    if (std::ranges::any_of(graph.tensors, &TensorSpec::is_runtime_scalar)) return 2;
    return graph.override_shape_enabled ? 1 : 0;
}

WireNode wire_node(const GraphSpec& graph, const NodeSpec& node) {
    WireNode wire{.node = node, .output = graph.tensors[node.output].uid};
    if (is_addressing(node)) wire.inputs.resize(node.inputs.size());
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
        if (node.inputs[slot] >= 0) wire.inputs.at(slot) = graph.tensors[node.inputs[slot]].uid;
    }
    return wire;
}

GraphSpec assemble_graph(GraphSpec graph, std::vector<WireNode> nodes) {
    for (TensorSpec& tensor : graph.tensors) {
        if (tensor.constant && tensor.constant->type == DataType::UINT8) {
            tensor.constant->type =
                type_of_bare_byte(tensor.type == DataType::NOT_SET ? graph.io_type : tensor.type);
        }
    }
    return join_nodes(std::move(graph), std::move(nodes));
}

GraphSpec join_nodes(GraphSpec graph, std::vector<WireNode> nodes) {
    std::map<std::int64_t, int> indices;
    for (int index = 0; index < std::ssize(graph.tensors); ++index)
        indices.emplace(graph.tensors[index].uid, index);
    graph.nodes.reserve(nodes.size());
    for (WireNode& wire : nodes) {
        NodeSpec& node = graph.nodes.emplace_back(std::move(wire.node));
        const auto index_of = [&](const std::optional<std::int64_t>& uid) {
            if (!uid) return -1;
            const auto entry = indices.find(*uid);
            if (entry == indices.end()) {
                fail(ErrorCode::INVALID_VALUE, "{} names uid {}, which no tensor has", describe_node(node),
                     *uid);
            }
            return entry->second;
        };
        for (const auto& uid : wire.inputs) node.inputs.push_back(index_of(uid));
        while (!node.inputs.empty() && node.inputs.back() < 0) node.inputs.pop_back();
        node.output = index_of(wire.output);
    }
    return graph;
}

void refuse_node_type(std::string_view node_name, std::string_view type) {
    fail(ErrorCode::GRAPH_NOT_SUPPORTED,
         "node \"{}\" has the type {}; of hipDNN's nodes only pointwise and reduction nodes are supported",
         node_name, type);
}

void refuse_ragged_tensor(const TensorSpec& tensor) {
    fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} is ragged, which is not supported", describe(tensor));
}

}  // namespace hipfuse
