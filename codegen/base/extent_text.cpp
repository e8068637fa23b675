// Extents as text, for graph files and printed graphs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>

#include "codegen/base/extent.hpp"
#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

constexpr std::size_t longest_text = 4096;
constexpr int deepest_nesting = 32;

struct Function {
    std::string_view name;
    Extent (*apply)(const Extent&, const Extent&);
};

// In the order of Factor::Kind, after `symbol`.
constexpr std::array<Function, 3> functions{
    {{"div", floor_quotient}, {"min", least_of}, {"max", greatest_of}}};

std::string factor_text(const Extent::Factor& factor) {
    if (factor.kind == Extent::Factor::Kind::symbol) return fmt::format("s{}", factor.symbol);
    return fmt::format("{}({}, {})", functions.at(static_cast<std::size_t>(factor.kind) - 1).name,
                       to_text(factor.first), to_text(factor.second));
}

class Parser {
public:
    Parser(std::string_view text, int symbols) : text_(text), rest_(text), symbols_(symbols) {}

    Extent whole() {
        Extent extent = sum(0);
        if (rest_.find_first_not_of(' ') != std::string_view::npos) refuse("`+`, `-`, `*` or the end");
        return extent;
    }

private:
    [[noreturn]] void refuse(std::string_view expected) const {
        fail(ErrorCode::INVALID_VALUE, "the extent {:?} needs {} at character {}", text_, expected,
             text_.size() - rest_.size() + 1);
    }

    bool take(std::string_view word) {
        while (rest_.starts_with(' ')) rest_.remove_prefix(1);
        if (!rest_.starts_with(word)) return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    void expect(std::string_view word) {
        if (!take(word)) refuse(fmt::format("`{}`", word));
    }

    std::int64_t number() {
        std::int64_t value = 0;
        const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
        if (error != std::errc() || value < 0) refuse("a number below 2^63, a symbol or a function");
        rest_.remove_prefix(end - rest_.data());
        return value;
    }

    Extent factor(int depth) {
        if (take("s")) {
            const std::int64_t id = number();
            if (id >= symbols_) refuse(fmt::format("one of the graph's {} symbols", symbols_));
            return Extent::symbol(static_cast<int>(id));
        }
        for (const Function& function : functions) {
            if (!take(function.name)) continue;
            if (depth == deepest_nesting) refuse("less nesting");
            expect("(");
            const Extent first = sum(depth + 1);
            expect(",");
            const Extent second = sum(depth + 1);
            expect(")");
            return function.apply(first, second);
        }
        return number();
    }

    Extent sum(int depth) {
        Extent total;
        for (bool is_negative = take("-");;) {
            Extent product = factor(depth);
            while (take("*")) product *= factor(depth);
            total += is_negative ? -product : product;
            is_negative = take("-");
            if (!is_negative && !take("+")) return total;
        }
    }

    std::string_view text_;
    std::string_view rest_;
    int symbols_;
};

}  // namespace

std::string to_text(const Extent& extent) {
    std::string text;
    const auto append = [&](std::int64_t coefficient, std::vector<std::string> factors) {
        if (std::abs(coefficient) != 1 || factors.empty())
            factors.insert(factors.begin(), std::to_string(std::abs(coefficient)));
        if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
        if (text.empty() && coefficient < 0) text += '-';
        text += fmt::format("{}", fmt::join(factors, "*"));
    };
    for (const Extent::Term& term : extent.terms()) {
        std::vector<std::string> factors;
        for (const Extent::Factor& factor : term.factors) factors.push_back(factor_text(factor));
        append(term.coefficient, std::move(factors));
    }
    if (extent.constant() != 0 || text.empty()) append(extent.constant(), {});
    return text;
}

Extent parse_extent(std::string_view text, int symbols) {
    if (text.size() > longest_text)
        fail(ErrorCode::INVALID_VALUE, "an extent is longer than {} characters", longest_text);
    return Parser(text, symbols).whole();
}

}  // namespace hipfuse
