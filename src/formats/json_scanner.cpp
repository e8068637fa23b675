#include "src/formats/json_scanner.hpp"

#include <algorithm>
#include <array>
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
    Scanner(const RecordSinks& sinks, Encoding encoding) : sinks_(sinks), encoding_(encoding) {}

    JsonRecord take_graph() { return std::move(graph_); }

    bool null() { return is_in_record() || put({.text = "null"}); }
    bool boolean(bool value) { return put({.kind = Kind::boolean, .text = value ? "true" : "false"}); }
    bool number_unsigned(std::uint64_t value) {
        return put({.kind = Kind::number, .text = std::to_string(value)});
    }
    bool number_integer(std::int64_t value) {  // in text, called only after a minus sign
        return put({.kind = Kind::number,
                    .text = value == 0 && encoding_ == Encoding::json ? "-0" : std::to_string(value)});
    }
    bool number_float(double value, std::string text) {
        if (encoding_ == Encoding::message_pack)
            return put({.kind = Kind::number, .text = fmt::format("{}", value)});
        // nlohmann/json 3.11 passes the text with the locale's decimal point.
        const std::size_t point = text.find_first_not_of("0123456789eE+-");
        if (point != std::string::npos) text[point] = '.';
        return put({.kind = Kind::number, .text = std::move(text)});
    }
    bool string(std::string& text) { return put({.kind = Kind::string, .text = std::move(text)}); }
    bool binary(const nlohmann::json::binary_t& /*bytes*/) { return put({.text = "bytes"}); }

    bool key(const std::string& name) {
        if (is_in_record()) key_ = name;
        return true;
    }

    bool start_object(std::size_t /*size*/) {
        if (scope() == Scope::file) return enter(Scope::graph);
        if (scope() == Scope::records) {
            item_ = JsonRecord(list_.noun, fmt::format("{}s[{}]", list_.noun, item_count_++));
            item_keys_ = 0;
            return enter(list_.scope);
        }
        if (scope() == Scope::node && (key_ == "inputs" || key_ == "outputs" || key_ == "attributes")) {
            return enter(Scope::node_part);
        }
        put({.text = "an object"});
        return enter(Scope::skipped);
    }

    bool end_object() {
        if (scope() == list_.scope) (*list_.sink)(item_);
        scopes_.pop_back();
        return true;
    }

    bool start_array(std::size_t /*size*/) {
        if (scope() == Scope::graph && find_list()) {
            if (graph_.has(key_)) graph_.refuse(fmt::format("has \"{}\" twice", key_));
            item_count_ = 0;
            put({.kind = Kind::list});
            return enter(Scope::records);
        }
        const bool is_in_node = scope() == Scope::node || scope() == Scope::node_part;
        if ((scope() == Scope::tensor && (key_ == "dims" || key_ == "strides")) ||
            (is_in_node && (key_ == "in_tensor_uids" || key_ == "order")) ||
            (is_in_record() && sinks_.on_symbol)) {
            numbers_ = {.kind = Kind::list};
            is_graphs_list_ = scope() == Scope::graph;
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

    bool parse_error(std::size_t position, const std::string& token, const std::exception& error) const {
        if (encoding_ == Encoding::message_pack)
            fail(ErrorCode::INVALID_VALUE, "the binary graph is cut short or damaged, at byte {} of its body",
                 position);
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
        records,
        symbol,
        tensor,
        node,
        node_part,
        numbers,
        skipped
    };

    struct List {
        std::string_view noun;
        Scope scope = Scope::file;  // of one of its records
        const RecordSink* sink = nullptr;
    };

    Scope scope() const { return scopes_.empty() ? Scope::file : scopes_.back(); }

    bool is_in_record() const {
        const Scope here = scope();
        return here == Scope::graph || here == Scope::symbol || here == Scope::tensor ||
               here == Scope::node || here == Scope::node_part;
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
            case Scope::records:
                graph_.refuse(fmt::format("has no object at {}s[{}]", list_.noun, item_count_));
            case Scope::numbers: add_number(std::move(value)); break;
            case Scope::graph: add_field(graph_, graph_keys_, std::move(value)); break;
            default: add_field(item_, item_keys_, std::move(value));
        }
        return true;
    }

    bool find_list() {
        const std::array lists = {List{"tensor", Scope::tensor, &sinks_.on_tensor},
                                  List{"node", Scope::node, &sinks_.on_node},
                                  List{"symbol", Scope::symbol, &sinks_.on_symbol}};
        const auto* found = std::ranges::find_if(
            lists, [&](const List& list) { return *list.sink && key_ == fmt::format("{}s", list.noun); });
        if (found != lists.end()) list_ = *found;
        return found != lists.end();
    }

    void add_number(Value value) {
        if (is_graphs_list_) {
            if (++graph_entries_ > max_tensors)
                graph_.refuse(fmt::format("has more than {} {}", max_tensors, key_));
        } else if (key_ == "in_tensor_uids" || key_ == "inputs") {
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

    const RecordSinks& sinks_;
    Encoding encoding_;
    List list_;
    std::vector<Scope> scopes_;
    std::string key_;
    JsonRecord graph_{"graph", "the graph"};
    JsonRecord item_{"", ""};
    std::size_t graph_keys_ = 0;
    std::size_t item_keys_ = 0;
    std::size_t item_count_ = 0;
    std::size_t graph_entries_ = 0;  // of all its lists but those of records
    Value numbers_;
    bool is_graphs_list_ = false;
};

}  // namespace

JsonRecord scan_graph(std::string_view document, Encoding encoding, const RecordSinks& sinks) {
    Scanner scanner(sinks, encoding);
    if (encoding == Encoding::message_pack) {
        nlohmann::json::sax_parse(document, &scanner, nlohmann::json::input_format_t::msgpack);
        return scanner.take_graph();
    }
    // The lexer takes a NUL for the end of the text, and would drop the rest unseen.
    if (document.find('\0') != std::string_view::npos) {
        fail(ErrorCode::INVALID_VALUE,
             "the graph is not JSON in UTF-8: it has NUL bytes, as UTF-16 and binary files do");
    }
    nlohmann::json::sax_parse(document, &scanner, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return scanner.take_graph();
}

}  // namespace hipfuse
