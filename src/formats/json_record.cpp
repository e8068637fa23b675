#include "src/formats/json_record.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

using Kind = JsonRecord::Value::Kind;

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Also takes 4.0 and 1e3, which many writers produce, as far as a double is exact.
std::optional<std::int64_t> parse_integer(std::string_view text) {
    if (const auto integer = parse_number<std::int64_t>(text)) return integer;
    const auto real = parse_number<double>(text);
    if (!real || std::abs(*real) >= 0x1p53 || std::trunc(*real) != *real) return std::nullopt;
    return static_cast<std::int64_t>(*real);
}

std::string show(const JsonRecord::Value& value) {
    switch (value.kind) {
        case Kind::string: return fmt::format("\"{}\"", value.text.substr(0, 80));
        case Kind::list: return "a list";
        default: return value.text.substr(0, 80);
    }
}

}  // namespace

bool is_same_word(std::string_view a, std::string_view b) {
    const auto lower = [](char letter) {
        return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    };
    return std::ranges::equal(a, b, {}, lower, lower);
}

void JsonRecord::add(const std::string& key, Value value) {
    const auto field = fields_.find(key);
    if (field == fields_.end()) {
        fields_.emplace(key, Field{.value = std::move(value)});
        return;
    }
    const Value& earlier = field->second.value;
    const bool is_same_mode = key == "mode" && is_same_word(earlier.text, value.text);
    if (earlier != value && !is_same_mode) field->second.is_contradicted = true;
}

const JsonRecord::Value* JsonRecord::find(std::string_view key) const {
    const auto field = fields_.find(key);
    if (field == fields_.end()) return nullptr;
    if (field->second.is_contradicted) refuse(fmt::format("has two different values for \"{}\"", key));
    field->second.is_read = true;
    return &field->second.value;
}

void JsonRecord::refuse(std::string_view fault) const {
    const auto name = fields_.find("name");
    if (name == fields_.end() || name->second.value.kind != Kind::string || name->second.value.text.empty()) {
        fail(ErrorCode::INVALID_VALUE, "{} {}", position_, fault);
    }
    fail(ErrorCode::INVALID_VALUE, "{} {} {}", noun_, show(name->second.value), fault);
}

void JsonRecord::refuse_unread_keys() const {
    for (const auto& [key, field] : fields_) {
        if (!field.is_read) refuse(fmt::format("has the unknown key {:?}", key.substr(0, 80)));
    }
}

void JsonRecord::refuse_value(std::string_view key, std::string_view expected) const {
    refuse(fmt::format("has {} for \"{}\", which must be {}", show(*find(key)), key, expected));
}

std::optional<std::string> JsonRecord::string(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->kind != Kind::string) refuse_value(key, "a string");
    return value->text;
}

std::optional<bool> JsonRecord::boolean(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->kind == Kind::boolean) return value->text == "true";
    if (value->kind != Kind::number || (value->text != "0" && value->text != "1"))
        refuse_value(key, "true or false");
    return value->text == "1";
}

std::optional<std::int64_t> JsonRecord::integer(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    const auto number = value->kind == Kind::number ? parse_integer(value->text) : std::nullopt;
    if (!number) refuse_value(key, "a whole number that fits in 64 bits");
    return number;
}

std::vector<std::int64_t> JsonRecord::integers(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return {};
    if (value->kind != Kind::list) refuse_value(key, "a list of whole numbers");
    std::vector<std::int64_t> numbers;
    for (const std::string& item : value->items) {
        const auto number = parse_integer(item);
        if (!number) {
            refuse(fmt::format("has {} in \"{}\", which must hold whole numbers that fit in 64 bits",
                               item.substr(0, 80), key));
        }
        numbers.push_back(*number);
    }
    return numbers;
}

std::optional<std::string> JsonRecord::text(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->kind != Kind::string && value->kind != Kind::number) refuse_value(key, "a string or a number");
    return value->text;
}

std::vector<std::string> JsonRecord::texts(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return {};
    if (value->kind != Kind::list) refuse_value(key, "a list");
    std::vector<std::string> texts = value->items;
    for (std::string& text : texts) {
        if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
    }
    return texts;
}

template <class Real>
std::optional<Real> JsonRecord::real(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->kind == Kind::number || value->kind == Kind::string) {
        const auto number = parse_number<Real>(value->text);
        if (number && (value->kind == Kind::number || !std::isfinite(*number))) return number;
    }
    if (value->kind != Kind::number) refuse_value(key, R"(a number, "inf", "-inf" or "nan")");
    // Beyond the type's range, so it rounds to infinity or zero. The parser refuses what overflows a double.
    const bool is_huge = std::abs(parse_number<double>(value->text).value_or(0)) > 1;
    const Real magnitude = is_huge ? std::numeric_limits<Real>::infinity() : 0;
    return value->text.front() == '-' ? -magnitude : magnitude;
}

std::optional<float> JsonRecord::float32(std::string_view key) const { return real<float>(key); }

std::optional<double> JsonRecord::float64(std::string_view key) const { return real<double>(key); }

}  // namespace hipfuse
