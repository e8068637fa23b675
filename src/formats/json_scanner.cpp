#include "src/formats/json_scanner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codegen/base/failure.hpp"
#include "codegen/graph/limits.hpp"

namespace hipfuse {
namespace {

using Value = JsonRecord::Value;
using Kind = Value::Kind;

constexpr std::size_t max_depth = 64;
constexpr std::size_t max_keys = 10'000;  // in one record, which bounds its memory

/// Receives nlohmann's SAX events.
class Scanner {
public:
    Scanner(const RecordSink& on_tensor, const RecordSink& on_node)
        : on_tensor_(on_tensor), on_node_(on_node) {}

    JsonRecord take_graph() { return std::move(graph_); }

    bool null() { return is_in_record() || put({.text = "null"}); }
    bool boolean(bool value) { return put({.kind = Kind::boolean, .text = value ? "true" : "false"}); }
    bool number_unsigned(std::uint64_t value) {
        return put({.kind = Kind::number, .text = std::to_string(value)});
    }
    bool number_integer(std::int64_t value) {  // called only after a minus sign
        return put({.kind = Kind::number, .text = value == 0 ? "-0" : std::to_string(value)});
    }
    bool number_float(double /*rounded*/, std::string text) {
        // nlohmann/json 3.11 passes the text with the locale's decimal point.
        const std::size_t point = text.find_first_not_of("0123456789eE+-");
        if (point != std::string::npos) text[point] = '.';
        return put({.kind = Kind::number, .text = std::move(text)});
    }
    bool string(std::string& text) { return put({.kind = Kind::string, .text = std::move(text)}); }
    static bool binary(const nlohmann::json::binary_t& /*never_in_text*/) { return false; }

    bool key(const std::string& name) {
        if (is_in_record()) key_ = name;
        return true;
    }

    bool start_object(std::size_t /*size*/) {
        if (scope() == Scope::file) return enter(Scope::graph);
        if (scope() == Scope::tensors || scope() == Scope::nodes) {
            const bool is_node = scope() == Scope::nodes;
            const std::string_view noun = is_node ? "node" : "tensor";
            item_ = JsonRecord(noun, fmt::format("{}s[{}]", noun, item_count_++));
            item_keys_ = 0;
            return enter(is_node ? Scope::node : Scope::tensor);
        }
        if (scope() == Scope::node && (key_ == "inputs" || key_ == "outputs" || key_ == "attributes")) {
            return enter(Scope::node_part);
        }
        put({.text = "an object"});
        return enter(Scope::skipped);
    }

    bool end_object() {
        if (scope() == Scope::tensor) on_tensor_(item_);
        if (scope() == Scope::node) on_node_(item_);
        scopes_.pop_back();
        return true;
    }

    bool start_array(std::size_t /*size*/) {
        if (scope() == Scope::graph && (key_ == "tensors" || key_ == "nodes")) {
            if (graph_.has(key_)) graph_.refuse(fmt::format("has \"{}\" twice", key_));
            item_count_ = 0;
            put({.kind = Kind::list});
            return enter(key_ == "nodes" ? Scope::nodes : Scope::tensors);
        }
        const bool is_in_node = scope() == Scope::node || scope() == Scope::node_part;
        if ((scope() == Scope::tensor && (key_ == "dims" || key_ == "strides")) ||
            (is_in_node && (key_ == "in_tensor_uids" || key_ == "order"))) {
            numbers_ = {.kind = Kind::list};
            return enter(Scope::numbers);
        }
        put({.text = "a list"});
        return enter(Scope::skipped);
    }

    bool end_array() {
        const Scope ended = scope();
        scopes_.pop_back();
        return ended != Scope::numbers || put(std::move(numbers_));
    }

    static bool parse_error(std::size_t /*position*/, const std::string& token, const std::exception& error) {
        const std::string_view message = error.what();
        std::string cause(message.substr(message.find("] ") + 2, 300));
        std::ranges::replace_if(cause, [](unsigned char byte) { return byte > '~'; }, '?');
        // Python writes NaN and Infinity bare.
        if (token.ends_with('N') || token.ends_with('I'))
            cause += R"(; write "nan", "inf" or "-inf", in quotes)";
        fail(ErrorCode::INVALID_VALUE, "the graph is not JSON in UTF-8: {}", cause);
    }

private:
    enum class Scope : std::uint8_t {
        file,
        graph,
        tensors,
        nodes,
        tensor,
        node,
        node_part,
        numbers,
        skipped
    };

    Scope scope() const { return scopes_.empty() ? Scope::file : scopes_.back(); }

    bool is_in_record() const {
        const Scope here = scope();
        return here == Scope::graph || here == Scope::tensor || here == Scope::node ||
               here == Scope::node_part;
    }

    bool enter(Scope inner) {
        if (scopes_.size() == max_depth) {
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "the graph's JSON is nested more than {} deep", max_depth);
        }
        scopes_.push_back(inner);
        return true;
    }

    bool put(Value value) {
        switch (scope()) {
            case Scope::skipped: break;
            case Scope::file: fail(ErrorCode::INVALID_VALUE, "the graph's JSON must be an object");
            case Scope::tensors: graph_.refuse(fmt::format("has no object at tensors[{}]", item_count_));
            case Scope::nodes: graph_.refuse(fmt::format("has no object at nodes[{}]", item_count_));
            case Scope::numbers: add_number(std::move(value)); break;
            case Scope::graph: add_field(graph_, graph_keys_, std::move(value)); break;
            default: add_field(item_, item_keys_, std::move(value));
        }
        return true;
    }

    void add_number(Value value) {
        if (key_ == "in_tensor_uids") {
            if (numbers_.items.size() == max_concat_inputs)
                item_.refuse(fmt::format("has more than {} inputs", max_concat_inputs));
        } else if (numbers_.items.size() == max_rank) {
            item_.refuse(fmt::format("has more than {} {}, the limit on rank", max_rank, key_));
        }
        numbers_.items.push_back(value.kind == Kind::string ? '"' + value.text + '"' : std::move(value.text));
    }

    void add_field(JsonRecord& record, std::size_t& keys, Value value) {
        if (++keys > max_keys) record.refuse(fmt::format("has more than {} keys", max_keys));
        record.add(key_, std::move(value));
    }

    const RecordSink& on_tensor_;
    const RecordSink& on_node_;
    std::vector<Scope> scopes_;
    std::string key_;
    JsonRecord graph_{"graph", "the graph"};
    JsonRecord item_{"", ""};
    std::size_t graph_keys_ = 0;
    std::size_t item_keys_ = 0;
    std::size_t item_count_ = 0;
    Value numbers_;
};

}  // namespace

JsonRecord scan_graph_json(std::string_view text, const RecordSink& on_tensor, const RecordSink& on_node) {
    Scanner scanner(on_tensor, on_node);
    // The lexer takes a NUL for the end of the text, and would drop the rest unseen.
    if (text.find('\0') != std::string_view::npos) {
        fail(ErrorCode::INVALID_VALUE,
             "the graph is not JSON in UTF-8: it has NUL bytes, as UTF-16 and binary files do");
    }
    nlohmann::json::sax_parse(text, &scanner, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return scanner.take_graph();
}

}  // namespace hipfuse
