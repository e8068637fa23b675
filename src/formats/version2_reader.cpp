#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/limits.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/json_fields.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"

namespace hipfuse {
namespace {

std::optional<Constant> read_constant(const JsonRecord& record) {
    const DataType type = read_type(record, "value_type");
    if (type == DataType::NOT_SET) return std::nullopt;
    if (const std::optional<std::int64_t> given = record.integer("value_bits")) {
        const auto bits = static_cast<std::uint64_t>(*given);
        if (size_of(type) < 8 && bits >> (8 * size_of(type)) != 0)
            record.refuse(fmt::format("has more \"value_bits\" than {} holds", find_type(type)->name));
        return Constant{type, bits};
    }
    if (const std::optional<Constant> constant = read_value(record, type)) return constant;
    record.refuse(fmt::format("needs \"value_bits\" for a constant of the type {}", find_type(type)->name));
}

class Reader {
public:
    GraphSpec read(std::string_view document, Encoding encoding) {
        const JsonRecord record =
            scan_graph(document, encoding,
                       {.on_tensor = [&](const JsonRecord& tensor) { add_tensor(tensor); },
                        .on_node = [&](const JsonRecord& node) { add_node(node); },
                        .on_symbol = [&](const JsonRecord& symbol) { add_symbol(symbol); }});
        if (record.integer(own_version_key) != 2) record.refuse("does not state the version of its header");
        read_graph_fields(record, graph_);
        if (record.has("symbols") && !record.has_list("symbols"))
            record.refuse(R"(has "symbols" that are no list)");
        for (const std::string& text : record.texts("guards")) graph_.guards.push_back(guard(record, text));
        graph_.integers = extents(record, "integers");
        record.refuse_unread_keys();
        if (symbols_named_ > std::ssize(graph_.symbols)) {
            record.refuse(
                fmt::format("names s{}, but has {} symbols", symbols_named_ - 1, graph_.symbols.size()));
        }
        return join_nodes(std::move(graph_), std::move(nodes_));
    }

private:
    /// The list of symbols may come later in the document.
    Extent extent(const JsonRecord& record, std::string_view text) {
        try {
            Extent parsed = parse_extent(text, static_cast<int>(max_tensors));
            for (const int symbol : parsed.symbols()) symbols_named_ = std::max(symbols_named_, symbol + 1);
            return parsed;
        } catch (const Failure& failure) {
            record.refuse(fmt::format("has a bad extent: {}", failure.what()));
        }
    }

    Extents extents(const JsonRecord& record, std::string_view key) {
        Extents list;
        for (const std::string& text : record.texts(key)) list.push_back(extent(record, text));
        return list;
    }

    Guard guard(const JsonRecord& record, std::string_view text) {
        for (const Guard::Is is : {Guard::Is::zero, Guard::Is::not_zero, Guard::Is::not_negative}) {
            const std::string relation = to_text(Guard{0, is}).substr(1);
            if (text.ends_with(relation))
                return {extent(record, text.substr(0, text.size() - relation.size())), is};
        }
        record.refuse(fmt::format(R"(has the guard {:?}, which must end in "== 0", "!= 0" or ">= 0")",
                                  text.substr(0, 80)));
    }

    /// Flags, words and optional attributes have defaults. Numbers do not.
    template <class Value>
    void get(const JsonRecord& record, std::string_view key, Value& value) {
        if constexpr (std::is_same_v<Value, bool>) {
            value = record.boolean(key).value_or(value);
        } else if constexpr (std::is_enum_v<Value>) {
            if (const auto* row = read_word(record, key, rows_of(value))) value = row->mode;
        } else if constexpr (std::is_same_v<Value, std::int64_t>) {
            value = required(record, key, record.integer(key));
        } else if constexpr (std::is_same_v<Value, float>) {
            value = required(record, key, record.float32(key));
        } else if constexpr (std::is_same_v<Value, double>) {
            value = required(record, key, record.float64(key));
        } else if constexpr (std::is_same_v<Value, Extent>) {
            value = extent(record, required(record, key, record.text(key)));
        } else if constexpr (std::is_same_v<Value, Dims>) {
            if (!record.has(key)) record.refuse(fmt::format("has no \"{}\"", key));
            value = record.integers(key);
        } else if (record.has(key)) {
            get(record, key, value.emplace());
        }
    }

    template <class... Ops>
    bool read_op(const JsonRecord& record, std::string_view kind, std::variant<Ops...>& result) {
        const auto read_as = [&]<class Op>(Op op) {
            if (!is_same_word(kind, Op::kind)) return false;
            Op::attributes(op, [&](std::string_view key, auto& value) { this->get(record, key, value); });
            result = std::move(op);
            return true;
        };
        return (read_as(Ops()) || ...);
    }

    void add_tensor(const JsonRecord& record) {
        check_tensor_count(graph_.tensors.size() + 1);
        TensorSpec tensor = read_tensor_fields(record);
        tensor.constant = read_constant(record);
        tensor.extents = extents(record, "extents");
        get(record, "literal", tensor.is_literal);
        get(record, "size", tensor.size);
        if (tensor.is_literal && !tensor.constant) record.refuse(R"(is a literal, but has no "value_type")");
        record.refuse_unread_keys();
        graph_.tensors.push_back(std::move(tensor));
    }

    void add_node(const JsonRecord& record) {
        check_node_count(nodes_.size() + 1);
        WireNode wire;
        wire.node.name = record.string("name").value_or("");
        const std::string kind = required(record, "op", record.string("op"));
        if (!read_op(record, kind, wire.node.op))
            record.refuse(fmt::format("has the unknown op {:?}", kind.substr(0, 80)));
        wire.node.compute_type = read_type(record, "compute_data_type");
        Dims uids;
        get(record, "inputs", uids);
        wire.inputs.assign(uids.begin(), uids.end());
        get(record, "output", wire.output.emplace());
        record.refuse_unread_keys();
        nodes_.push_back(std::move(wire));
    }

    void add_symbol(const JsonRecord& record) {
        if (graph_.symbols.size() == max_tensors)
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the graph has more than {} symbols", max_tensors);
        Symbol& symbol = graph_.symbols.emplace_back();
        get(record, "hint", symbol.hint);
        symbol.least = record.integer("least").value_or(symbol.least);
        symbol.most = record.integer("most").value_or(symbol.most);
        record.refuse_unread_keys();
    }

    GraphSpec graph_;
    std::vector<WireNode> nodes_;
    int symbols_named_ = 0;
};

}  // namespace

GraphSpec parse_version2(std::string_view document, Encoding encoding) {
    return Reader().read(document, encoding);
}

}  // namespace hipfuse
