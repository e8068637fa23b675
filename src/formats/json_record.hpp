#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hipfuse {

/// The fields of one JSON object: a graph, a tensor or a node. A null field counts as absent.
/// The getters fail on a value of the wrong kind, naming the object and the key.
class JsonRecord {
public:
    struct Value {
        enum class Kind : std::uint8_t { boolean, number, string, list, other };
        Kind kind = Kind::other;
        std::string text;                // a number keeps its digits, so that it is rounded only once
        std::vector<std::string> items;  // of a list; a string is in quotes
        bool operator==(const Value&) const = default;
    };

    /// `position` is how messages name an object that has no name, like `tensors[3]`.
    JsonRecord(std::string_view noun, std::string position) : noun_(noun), position_(std::move(position)) {}

    /// Unknown keys may repeat. One that repeats with another value fails when it is read.
    void add(const std::string& key, Value value);

    bool has(std::string_view key) const { return fields_.contains(key); }
    bool has_list(std::string_view key) const { return has(key) && find(key)->kind == Value::Kind::list; }
    std::optional<std::string> string(std::string_view key) const;
    std::optional<bool> boolean(std::string_view key) const;
    std::optional<std::int64_t> integer(std::string_view key) const;
    std::vector<std::int64_t> integers(std::string_view key) const;
    /// A string, or a number's digits.
    std::optional<std::string> text(std::string_view key) const;
    std::vector<std::string> texts(std::string_view key) const;
    std::optional<float> float32(std::string_view key) const;
    std::optional<double> float64(std::string_view key) const;

    [[noreturn]] void refuse(std::string_view fault) const;
    /// Fails if there is a key that no getter has asked for.
    void refuse_unread_keys() const;

private:
    struct Field {
        Value value;
        bool is_contradicted = false;
        mutable bool is_read = false;
    };

    const Value* find(std::string_view key) const;
    [[noreturn]] void refuse_value(std::string_view key, std::string_view expected) const;
    template <class Real>
    std::optional<Real> real(std::string_view key) const;

    std::string_view noun_;
    std::string position_;
    std::map<std::string, Field, std::less<>> fields_;
};

/// Enum words are compared in any letter case.
bool is_same_word(std::string_view a, std::string_view b);

}  // namespace hipfuse
