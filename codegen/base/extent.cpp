#include "codegen/base/extent.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "codegen/base/failure.hpp"

namespace hipfuse {

struct Extent::Sum {
    std::vector<Term> terms;  // sorted by their factors, of which each has some
    int weight = 0;
};

namespace {

using Factor = Extent::Factor;
using Term = Extent::Term;
using Kind = Factor::Kind;

// Products of sums, and quotients of quotients, grow exponentially.
constexpr std::size_t most_weight = 1 << 16;

void check_weight(std::size_t weight) {
    if (weight > most_weight)
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "a length's formula has more than {} factors", most_weight);
}

// The lowest integer counts as an overflow, so that every number has a magnitude.
std::int64_t checked(bool has_overflowed, const std::int64_t& result) {
    if (has_overflowed || result == INT64_MIN) fail(ErrorCode::INVALID_VALUE, "a length overflows 63 bits");
    return result;
}

std::int64_t plus(std::int64_t a, std::int64_t b) { return checked(__builtin_add_overflow(a, b, &a), a); }
std::int64_t times(std::int64_t a, std::int64_t b) { return checked(__builtin_mul_overflow(a, b, &a), a); }

std::int64_t combine(Kind kind, std::int64_t a, std::int64_t b) {
    if (kind != Kind::quotient) return kind == Kind::least ? std::min(a, b) : std::max(a, b);
    if (b == 0) fail(ErrorCode::INVALID_VALUE, "a length is divided by zero");
    return b == -1 ? times(a, b) : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// With the constant as a term of no factors.
std::vector<Term> all_terms(const Extent& extent) {
    std::vector<Term> terms(extent.terms().begin(), extent.terms().end());
    if (extent.constant() != 0) terms.push_back({{}, extent.constant()});
    return terms;
}

Extent lone(Factor factor) { return Extent::sum_of({Term{{std::move(factor)}}}); }

Extent extreme(Kind kind, const Extent& a, const Extent& b) {
    if (const Extent gap = a - b; gap.is_constant()) return b + combine(kind, gap.constant(), 0);
    return lone({kind, -1, std::min(a, b), std::max(a, b)});
}

/// The term of highest degree, in an order that multiplication keeps.
Term leading_term(const Extent& extent) {
    return std::ranges::max(all_terms(extent), [](const Term& a, const Term& b) {
        return a.factors.size() != b.factors.size() ? a.factors.size() < b.factors.size()
                                                    : b.factors < a.factors;
    });
}

}  // namespace

Extent Extent::symbol(int id) { return lone({Kind::symbol, id}); }

Extent Extent::sum_of(std::vector<Term> terms) {
    std::ranges::sort(terms, {}, &Term::factors);
    Extent result;
    Sum sum;
    for (Term& term : terms) {
        if (term.factors.empty()) {
            result.constant_ = plus(result.constant_, term.coefficient);
        } else if (!sum.terms.empty() && sum.terms.back().factors == term.factors) {
            sum.terms.back().coefficient = plus(sum.terms.back().coefficient, term.coefficient);
        } else {
            sum.terms.push_back(std::move(term));
        }
    }
    std::erase_if(sum.terms, [](const Term& term) { return term.coefficient == 0; });
    for (const Term& term : sum.terms) {
        for (const Factor& factor : term.factors)
            check_weight(sum.weight += 1 + factor.first.weight() + factor.second.weight());
    }
    if (!sum.terms.empty()) result.sum_ = std::make_shared<const Sum>(std::move(sum));
    return result;
}

std::span<const Term> Extent::terms() const {
    return sum_ ? std::span(sum_->terms) : std::span<const Term>();
}

int Extent::weight() const { return sum_ ? sum_->weight : 0; }

std::vector<int> Extent::symbols() const {
    std::vector<int> ids;
    for (const Term& term : terms()) {
        for (const Factor& factor : term.factors) {
            if (factor.kind == Kind::symbol) ids.push_back(factor.symbol);
            std::ranges::copy(factor.first.symbols(), std::back_inserter(ids));
            std::ranges::copy(factor.second.symbols(), std::back_inserter(ids));
        }
    }
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
}

std::int64_t Extent::content() const {
    std::int64_t divisor = std::abs(constant_);
    for (const Term& term : terms()) divisor = std::gcd(divisor, term.coefficient);
    return divisor;
}

std::int64_t Extent::evaluate(std::span<const std::int64_t> values) const {
    std::int64_t total = constant_;
    for (const Term& term : terms()) {
        std::int64_t product = term.coefficient;
        for (const Factor& factor : term.factors) {
            product =
                times(product, factor.kind == Kind::symbol
                                   ? values[factor.symbol]
                                   : combine(factor.kind, factor.first.at(values), factor.second.at(values)));
        }
        total = plus(total, product);
    }
    return total;
}

Extent Extent::substituted(const std::function<Extent(int)>& value_of) const {
    const auto replace = [&](const Factor& factor) {
        if (factor.kind == Kind::symbol) return value_of(factor.symbol);
        const Extent first = factor.first.substituted(value_of);
        const Extent second = factor.second.substituted(value_of);
        return factor.kind == Kind::quotient ? floor_quotient(first, second)
                                             : extreme(factor.kind, first, second);
    };
    Extent total = constant_;
    for (const Term& term : terms()) {
        Extent product = term.coefficient;
        for (const Factor& factor : term.factors) product *= replace(factor);
        total += product;
    }
    return total;
}

Extent operator+(const Extent& a, const Extent& b) {
    if (a.is_constant() || b.is_constant()) {
        Extent sum = a.is_constant() ? b : a;
        sum.constant_ = plus(a.constant_, b.constant_);
        return sum;
    }
    std::vector<Term> terms = all_terms(a);
    std::ranges::move(all_terms(b), std::back_inserter(terms));
    return Extent::sum_of(std::move(terms));
}

Extent operator*(const Extent& a, const Extent& b) {
    if (a.is_constant() && b.is_constant()) return times(a.constant_, b.constant_);
    if (a == 1 || b == 0) return b;
    if (b == 1 || a == 0) return a;
    check_weight(a.terms().size() * b.weight() + b.terms().size() * a.weight());
    std::vector<Term> terms;
    const std::vector<Term> others = all_terms(b);
    for (const Term& own : all_terms(a)) {
        for (const Term& other : others) {
            terms.push_back({{}, times(own.coefficient, other.coefficient)});
            std::ranges::merge(own.factors, other.factors, std::back_inserter(terms.back().factors));
        }
    }
    return Extent::sum_of(std::move(terms));
}

std::strong_ordering Extent::compare_terms(const Extent& other) const {
    return std::lexicographical_compare_three_way(terms().begin(), terms().end(), other.terms().begin(),
                                                  other.terms().end());
}

Extent floor_quotient(const Extent& a, const Extent& b) {
    if (b == 0 || (a.is_constant() && b.is_constant()))
        return combine(Kind::quotient, a.constant(), b.constant());
    if (const std::optional<Extent> exact = exact_quotient(a, b)) return *exact;
    if (!b.is_constant()) return lone({Kind::quotient, -1, a, b});
    const std::int64_t divisor = b.constant();
    if (divisor < 0) return floor_quotient(-a, -b);

    // Whole multiples of the divisor move out, so that one value has one form.
    std::vector<Term> outside = all_terms(a);
    for (Term& term : outside) {
        const bool moves = term.factors.empty() || term.coefficient % divisor == 0;
        term.coefficient = moves ? combine(Kind::quotient, term.coefficient, divisor) : 0;
    }
    const Extent whole = Extent::sum_of(std::move(outside));
    const Extent rest = a - whole * divisor;
    return rest.is_constant() ? whole : whole + lone({Kind::quotient, -1, rest, b});
}

Extent least_of(const Extent& a, const Extent& b) { return extreme(Kind::least, a, b); }
Extent greatest_of(const Extent& a, const Extent& b) { return extreme(Kind::greatest, a, b); }

std::optional<Extent> exact_quotient(const Extent& a, const Extent& b) {
    if (b == 0) return std::nullopt;
    if (b == 1) return a;
    if (a.is_constant() && b.is_constant()) {
        if (b != -1 && a.constant() % b.constant() != 0) return std::nullopt;
        return floor_quotient(a, b);
    }
    const Term divisor = leading_term(b);
    Extent quotient;
    for (Extent rest = a; rest != 0;) {
        const Term dividend = leading_term(rest);
        if (dividend.coefficient % divisor.coefficient != 0 ||
            !std::ranges::includes(dividend.factors, divisor.factors))
            return std::nullopt;
        Term term{{}, dividend.coefficient / divisor.coefficient};
        std::ranges::set_difference(dividend.factors, divisor.factors, std::back_inserter(term.factors));
        const Extent step = Extent::sum_of({std::move(term)});
        quotient += step;
        rest -= step * b;
    }
    return quotient;
}

}  // namespace hipfuse
