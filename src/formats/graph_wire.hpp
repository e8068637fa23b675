#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "codegen/graph/graph_spec.hpp"

// What the JSON and binary forms of a graph have in common.
namespace hipfuse {

inline constexpr std::size_t max_graph_bytes = std::size_t{64} << 20U;

void check_graph_bytes(std::size_t bytes);

struct FloatParameter {
    std::string_view name;
    std::optional<float> PointwiseOp::* member;
};

inline constexpr std::array float_parameters{
    FloatParameter{"relu_lower_clip", &PointwiseOp::relu_lower_clip},
    FloatParameter{"relu_upper_clip", &PointwiseOp::relu_upper_clip},
    FloatParameter{"relu_lower_clip_slope", &PointwiseOp::relu_lower_clip_slope},
    FloatParameter{"swish_beta", &PointwiseOp::swish_beta},
    FloatParameter{"elu_alpha", &PointwiseOp::elu_alpha},
    FloatParameter{"softplus_beta", &PointwiseOp::softplus_beta},
};

struct ValueType {
    std::string_view name;
    DataType type;  // UINT8 stands for any bare byte
};

/// In the order of their tags in the binary form, from 1.
inline constexpr std::array value_types{
    ValueType{"Float32Value", DataType::FLOAT},     ValueType{"Float16Value", DataType::HALF},
    ValueType{"BFloat16Value", DataType::BFLOAT16}, ValueType{"Float8Value", DataType::UINT8},
    ValueType{"Int32Value", DataType::INT32},       ValueType{"Float64Value", DataType::DOUBLE},
    ValueType{"Int64Value", DataType::INT64},       ValueType{"BoolValue", DataType::BOOLEAN},
};

/// The member of the value union that holds a constant of this type.
const ValueType& value_type_of(DataType type);

/// Float, half and bfloat16 constants all travel as a float.
Constant constant_from_float(DataType type, float value);
float float_of_constant(const Constant& constant);

/// The minor version of hipDNN's engine interface that a graph needs.
unsigned required_engine_minor_version(const GraphSpec& graph);

/// A node as files hold it, with its tensors named by uid.
struct WireNode {
    NodeSpec node;                                                   // with no inputs or output yet
    std::vector<std::optional<std::int64_t>> inputs = {{}, {}, {}};  // three, but for an addressing node
    std::optional<std::int64_t> output;
};

WireNode wire_node(const GraphSpec& graph, const NodeSpec& node);

/// Joins the nodes to the graph's tensors.
GraphSpec join_nodes(GraphSpec graph, std::vector<WireNode> nodes);

/// The same, having given each of hipDNN's bare bytes its tensor's type.
GraphSpec assemble_graph(GraphSpec graph, std::vector<WireNode> nodes);

[[noreturn]] void refuse_node_type(std::string_view node_name, std::string_view type);
[[noreturn]] void refuse_ragged_tensor(const TensorSpec& tensor);

}  // namespace hipfuse
