#include "codegen/base/symbols.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

namespace hipfuse {
namespace {

using Range = Symbols::Range;
using Kind = Extent::Factor::Kind;
__extension__ using Wide = __int128;

constexpr int longest_formula = 64;
constexpr std::int64_t infinity = Symbol::unbounded;

std::int64_t saturated(Wide value) {
    return static_cast<std::int64_t>(std::clamp<Wide>(value, -infinity, infinity));
}

Range operator+(const Range& a, const Range& b) {
    return {a.least == -infinity || b.least == -infinity ? -infinity : saturated(Wide{a.least} + b.least),
            a.most == infinity || b.most == infinity ? infinity : saturated(Wide{a.most} + b.most)};
}

Range operator*(const Range& a, const Range& b) {
    const auto [least, most] = std::minmax(
        {Wide{a.least} * b.least, Wide{a.least} * b.most, Wide{a.most} * b.least, Wide{a.most} * b.most});
    return {saturated(least), saturated(most)};
}

Range combine(Kind kind, const Range& a, const Range& b) {
    if (kind == Kind::least) return {std::min(a.least, b.least), std::min(a.most, b.most)};
    if (kind == Kind::greatest) return {std::max(a.least, b.least), std::max(a.most, b.most)};
    if (b.least <= 0) return {-infinity, infinity};
    const auto divided = [](std::int64_t end, std::int64_t by) {
        return std::abs(end) == infinity ? end : floor_quotient(end, by).constant();
    };
    return {divided(a.least, a.least < 0 ? b.least : b.most), divided(a.most, a.most < 0 ? b.most : b.least)};
}

bool contains(const Extent& extent, int id) { return std::ranges::binary_search(extent.symbols(), id); }

Extent with_symbol(const Extent& extent, int id, const Extent& value) {
    return extent.substituted([&](int own) { return own == id ? value : Extent::symbol(own); });
}

}  // namespace

bool Guard::holds_at(std::span<const std::int64_t> values) const {
    const std::int64_t value = extent.at(values);
    return is == Is::not_negative ? value >= 0 : (value == 0) == (is == Is::zero);
}

bool all_hold(std::span<const Guard> guards, std::span<const std::int64_t> values) {
    return std::ranges::all_of(guards, [&](const Guard& guard) { return guard.holds_at(values); });
}

std::string to_text(const Guard& guard) {
    static constexpr std::array relations{" == 0", " != 0", " >= 0"};
    return to_text(guard.extent) + relations.at(static_cast<std::size_t>(guard.is));
}

Symbols::Symbols(std::span<const Symbol> symbols, std::span<const Guard> guards)
    : guards_(guards.begin(), guards.end()) {
    for (const Symbol& symbol : symbols) add(symbol);
}

Extent Symbols::add(const Symbol& symbol) {
    symbols_.push_back(symbol);
    hints_.push_back(symbol.hint);
    replacements_.emplace_back();
    return Extent::symbol(static_cast<int>(symbols_.size()) - 1);
}

std::vector<Guard> Symbols::guards() const {
    std::set<Guard> open;
    for (const Guard& guard : guards_) {
        if (Guard own{simplified(guard.extent), guard.is}; !is_proved(own)) open.insert(std::move(own));
    }
    return {open.begin(), open.end()};
}

Extent Symbols::simplified(const Extent& extent) const {
    const auto replaced_in = [&](const Extent& own) {
        std::vector<int> ids = own.symbols();
        std::erase_if(ids, [&](int id) { return !replacements_[id]; });
        return ids;
    };
    const auto value_of = [&](int id) { return replacements_[id].value_or(Extent::symbol(id)); };
    std::vector<int> path = replaced_in(extent);
    if (path.empty()) return extent;

    // A chain of replacements can be as long as the graph, so this does not recurse.
    while (!path.empty()) {
        const int id = path.back();
        const std::vector<int> inner = replaced_in(value_of(id));
        const auto stale =
            std::ranges::find_if(inner, [&](int own) { return !replaced_in(value_of(own)).empty(); });
        if (stale != inner.end()) {
            path.push_back(*stale);
            continue;
        }
        if (!inner.empty()) replacements_[id] = value_of(id).substituted(value_of);
        path.pop_back();
    }
    return extent.substituted(value_of);
}

Range Symbols::range(const Extent& extent) const {
    Range total{extent.constant(), extent.constant()};
    for (const Extent::Term& term : extent.terms()) {
        Range product{term.coefficient, term.coefficient};
        for (const Extent::Factor& factor : term.factors) {
            product = product * (factor.kind == Kind::symbol
                                     ? Range{symbols_[factor.symbol].least, symbols_[factor.symbol].most}
                                     : combine(factor.kind, range(factor.first), range(factor.second)));
        }
        total = total + product;
    }
    return total;
}

bool Symbols::is_proved(const Guard& guard) const {
    const auto [least, most] = range(guard.extent);
    if (guard.is == Guard::Is::not_negative) return least >= 0;
    return guard.is == Guard::Is::zero ? least == 0 && most == 0 : least > 0 || most < 0;
}

bool Symbols::is_at_most(const Extent& a, const Extent& b) {
    const bool answer = hint(a) <= hint(b);
    if (a.is_constant() && b.is_constant()) return answer;
    Guard guard{simplified(answer ? b - a : a - b - 1), Guard::Is::not_negative};
    if (!is_proved(guard)) guards_.insert(std::move(guard));
    return answer;
}

bool Symbols::is_equal(const Extent& a, const Extent& b) {
    if (a == b) return true;
    if (hint(a) != hint(b)) {
        if (a.is_constant() && b.is_constant()) return false;
        if (Guard guard{simplified(a - b), Guard::Is::not_zero}; !is_proved(guard))
            guards_.insert(std::move(guard));
        return false;
    }
    for (Extent gap = simplified(a - b); gap != 0; gap = simplified(gap)) {
        if (!solve_for_a_symbol(gap)) narrow(gap);
    }
    return true;
}

/// The latest symbol goes, so that the first input's dims name the others'.
bool Symbols::solve_for_a_symbol(const Extent& zero) {
    for (const Extent::Term& term : zero.terms() | std::views::reverse) {
        if (term.factors.size() != 1 || term.factors[0].kind != Kind::symbol) continue;
        const int id = term.factors[0].symbol;
        const Extent others = Extent::sum_of({term}) - zero;
        if (contains(others, id)) continue;
        if (std::optional<Extent> value = exact_quotient(others, term.coefficient)) {
            replacements_[id] = std::move(value);
            return true;
        }
    }
    return false;
}

/// Gives up a little of the symbols' freedom, towards making an extent zero.
void Symbols::narrow(const Extent& zero) {
    const std::vector<int> ids = zero.symbols();
    for (const int id : ids) {
        // A factor of every term need not change at all.
        const std::optional<Extent> rest = exact_quotient(zero, Extent::symbol(id));
        if (rest && hint(*rest) == 0 && is_equal(*rest, 0)) return;
    }
    for (const Extent::Term& term : zero.terms()) {
        for (const Extent::Factor& factor : term.factors) {
            if (factor.kind != Kind::quotient || !factor.second.is_constant()) continue;
            const std::int64_t divisor = factor.second.constant();
            if (make_divisible(factor.first - hint(factor.first) % divisor, divisor)) return;
        }
    }
    fix_symbol(ids.back());
}

/// Lets one symbol move only in steps, if that is enough.
bool Symbols::make_divisible(const Extent& extent, std::int64_t divisor) {
    const std::int64_t step = divisor / std::gcd((extent - extent.constant()).content(), divisor);
    const std::vector<int> ids = extent.symbols();
    for (const int id : ids | std::views::reverse) {
        const Symbol old = symbols_[id];
        const std::int64_t rest = old.hint - floor_quotient(old.hint, step).constant() * step;
        const Extent stepped = Extent::symbol(static_cast<int>(symbols_.size())) * step + rest;
        if (step == 1 || !exact_quotient(with_symbol(extent, id, stepped), divisor)) continue;
        const auto steps = [&](std::int64_t value) {
            return std::abs(value) == infinity ? value : (value - rest) / step;
        };
        add({steps(old.hint), steps(old.least), steps(old.most)});
        replacements_[id] = stepped;
        return true;
    }
    return false;
}

std::int64_t Symbols::fix(const Extent& extent) {
    // Solving for one symbol would only move a long formula into it.
    for (const int id : simplified(extent).symbols()) fix_symbol(id);
    return hint(extent);
}

Extent Symbols::kept_short(const Extent& extent) {
    const Extent own = simplified(extent);
    return own.weight() > longest_formula ? fix(own) : own;
}

Extent Symbols::product(std::span<const Extent> extents) {
    if (std::ranges::any_of(extents, [&](const Extent& own) { return hint(own) == 0 && is_equal(own, 0); }))
        return 0;  // the others' product may overflow
    Extent total = 1;
    for (const Extent& extent : extents) total = kept_short(total * kept_short(extent));
    return total;
}

Extent Symbols::divide(const Extent& a, const Extent& b) {
    for (;;) {
        const Extent dividend = simplified(a);
        const Extent divisor = simplified(b);
        if (std::optional<Extent> quotient = exact_quotient(dividend, divisor)) return *std::move(quotient);
        const std::int64_t number = divisor.content();
        const std::optional<Extent> rest = exact_quotient(dividend * number, divisor);
        if (!rest) {
            fix_symbol(divisor.symbols().back());
        } else if (!make_divisible(*rest, number)) {
            fix_symbol(rest->symbols().back());
        }
    }
}

}  // namespace hipfuse
