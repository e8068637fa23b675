#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/limits.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/json_scanner.hpp"
#include "src/formats/own_format.hpp"

namespace hipfuse {
namespace {

/// The row of a table that an enum word names. Null if the key is absent or the word means "not set".
template <class Table>
const typename Table::value_type* read_word(const JsonRecord& record, std::string_view key,
                                            const Table& table) {
    const std::optional<std::string> word = record.string(key);
    if (!word || is_same_word(*word, "unset") || is_same_word(*word, "not_set") ||
        is_same_word(*word, "none")) {
        return nullptr;
    }
    std::string_view name = *word;
    if (is_same_word(name, "min_op") || is_same_word(name, "max_op")) name = name.substr(0, 3);
    const auto row =
        std::ranges::find_if(table, [&](const auto& each) { return is_same_word(each.name, name); });
    if (row == table.end()) record.refuse(fmt::format("has the unknown {} \"{}\"", key, word->substr(0, 80)));
    return &*row;
}

DataType read_type(const JsonRecord& record, std::string_view key) {
    const TypeInfo* row = read_word(record, key, data_types());
    return row != nullptr ? row->type : DataType::NOT_SET;
}

template <class Value>
Value required(const JsonRecord& record, std::string_view key, std::optional<Value> value) {
    if (!value) record.refuse(fmt::format("has no \"{}\"", key));
    return *std::move(value);
}

std::optional<Constant> read_constant(const JsonRecord& record, DataType tensor_type) {
    const ValueType* value_type = read_word(record, "value_type", value_types);
    if (value_type == nullptr) {
        if (record.has("value"))
            record.refuse(R"(has a "value" but no "value_type", such as "Float32Value")");
        return std::nullopt;
    }
    const auto value = [&](auto getter) { return required(record, "value", (record.*getter)("value")); };
    const auto integer_within = [&](std::int64_t least, std::int64_t greatest) {
        const std::int64_t number = value(&JsonRecord::integer);
        if (number < least || number > greatest) {
            record.refuse(
                fmt::format("has the value {}, which is out of range for {}", number, value_type->name));
        }
        return number;
    };
    switch (const DataType type = value_type->type) {
        case DataType::DOUBLE: return constant_from(type, value(&JsonRecord::float64));
        case DataType::BOOLEAN: return constant_from(type, value(&JsonRecord::boolean));
        case DataType::INT64: return constant_from(type, value(&JsonRecord::integer));
        case DataType::INT32:
            return constant_from(type, static_cast<std::int32_t>(integer_within(INT32_MIN, INT32_MAX)));
        case DataType::UINT8:
            return constant_from(type, static_cast<std::uint8_t>(integer_within(
                                           tensor_type == DataType::INT8 ? INT8_MIN : 0, UINT8_MAX)));
        default: return constant_from_float(type, value(&JsonRecord::float32));
    }
}

TensorSpec read_tensor(const JsonRecord& record) {
    TensorSpec tensor;
    tensor.uid = required(record, "uid", record.integer("uid"));
    tensor.name = record.string("name").value_or("");
    tensor.type = read_type(record, "data_type");
    tensor.dims = record.integers("dims");
    tensor.strides = record.integers("strides");
    tensor.is_virtual = record.boolean("virtual").value_or(false);
    tensor.constant = read_constant(record, tensor.type);
    tensor.is_runtime_scalar = record.boolean("is_runtime_pass_by_value").value_or(false);
    if (record.has("ragged_offset_tensor_uid")) refuse_ragged_tensor(tensor);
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
    const JsonRecord record = scan_graph_json(
        text,
        [&](const JsonRecord& tensor) {
            check_tensor_count(graph.tensors.size() + 1);
            attempt([&] { graph.tensors.push_back(read_tensor(tensor)); });
        },
        [&](const JsonRecord& node) {
            check_node_count(nodes.size() + 1);
            attempt([&] { nodes.push_back(read_node(node)); });
        });
    const std::optional<std::int64_t> version = record.integer(own_version_key);
    if (version) check_own_version(*version);
    if (fault) std::rethrow_exception(fault);
    for (const std::string_view key : {"tensors", "nodes"}) {
        if (!record.has_list(key)) record.refuse(fmt::format("has no \"{}\" list", key));
    }
    graph.name = record.string("name").value_or("");
    graph.io_type = read_type(record, "io_data_type");
    graph.intermediate_type = read_type(record, "intermediate_data_type");
    graph.compute_type = read_type(record, "compute_data_type");
    graph.preferred_engine_id = record.integer("preferred_engine_id");
    graph.override_shape_enabled = record.boolean("is_override_shape_enabled").value_or(false);
    graph.is_batch_invariant = record.boolean("is_batch_invariant").value_or(false);
    graph = assemble_graph(std::move(graph), std::move(nodes));
    if (!version) check_plain_hipdnn(graph);
    return graph;
}

}  // namespace hipfuse
