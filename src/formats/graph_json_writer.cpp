#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"

namespace hipfuse {
namespace {

std::string quote(const std::string& name) {
    try {
        return nlohmann::json(name).dump();
    } catch (const nlohmann::json::type_error&) {
        fail(ErrorCode::INVALID_VALUE, "the name {} is not UTF-8, so JSON cannot hold it",
             nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
}

/// A float is printed as a double, which readers of either precision take exactly.
std::string real(double value) {
    if (std::isnan(value)) return R"("nan")";
    if (std::isinf(value)) return value > 0 ? R"("inf")" : R"("-inf")";
    return nlohmann::json(value).dump();
}

std::string integer_or_null(const std::optional<std::int64_t>& value) {
    return value ? std::to_string(*value) : "null";
}

std::string_view type_word(DataType type) {
    return type == DataType::NOT_SET ? "unset" : find_type(type)->name;
}

std::string value_text(const Constant& constant) {
    switch (value_type_of(constant.type).type) {
        case DataType::DOUBLE: return real(constant_as<double>(constant));
        case DataType::BOOLEAN: return constant.bits != 0 ? "true" : "false";
        case DataType::INT64: return std::to_string(constant_as<std::int64_t>(constant));
        case DataType::INT32: return std::to_string(constant_as<std::int32_t>(constant));
        case DataType::UINT8: return std::to_string(constant_as<std::uint8_t>(constant));
        default: return real(float_of_constant(constant));
    }
}

std::string tensor_text(const TensorSpec& tensor) {
    std::string text =
        fmt::format(R"("uid": {}, "name": {}, "data_type": "{}", "dims": {}, "strides": {}, "virtual": {})",
                    tensor.uid, quote(tensor.name), type_word(tensor.type), describe(tensor.dims),
                    describe(tensor.strides), tensor.is_virtual);
    if (tensor.constant) {
        const Constant constant = storable_constant(*tensor.constant, tensor.type);
        text += fmt::format(R"(, "value_type": "{}", "value": {})", value_type_of(constant.type).name,
                            value_text(constant));
    }
    if (tensor.is_runtime_scalar) text += R"(, "is_runtime_pass_by_value": true)";
    if (tensor.alignment != TensorSpec::usual_alignment)
        text += fmt::format(R"(, "alignment": {})", tensor.alignment);
    return text;
}

std::string operation_text(const PointwiseOp& op, const WireNode& wire) {
    const bool has_suffix = op.mode == PointwiseMode::MIN || op.mode == PointwiseMode::MAX;
    std::string text = fmt::format(R"("type": "PointwiseAttributes", "inputs": {{"operation": "{}{}")",
                                   find_mode(op.mode)->name, has_suffix ? "_op" : "");
    for (std::size_t slot = 0; slot < wire.inputs.size(); ++slot) {
        text += fmt::format(R"(, "in_{}_tensor_uid": {})", slot, integer_or_null(wire.inputs[slot]));
    }
    for (const FloatParameter& parameter : float_parameters) {
        const std::optional<float>& value = op.*parameter.member;
        text += fmt::format(R"(, "{}": {})", parameter.name, value ? real(*value) : "null");
    }
    return text + fmt::format(R"(, "axis_tensor_uid": {}}}, "outputs": {{"out_0_tensor_uid": {}}})",
                              integer_or_null(op.axis), integer_or_null(wire.output));
}

std::string operation_text(const ReductionOp& op, const WireNode& wire) {
    return fmt::format(
        R"("type": "ReductionAttributes", "mode": "{}", "in_tensor_uid": {}, "out_tensor_uid": {}, "is_deterministic": {})",
        find_mode(op.mode)->name, integer_or_null(wire.inputs[0]), integer_or_null(wire.output),
        op.is_deterministic);
}

std::string addressing_text(const WireNode& wire) {
    const AddressingFields fields = addressing_fields(wire.node);
    Dims uids;
    for (const auto& uid : wire.inputs) uids.push_back(uid.value_or(0));
    std::string text =
        fmt::format(R"("type": "{}", "in_tensor_uids": {}, "out_tensor_uid": {})",
                    addressing_types.at(fields.type), describe(uids), integer_or_null(wire.output));
    if (fields.axis) text += fmt::format(R"(, "axis": {})", *fields.axis);
    if (fields.start) text += fmt::format(R"(, "start": {})", *fields.start);
    if (fields.step) text += fmt::format(R"(, "step": {})", *fields.step);
    if (!fields.order.empty()) text += fmt::format(R"(, "order": {})", describe(fields.order));
    return text;
}

std::string operation_text(const WireNode& wire) {
    if (const auto* op = std::get_if<PointwiseOp>(&wire.node.op)) return operation_text(*op, wire);
    if (const auto* op = std::get_if<ReductionOp>(&wire.node.op)) return operation_text(*op, wire);
    return addressing_text(wire);
}

std::string node_text(const GraphSpec& graph, const NodeSpec& node) {
    const WireNode wire = wire_node(graph, node);
    return fmt::format(R"("name": {}, "compute_data_type": "{}", {})", quote(node.name),
                       type_word(node.compute_type), operation_text(wire));
}

/// One object a line keeps a file short, and easy to search and compare.
template <class Items, class Fields>
std::string object_list(const Items& items, const Fields& fields) {
    std::string text;
    for (const auto& item : items) text += fmt::format("{}\n  {{{}}}", text.empty() ? "" : ",", fields(item));
    return "[" + text + "]";
}

}  // namespace

std::string write_graph_json(const GraphSpec& graph) {
    const int version = lowest_format_version(graph);
    if (version == 2) return write_plainest_version2(graph, Encoding::json);
    std::string text = fmt::format(
        R"({{"name": {}, "io_data_type": "{}", "intermediate_data_type": "{}", "compute_data_type": "{}")",
        quote(graph.name), type_word(graph.io_type), type_word(graph.intermediate_type),
        type_word(graph.compute_type));
    if (version == 1) text += fmt::format(",\n \"{}\": {}", own_version_key, version);
    if (graph.preferred_engine_id)
        text += fmt::format(",\n \"preferred_engine_id\": {}", *graph.preferred_engine_id);
    if (graph.override_shape_enabled) text += ",\n \"is_override_shape_enabled\": true";
    if (graph.is_batch_invariant) text += ",\n \"is_batch_invariant\": true";
    if (const unsigned minor_version = required_engine_minor_version(graph); minor_version > 0) {
        text += fmt::format(
            ",\n \"min_required_engine_api_version\": {{\"major\": 1, \"minor\": {}, \"patch\": 0}}",
            minor_version);
    }
    text += ",\n \"tensors\": " + object_list(graph.tensors, tensor_text);
    text += ",\n \"nodes\": " +
            object_list(graph.nodes, [&](const NodeSpec& node) { return node_text(graph, node); });
    text += "}\n";
    check_graph_bytes(text.size());  // no reader would take it back
    return text;
}

}  // namespace hipfuse
