#include "src/formats/json_fields.hpp"

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/formats/graph_wire.hpp"

namespace hipfuse {

DataType read_type(const JsonRecord& record, std::string_view key) {
    const TypeInfo* row = read_word(record, key, data_types());
    return row != nullptr ? row->type : DataType::NOT_SET;
}

std::int64_t read_value_within(const JsonRecord& record, std::int64_t least, std::int64_t greatest) {
    const std::int64_t number = required(record, "value", record.integer("value"));
    if (number < least || number > greatest) {
        record.refuse(fmt::format("has the value {}, which is out of range for {}", number,
                                  *record.string("value_type")));
    }
    return number;
}

std::optional<Constant> read_value(const JsonRecord& record, DataType type) {
    const auto value = [&](auto getter) { return required(record, "value", (record.*getter)("value")); };
    switch (type) {
        case DataType::DOUBLE: return constant_from(type, value(&JsonRecord::float64));
        case DataType::FLOAT:
        case DataType::HALF:
        case DataType::BFLOAT16: return constant_from_float(type, value(&JsonRecord::float32));
        case DataType::BOOLEAN: return constant_from(type, value(&JsonRecord::boolean));
        case DataType::INT64: return constant_from(type, value(&JsonRecord::integer));
        case DataType::INT32:
            return constant_from(type,
                                 static_cast<std::int32_t>(read_value_within(record, INT32_MIN, INT32_MAX)));
        default: return std::nullopt;
    }
}

TensorSpec read_tensor_fields(const JsonRecord& record) {
    TensorSpec tensor;
    tensor.uid = required(record, "uid", record.integer("uid"));
    tensor.name = record.string("name").value_or("");
    tensor.type = read_type(record, "data_type");
    tensor.dims = record.integers("dims");
    tensor.strides = record.integers("strides");
    tensor.is_virtual = record.boolean("virtual").value_or(false);
    tensor.is_runtime_scalar = record.boolean("is_runtime_pass_by_value").value_or(false);
    tensor.alignment = record.integer("alignment").value_or(TensorSpec::usual_alignment);
    if (record.has("ragged_offset_tensor_uid")) refuse_ragged_tensor(tensor);
    return tensor;
}

void read_graph_fields(const JsonRecord& record, GraphSpec& graph) {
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
}

}  // namespace hipfuse
