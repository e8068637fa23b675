#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "codegen/base/extent.hpp"

namespace hipfuse {

/// An integer that each execution gives: a dim, or a caller's own number.
struct Symbol {
    static constexpr std::int64_t unbounded = INT64_MAX;

    std::int64_t hint = 0;  // its value in the shapes at hand
    std::int64_t least = 0;
    std::int64_t most = unbounded;
    bool operator==(const Symbol&) const = default;
};

/// What was assumed of the symbols, and must be checked for each new shape.
struct Guard {
    enum class Is : std::uint8_t { zero, not_zero, not_negative };
    Extent extent;
    Is is = Is::zero;
    auto operator<=>(const Guard&) const = default;

    bool holds_at(std::span<const std::int64_t> values) const;
};

bool all_hold(std::span<const Guard> guards, std::span<const std::int64_t> values);

/// `s0 - 1 >= 0`
std::string to_text(const Guard& guard);

/// Answers questions about extents. What neither the normal form nor the bounds prove is answered as it is at
/// the hints, and that answer becomes a guard.
class Symbols {
public:
    struct Range {
        std::int64_t least = 0;  // both saturate
        std::int64_t most = 0;
    };

    Symbols() = default;
    explicit Symbols(std::span<const Symbol> symbols, std::span<const Guard> guards = {});

    Extent add(const Symbol& symbol);
    const std::vector<Symbol>& all() const { return symbols_; }
    /// Simplified, and without those that have become provable.
    std::vector<Guard> guards() const;

    /// Without the symbols that were found to follow from others.
    Extent simplified(const Extent& extent) const;
    std::int64_t hint(const Extent& extent) const { return extent.at(hints_); }
    Range range(const Extent& extent) const;
    std::int64_t most(const Extent& extent) const { return range(extent).most; }

    bool is_at_most(const Extent& a, const Extent& b);
    bool is_less(const Extent& a, const Extent& b) { return !is_at_most(b, a); }
    /// The same as `is_at_most`, for a caller whose other way serves all values: a no leaves no guard.
    bool assumes_at_most(const Extent& a, const Extent& b) { return hint(a) <= hint(b) && is_at_most(a, b); }
    bool assumes_less(const Extent& a, const Extent& b) { return hint(a) < hint(b) && is_less(a, b); }
    /// If they are, they simplify to one form from now on.
    bool is_equal(const Extent& a, const Extent& b);

    /// The hint, which the extent keeps from now on.
    std::int64_t fix(const Extent& extent);
    /// The extent, or its fixed value if its formula has grown too long to be worth carrying.
    Extent kept_short(const Extent& extent);
    Extent product(std::span<const Extent> extents);
    /// `b` must divide `a` at the hints, and does from now on.
    Extent divide(const Extent& a, const Extent& b);

private:
    bool is_proved(const Guard& guard) const;
    void fix_symbol(int id) { replacements_[id] = hints_[id]; }
    bool solve_for_a_symbol(const Extent& zero);
    bool make_divisible(const Extent& extent, std::int64_t divisor);
    void narrow(const Extent& zero);

    std::vector<Symbol> symbols_;
    std::vector<std::int64_t> hints_;
    mutable std::vector<std::optional<Extent>> replacements_;  // simplified when they are next read
    std::set<Guard> guards_;
};

}  // namespace hipfuse
