#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "codegen/graph/graph_spec.hpp"
#include "src/formats/json_record.hpp"

// The fields that every version of a graph's JSON spells alike.
namespace hipfuse {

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

template <class Value>
Value required(const JsonRecord& record, std::string_view key, std::optional<Value> value) {
    if (!value) record.refuse(fmt::format("has no \"{}\"", key));
    return *std::move(value);
}

DataType read_type(const JsonRecord& record, std::string_view key);

/// The "value" of a constant. Nothing for a type whose values files hold as bits.
std::optional<Constant> read_value(const JsonRecord& record, DataType type);
std::int64_t read_value_within(const JsonRecord& record, std::int64_t least, std::int64_t greatest);

/// All but its constant.
TensorSpec read_tensor_fields(const JsonRecord& record);

/// All but its lists, which must be there.
void read_graph_fields(const JsonRecord& record, GraphSpec& graph);

}  // namespace hipfuse
