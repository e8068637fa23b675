#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hipfuse {

/// An integer that may depend on shapes given at run time: a constant plus multiples of products of symbols.
/// It is kept in one normal form, so `==` holds only between extents that are equal for all values.
/// Arithmetic fails on overflow. A constant allocates nothing.
class Extent {
public:
    struct Factor;
    struct Term;

    Extent(std::int64_t constant = 0) : constant_(constant) {}  // NOLINT(*-explicit-*)
    static Extent symbol(int id);

    bool is_constant() const { return !sum_; }
    /// The part that depends on no symbol.
    std::int64_t constant() const { return constant_; }
    std::span<const Term> terms() const;
    /// How many factors an evaluation visits.
    int weight() const;
    /// The symbols in it, each once, in rising order.
    std::vector<int> symbols() const;
    /// The greatest number that divides the constant and all coefficients.
    std::int64_t content() const;

    /// `values` are by symbol.
    std::int64_t at(std::span<const std::int64_t> values) const {
        return sum_ ? evaluate(values) : constant_;
    }
    Extent substituted(const std::function<Extent(int)>& value_of) const;

    friend Extent operator+(const Extent& a, const Extent& b);
    friend Extent operator*(const Extent& a, const Extent& b);
    friend Extent operator-(const Extent& a) { return a * -1; }
    friend Extent operator-(const Extent& a, const Extent& b) { return a + -b; }
    Extent& operator+=(const Extent& other) { return *this = *this + other; }
    Extent& operator-=(const Extent& other) { return *this = *this - other; }
    Extent& operator*=(const Extent& other) { return *this = *this * other; }

    /// An order for containers. Symbols tells which of two extents is the smaller.
    std::strong_ordering operator<=>(const Extent& other) const {
        return sum_ == other.sum_ || constant_ != other.constant_ ? constant_ <=> other.constant_
                                                                  : compare_terms(other);
    }
    bool operator==(const Extent& other) const { return std::is_eq(*this <=> other); }

    /// Like terms are added.
    static Extent sum_of(std::vector<Term> terms);

private:
    struct Sum;

    std::int64_t evaluate(std::span<const std::int64_t> values) const;
    std::strong_ordering compare_terms(const Extent& other) const;
    std::int64_t constant_ = 0;
    std::shared_ptr<const Sum> sum_;
};

struct Extent::Factor {
    enum class Kind : std::uint8_t { symbol, quotient, least, greatest };
    Kind kind = Kind::symbol;
    int symbol = -1;
    Extent first;  // the operands of the other kinds
    Extent second;
    std::strong_ordering operator<=>(const Factor&) const = default;
};

struct Extent::Term {
    std::vector<Factor> factors;  // sorted
    std::int64_t coefficient = 1;
    std::strong_ordering operator<=>(const Term&) const = default;
};

using Extents = std::vector<Extent>;

/// Rounds down, as Python's `//` does.
Extent floor_quotient(const Extent& a, const Extent& b);
Extent least_of(const Extent& a, const Extent& b);
Extent greatest_of(const Extent& a, const Extent& b);

/// The extent that gives `a` when it is multiplied by `b`, if there is one.
std::optional<Extent> exact_quotient(const Extent& a, const Extent& b);

/// `2*s0*s1 + div(s2 + 1, 2) - 1`
std::string to_text(const Extent& extent);

/// The reverse of `to_text`, for a graph with this many symbols. Fails on anything else.
Extent parse_extent(std::string_view text, int symbols);

}  // namespace hipfuse
