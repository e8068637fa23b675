#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/limits.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/json_fields.hpp"
#include "src/formats/json_scanner.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"

namespace hipfuse {
namespace {

std::optional<Constant> read_constant(const JsonRecord& record, DataType tensor_type) {
    const ValueType* value_type = read_word(record, "value_type", value_types);
    if (value_type == nullptr) {
        if (record.has("value"))
            record.refuse(R"(has a "value" but no "value_type", such as "Float32Value")");
        return std::nullopt;
    }
    if (value_type->type != DataType::UINT8) return read_value(record, value_type->type);
    const std::int64_t byte =
        read_value_within(record, tensor_type == DataType::INT8 ? INT8_MIN : 0, UINT8_MAX);
    return constant_from(DataType::UINT8, static_cast<std::uint8_t>(byte));
}

TensorSpec read_tensor(const JsonRecord& record) {
    TensorSpec tensor = read_tensor_fields(record);
    tensor.constant = read_constant(record, tensor.type);
    return tensor;
}

void read_pointwise(const JsonRecord& record, WireNode& wire) {
    PointwiseOp op;
    if (const ModeInfo* row = read_word(record, "operation", pointwise_modes())) op.mode = row->mode;
    for (const FloatParameter& parameter : float_parameters)
        op.*parameter.member = record.float32(parameter.name);
    op.axis = record.integer("axis_tensor_uid");
    wire.node.op = op;
    wire.inputs = {required(record, "in_0_tensor_uid", record.integer("in_0_tensor_uid")),
                   record.integer("in_1_tensor_uid"), record.integer("in_2_tensor_uid")};
    wire.output = required(record, "out_0_tensor_uid", record.integer("out_0_tensor_uid"));
}

void read_reduction(const JsonRecord& record, WireNode& wire) {
    ReductionOp op{.is_deterministic = record.boolean("is_deterministic").value_or(false)};
    if (const ReductionInfo* row = read_word(record, "mode", reduction_modes())) op.mode = row->mode;
    wire.node.op = op;
    wire.inputs[0] = required(record, "in_tensor_uid", record.integer("in_tensor_uid"));
    wire.output = required(record, "out_tensor_uid", record.integer("out_tensor_uid"));
}

void read_addressing(const JsonRecord& record, std::size_t type, WireNode& wire) {
    set_addressing(wire.node, {type, record.integer("axis"), record.integer("start"), record.integer("step"),
                               record.integers("order")});
    const Dims uids = record.integers("in_tensor_uids");
    if (uids.empty()) record.refuse(R"(has no "in_tensor_uids")");
    wire.inputs.assign(uids.begin(), uids.end());
    wire.output = required(record, "out_tensor_uid", record.integer("out_tensor_uid"));
}

WireNode read_node(const JsonRecord& record) {
    WireNode wire;
    wire.node.name = record.string("name").value_or("");
    const std::string type = required(record, "type", record.string("type"));
    const auto* addressing = std::ranges::find_if(
        addressing_types, [&](std::string_view each) { return is_same_word(each, type); });
    if (addressing != addressing_types.end()) {
        read_addressing(record, addressing - addressing_types.begin(), wire);
    } else if (is_same_word(type, "PointwiseAttributes")) {
        read_pointwise(record, wire);
    } else if (is_same_word(type, "ReductionAttributes")) {
        read_reduction(record, wire);
    } else {
        refuse_node_type(wire.node.name, type.substr(0, 80));
    }
    wire.node.compute_type = read_type(record, "compute_data_type");
    return wire;
}

}  // namespace

GraphSpec parse_graph_json(std::string_view text) {
    check_graph_bytes(text.size());
    GraphSpec graph;
    std::vector<WireNode> nodes;
    // A fault in a tensor or node waits for the version, which may come later in the text and explain it.
    std::exception_ptr fault;
    const auto attempt = [&](const auto& read) {
        try {
            if (!fault) read();
        } catch (const Failure&) {
            fault = std::current_exception();
        }
    };
    const auto add_tensor = [&](const JsonRecord& tensor) {
        check_tensor_count(graph.tensors.size() + 1);
        attempt([&] { graph.tensors.push_back(read_tensor(tensor)); });
    };
    const auto add_node = [&](const JsonRecord& node) {
        check_node_count(nodes.size() + 1);
        attempt([&] { nodes.push_back(read_node(node)); });
    };
    const JsonRecord record =
        scan_graph(text, Encoding::json, {.on_tensor = add_tensor, .on_node = add_node});
    const std::optional<std::int64_t> version = record.integer(own_version_key);
    if (version) check_own_version(*version);
    if (version == 2) return parse_version2(text, Encoding::json);
    if (fault) std::rethrow_exception(fault);
    read_graph_fields(record, graph);
    graph = assemble_graph(std::move(graph), std::move(nodes));
    if (!version) check_plain_hipdnn(graph);
    return graph;
}

}  // namespace hipfuse
