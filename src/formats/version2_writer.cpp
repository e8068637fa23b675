#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/extents.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse {
namespace {

using Json = nlohmann::ordered_json;

Json to_value(bool flag) { return flag; }
Json to_value(std::int64_t number) { return number; }
Json to_value(const Guard& guard) { return to_text(guard); }
Json to_value(const Extent& extent) {
    return extent.is_constant() ? Json(extent.constant()) : Json(to_text(extent));
}
Json to_value(DataType type) { return type == DataType::NOT_SET ? unset_word : find_type(type)->name; }

/// A float is written as a double, which readers of either precision take exactly.
Json to_value(double number) {
    if (std::isfinite(number)) return number;
    return std::isnan(number) ? "nan" : number > 0 ? "inf" : "-inf";
}

template <class Mode>
    requires std::is_enum_v<Mode>
Json to_value(Mode mode) {
    for (const auto& row : rows_of(mode)) {
        if (row.mode == mode) return row.name;
    }
    return unset_word;
}

template <class Element>
Json to_value(const std::vector<Element>& elements) {
    Json list = Json::array();
    for (const Element& element : elements) list.push_back(to_value(element));
    return list;
}

template <class Value>
void put(Json& object, const char* key, const Value& value) {
    object[key] = to_value(value);
}

template <class Value>
void put(Json& object, const char* key, const std::optional<Value>& value) {
    if (value) put(object, key, *value);
}

void put_constant(Json& object, const Constant& constant) {
    put(object, "value_type", constant.type);
    switch (constant.type) {
        case DataType::DOUBLE: return put(object, "value", constant_as<double>(constant));
        case DataType::FLOAT:
        case DataType::HALF:
        case DataType::BFLOAT16: return put(object, "value", float_of_constant(constant));
        case DataType::BOOLEAN: return put(object, "value", constant.bits != 0);
        case DataType::INT32: return put(object, "value", std::int64_t{constant_as<std::int32_t>(constant)});
        case DataType::INT64: return put(object, "value", constant_as<std::int64_t>(constant));
        default: return put(object, "value_bits", constant_as<std::int64_t>(constant));
    }
}

Json tensor_object(const TensorSpec& tensor) {
    Json object = {{"uid", tensor.uid}};
    if (!tensor.name.empty()) object["name"] = tensor.name;
    put(object, "data_type", tensor.type);
    put(object, "dims", tensor.dims);
    put(object, "strides", tensor.strides);
    if (!tensor.extents.empty()) put(object, "extents", tensor.extents);
    if (tensor.is_virtual) object["virtual"] = true;
    if (tensor.constant) put_constant(object, *tensor.constant);
    if (tensor.is_literal) object["literal"] = true;
    if (tensor.is_runtime_scalar) object["is_runtime_pass_by_value"] = true;
    if (tensor.alignment != TensorSpec::usual_alignment) object["alignment"] = tensor.alignment;
    put(object, "size", tensor.size);
    return object;
}

Json node_object(const GraphSpec& graph, const NodeSpec& node) {
    Json object;
    Json attributes = Json::object();
    const auto add_op = [&]<class Op>(const Op& op) {
        object["op"] = Op::kind;
        Op::attributes(op, [&](const char* key, const auto& value) { put(attributes, key, value); });
    };
    std::visit(add_op, node.op);
    if (!node.name.empty()) object["name"] = node.name;
    put(object, "compute_data_type", node.compute_type);
    Dims uids;
    for (const int input : node.inputs) {
        if (input < 0) fail(ErrorCode::INVALID_VALUE, "node {:?} lacks input {}", node.name, uids.size());
        uids.push_back(graph.tensors[input].uid);
    }
    put(object, "inputs", uids);
    put(object, "output", graph.tensors[node.output].uid);
    if (!attributes.empty()) object["attributes"] = std::move(attributes);
    return object;
}

Json symbol_object(const Symbol& symbol) {
    Json object = {{"hint", symbol.hint}, {"least", symbol.least}};
    if (symbol.most != Symbol::unbounded) object["most"] = symbol.most;
    return object;
}

Json graph_fields(const GraphSpec& graph) {
    Json object = {{own_version_key, 2}, {"name", graph.name}};
    put(object, "io_data_type", graph.io_type);
    put(object, "intermediate_data_type", graph.intermediate_type);
    put(object, "compute_data_type", graph.compute_type);
    put(object, "preferred_engine_id", graph.preferred_engine_id);
    if (graph.override_shape_enabled) object["is_override_shape_enabled"] = true;
    if (graph.is_batch_invariant) object["is_batch_invariant"] = true;
    if (!graph.guards.empty()) put(object, "guards", graph.guards);
    if (!graph.integers.empty()) put(object, "integers", graph.integers);
    return object;
}

/// Encodes one object of a list at a time, since the tree of a large graph can take gigabytes.
class Document {
public:
    Document(Encoding encoding, const Json& fields, std::size_t lists)
        : is_text_(encoding == Encoding::json) {
        if (!is_text_) add_header(map_tag, fields.size() + lists);
        for (const auto& [key, value] : fields.items()) {
            add_key(key);
            add(value);
        }
    }

    template <class Items, class ToObject>
    void add_list(const char* key, const Items& items, const ToObject& to_object) {
        add_key(key);
        is_text_ ? add_text("[") : add_header(list_tag, items.size());
        for (const auto& item : items) {
            add_text(&item == items.data() ? "\n  " : ",\n  ");
            add(to_object(item));
        }
        add_text("]");
    }

    std::string finish() {
        add_text("}\n");
        return std::move(bytes_);
    }

private:
    static constexpr char list_tag = '\xdd';  // MessagePack's, with a count of 32 bits
    static constexpr char map_tag = '\xdf';

    void add_header(char tag, std::size_t count) {
        bytes_ += tag;
        for (int shift = 24; shift >= 0; shift -= 8) bytes_ += static_cast<char>(count >> shift);
    }

    void add_text(const char* punctuation) {
        if (is_text_) bytes_ += punctuation;
    }

    void add_key(const std::string& key) {
        add_text(bytes_.empty() ? "{" : ",\n ");
        add(key);
        add_text(": ");
    }

    void add(const Json& value) {
        try {
            is_text_ ? add_text(value.dump().c_str()) : Json::to_msgpack(value, bytes_);
        } catch (const Json::type_error&) {
            fail(ErrorCode::INVALID_VALUE, "the name in {} is not UTF-8, so JSON cannot hold it",
                 value.dump(-1, ' ', false, Json::error_handler_t::replace));
        }
        check_graph_bytes(bytes_.size());
    }

    bool is_text_;
    std::string bytes_;
};

}  // namespace

std::string write_plainest_version2(const GraphSpec& graph, Encoding encoding) {
    if (!graph.override_shape_enabled || !dims_tell_extents(graph)) return write_version2(graph, encoding);
    GraphSpec plain = at_hints(graph);
    plain.override_shape_enabled = true;
    return write_version2(plain, encoding);
}

std::string write_version2(const GraphSpec& graph, Encoding encoding) {
    Document document(encoding, graph_fields(graph), graph.symbols.empty() ? 2 : 3);
    if (!graph.symbols.empty()) document.add_list("symbols", graph.symbols, symbol_object);
    document.add_list("tensors", graph.tensors, tensor_object);
    document.add_list("nodes", graph.nodes, [&](const NodeSpec& node) { return node_object(graph, node); });
    return document.finish();
}

}  // namespace hipfuse
