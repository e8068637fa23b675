#include "codegen/emit/index.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hipfuse::emit {
namespace {

std::int64_t wrapped(Bound value) { return static_cast<std::int64_t>(value); }

/// index = high x factor + low, with 0 <= low < factor.
struct Digits {
    std::int64_t factor = 1;
    Index high;
    Index low;
};

/// The largest factor of a divisor at which an index parts into digits. Only the high one needs dividing, and
/// it is often the same for a whole group.
Digits part_at_factor(const Index& index, std::int64_t divisor) {
    Digits best;
    for (const Index::Term& candidate : index.terms) {
        const std::int64_t factor = std::gcd(candidate.coefficient, divisor);
        if (factor <= best.factor || index.constant < 0) continue;
        Digits digits{factor, index.constant / factor, index.constant % factor};
        for (Index::Term term : index.terms) {
            const bool is_high = term.coefficient % factor == 0;
            if (is_high) term.coefficient /= factor;
            (is_high ? digits.high : digits.low).terms.push_back(std::move(term));
        }
        if (digits.low.least() >= 0 && digits.low.most() < factor && digits.high.least() >= 0) best = digits;
    }
    return best;
}

}  // namespace

Bound Index::least() const {
    Bound sum = constant;
    for (const Term& term : terms) sum += term.coefficient * (term.coefficient > 0 ? term.least : term.most);
    return sum;
}

Bound Index::most() const { return -(*this * -1).least(); }

Index operator+(Index a, const Index& b) {
    a.constant = wrapped(Bound{a.constant} + b.constant);
    for (const Index::Term& term : b.terms) {
        const auto same = std::ranges::find(a.terms, term.name, &Index::Term::name);
        if (same == a.terms.end()) {
            a.terms.push_back(term);
        } else {
            same->coefficient = wrapped(Bound{same->coefficient} + term.coefficient);
            if (same->coefficient == 0) a.terms.erase(same);
        }
    }
    return a;
}

Index operator*(Index a, std::int64_t factor) {
    if (factor == 0) return 0;
    a.constant = wrapped(Bound{a.constant} * factor);
    for (Index::Term& term : a.terms) term.coefficient = wrapped(Bound{term.coefficient} * factor);
    return a;
}

Index IndexMath::variable(std::string name, Bound least, Bound most) {
    if (least == most) return wrapped(least);
    Index index;
    index.terms.push_back({std::move(name), 1, std::max(least, -unbounded), std::min(most, unbounded)});
    return index;
}

Index IndexMath::of(const Number& number) {
    return number.slot < 0 ? number.constant : variable(fmt::format("n{}", number.slot));
}

std::string IndexMath::literal(std::int64_t value) const {
    if (bits_ == 32) return fmt::format("{}U", static_cast<std::uint32_t>(value));
    return fmt::format("{}ULL", static_cast<std::uint64_t>(value));
}

std::string IndexMath::variable_part(const Index& index) {
    if (index.terms.size() == 1 && index.terms[0].coefficient == 1) return index.terms[0].name;
    std::string sum;
    for (const Index::Term& term : index.terms) {
        sum += term.coefficient < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
        sum += term.name;
        if (std::abs(term.coefficient) != 1) sum += " * " + literal(std::abs(term.coefficient));
    }
    return writer_.let("{}", sum);
}

std::string IndexMath::text(const Index& index) {
    if (index.is_constant()) return literal(index.constant);
    if (index.constant == 0) return variable_part(index);
    return writer_.let("{} {} {}", variable_part(index), index.constant < 0 ? '-' : '+',
                       literal(std::abs(index.constant)));
}

std::string IndexMath::signed_text(const Index& index) { return fmt::format("sx({})", text(index)); }

std::string IndexMath::pointer(std::string_view base, const Index& offset) {
    std::string address(base);
    if (!offset.is_constant()) address = writer_.let("{} + sx({})", base, variable_part(offset));
    return offset.constant == 0 ? address : fmt::format("{} + {}", address, offset.constant);
}

Index IndexMath::as_one_term(const Index& index) {
    return index.is_constant() ? index : variable(text(index), index.least(), index.most());
}

Index IndexMath::times(const Index& index, const Number& factor) {
    if (factor.slot < 0) {
        // Scaled apart, a negative part and the constant that makes up for it could each overflow.
        const bool stays_apart = std::abs(factor.constant) <= 1 || (index - index.constant).least() >= 0;
        return (stays_apart ? index : as_one_term(index)) * factor.constant;
    }
    Index steps = variable(fmt::format("n{}", factor.slot), -unbounded) * index.constant;
    if (index.is_constant()) return steps;
    return variable(writer_.let("{} * n{}", variable_part(index), factor.slot), -unbounded) + steps;
}

IndexMath::Division IndexMath::divide(const Index& index, const Number& divisor) {
    if (index.is_constant() && index.constant == 0) return {};
    if (divisor.slot >= 0) {
        const std::string dividend = text(index);
        const std::string quotient =
            writer_.let("hf::quotient({}, n{}, n{})", dividend, divisor.slot + 1, divisor.slot + 2);
        return {variable(quotient), variable(writer_.let("{} - {} * n{}", dividend, quotient, divisor.slot))};
    }

    const std::int64_t by = divisor.constant;
    if (by == 1) return {index, 0};
    if (index.is_constant() && index.constant >= 0) return {index.constant / by, index.constant % by};
    if (index.least() >= 0 && index.most() < by) return {0, index};
    if (const Digits digits = part_at_factor(index, by); digits.factor > 1) {
        const Division high = divide(digits.high, {by / digits.factor});
        return {high.quotient, high.remainder * digits.factor + digits.low};
    }
    const std::string dividend = text(index);
    const Bound most = index.least() >= 0 ? index.most() / by : unbounded;
    return {variable(writer_.let("{} / {}", dividend, literal(by)), 0, most),
            variable(writer_.let("{} % {}", dividend, literal(by)), 0, by - 1)};
}

Index IndexMath::choose(const Condition& condition, const Index& first, const Index& second) {
    const Index difference = first - second;
    if (condition == always || (difference.is_constant() && difference.constant == 0)) return first;
    if (condition == never) return second;
    const std::string first_text = text(first);
    return variable(writer_.let("{} ? {} : {}", condition, first_text, text(second)),
                    std::min(first.least(), second.least()), std::max(first.most(), second.most()));
}

Index IndexMath::smaller(const Index& a, const Index& b) { return choose(is_below(a, b + 1), a, b); }

Condition IndexMath::is_below(const Index& index, const Index& limit) {
    if (index.most() < 0 || (index - limit).least() >= 0) return Condition(never);
    const bool may_be_negative = index.least() < 0;
    const bool may_exceed = (index - limit).most() >= 0;
    if (!may_be_negative && !may_exceed) return Condition(always);

    // A check on one side takes the constant across, so that the elements of a vector share the rest. That
    // rest must not be negative: ptxas 13.0 takes a signed test of a value to follow from an unsigned one.
    if (may_be_negative != may_exceed && !index.is_constant() && limit.is_constant() &&
        index.least() >= index.constant) {
        const std::string part = variable_part(index);
        if (may_exceed) return writer_.let("sx({}) < {}", part, limit.constant - index.constant);
        return writer_.let("sx({}) >= {}", part, -index.constant);
    }
    const std::string left = text(index);
    return writer_.let("{} < {}", left, text(limit));
}

}  // namespace hipfuse::emit
