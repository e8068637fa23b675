#include "src/reference/reducer.hpp"

#include <bit>

#include "src/reference/arithmetic.hpp"

namespace hipfuse::reference {
namespace {

using R = ReductionMode;

/// The exponent of the lowest set bit of a number that is not zero.
int lowest_bit(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return std::max(static_cast<int>(bits >> 52 & 0x7FF), 1) - 1075 + std::countr_zero(bits | 1ULL << 52);
}

/// An end becomes NaN where infinities meet, which `floating_sum` sorts out.
void accumulate(Interval& total, const Interval& term) {
    total.low += term.low;
    total.high += term.high;
    total.has_numbers &= term.has_numbers;
    total.has_nan |= term.has_nan;
}

}  // namespace

Reducer::Reducer(ReductionMode mode, DataType compute_type)
    : mode_(mode),
      type_(compute_type),
      kind_(Kind::sum),
      is_floating_(is_floating(compute_type)),
      total_(Interval::of(0)) {
    if (mode == R::MUL || mode == R::MUL_NO_ZEROS) {
        kind_ = Kind::product;
        total_ = Interval::of(1);
        wrapped_ = 1;
        upward_ = downward_ = 1;
    } else if (mode == R::MIN) {
        kind_ = Kind::least;
        total_ = Interval::of(whole_range(type_).high);
    } else if (mode == R::MAX || mode == R::AMAX) {
        kind_ = Kind::greatest;
        if (mode == R::MAX) total_ = Interval::of(whole_range(type_).low);
    } else if (mode == R::ARGMAX || mode == R::ARGMIN || mode == R::VAR || mode == R::LOGSUMEXP) {
        kind_ = Kind::statistic;
        if (mode == R::VAR) statistic_ = Variance();
        if (mode == R::LOGSUMEXP) statistic_ = LogSumExp();
    }
}

Interval Reducer::term_of(const Interval& element) const {
    if (mode_ == R::MUL_NO_ZEROS && element.has_zero()) {
        Interval term{.has_nan = element.has_nan};
        if (element.greatest_magnitude() != 0) term = element;
        term.include(1);
        return term;
    }
    if (mode_ == R::NORM2) return exact_product(magnitude(element), magnitude(element));
    if (mode_ != R::AMAX && mode_ != R::NORM1) return element;
    if (!is_floating_ && element.low < 0 &&
        element.low == whole_range(type_).low) {  // whose magnitude wraps to itself
        return element.is_point() ? element : whole_range(type_);
    }
    return magnitude(element);
}

void Reducer::add_to_sum(const Interval& term) {
    accumulate(total_, term);
    if (!term.has_numbers) return;
    const auto high = static_cast<double>(term.high);
    upward_ += std::max(high, 0.0);
    downward_ -= std::min(static_cast<double>(term.low), 0.0);
    if (high != 0) lowest_bit_ = std::min(lowest_bit_, lowest_bit(high));
    if (!is_floating_) wrapped_ += modular(term.low);
}

void Reducer::add_to_product(const Interval& term) {
    if (!is_floating_) {
        wrapped_ *= modular(term.low);
        return;
    }
    total_ = exact_product(total_, term);
    if (!term.has_numbers) return;
    const Interval size = magnitude(term);
    upward_ *= std::max(static_cast<double>(size.high), 1.0);
    downward_ *= std::min(static_cast<double>(size.low), 1.0);
}

void Reducer::add_to_statistic(const Interval& term) {
    std::visit([&]<class Statistic>(Statistic& own) { own.merge(Statistic(term)); }, statistic_);
}

void Reducer::add(std::span<const Interval> terms) {
    count_ += static_cast<std::int64_t>(terms.size());
    for (const Interval& element : terms) {
        terms_are_exact_ &= element.low == element.high && !element.has_nan;
        switch (kind_) {
            case Kind::sum:
                add_to_sum(mode_ == R::ADD || mode_ == R::AVG ? element : term_of(element));
                break;
            case Kind::product: add_to_product(term_of(element)); break;
            case Kind::least: total_ = minimum(total_, element); break;
            case Kind::greatest: total_ = maximum(total_, term_of(element)); break;
            case Kind::statistic: add_to_statistic(mode_ == R::ARGMIN ? negate(element) : element); break;
        }
    }
}

void Reducer::merge(const Reducer& other) {
    count_ += other.count_;
    terms_are_exact_ &= other.terms_are_exact_;
    lowest_bit_ = std::min(lowest_bit_, other.lowest_bit_);
    switch (kind_) {
        case Kind::sum:
            accumulate(total_, other.total_);
            wrapped_ += other.wrapped_;
            upward_ += other.upward_;
            downward_ += other.downward_;
            break;
        case Kind::product:
            total_ = exact_product(total_, other.total_);
            wrapped_ *= other.wrapped_;
            upward_ *= other.upward_;
            downward_ *= other.downward_;
            break;
        case Kind::least: total_ = minimum(total_, other.total_); break;
        case Kind::greatest: total_ = maximum(total_, other.total_); break;
        case Kind::statistic:
            std::visit(
                [&]<class Statistic>(Statistic& own) { own.merge(std::get<Statistic>(other.statistic_)); },
                statistic_);
            break;
    }
}

Interval Reducer::integer_result() const {
    if (terms_are_exact_) return Interval::of(wrap(type_, wrapped_));
    const bool cannot_wrap = kind_ == Kind::sum && std::max(upward_, downward_) < 0x1p31;
    return cannot_wrap ? total_ : whole_range(type_);
}

Interval Reducer::floating_sum(const Precision& precision) const {
    if (!total_.has_numbers || (std::isnan(total_.low) && std::isnan(total_.high))) return {.has_nan = true};
    Interval sum = total_;
    if (std::isnan(sum.low)) sum.low = infinity;  // some term is certainly +inf
    if (std::isnan(sum.high)) sum.high = -infinity;

    const auto count = static_cast<Real>(count_);
    const bool may_rise = upward_ * (1 + precision.relative) > precision.largest;
    const bool may_fall = downward_ * (1 + precision.relative) > precision.largest;
    const Real error = precision.relative * (static_cast<Real>(upward_) + downward_);
    const Real exact_limit = std::ldexp(1.0L, precision.digits + lowest_bit_);
    const bool is_representable = terms_are_exact_ && std::max(upward_, downward_) < exact_limit;

    Interval result;
    if (mode_ == R::AVG) {
        if (count_ == 0) return {.has_nan = true};
        result = precision.within({sum.low / count, sum.high / count, true, sum.has_nan}, 0,
                                  error / count + precision.least_subnormal);
    } else if (mode_ == R::NORM2) {
        return precision.within({std::sqrt(sum.low), std::sqrt(sum.high), true, sum.has_nan},
                                precision.relative, sum.high == 0 ? 0 : precision.least_subnormal);
    } else {
        result = is_representable ? convert(precision.type, sum) : precision.within(sum, 0, error);
    }
    if (precision.rounding == Rounding::nearest) return result;
    if (may_rise && sum.high != -infinity) result.include(infinity);
    if (may_fall && sum.low != infinity) result.include(-infinity);
    result.has_nan |= may_rise && may_fall;
    return result;
}

Interval Reducer::floating_product(const Precision& precision) const {
    if (precision.rounding == Rounding::nearest || count_ == 0) return convert(precision.type, total_);
    const auto count = static_cast<Real>(count_);
    const Real error =
        std::expm1(count * precision.epsilon / 2) + count * std::numeric_limits<Real>::epsilon();
    const bool may_overflow = upward_ * (1 + error) > precision.largest;
    const bool may_underflow = downward_ < precision.least_normal * (1 + error);
    if (may_overflow && may_underflow) return Interval::anything();
    // What an underflow loses, the later factors magnify.
    const Real lost = may_underflow ? count * precision.least_subnormal * upward_ * (1 + error) : 0;
    Interval result = precision.within(total_, error, lost);
    if (may_overflow && total_.has_numbers) {
        result.include(std::copysign(infinity, total_.low));
        result.include(std::copysign(infinity, total_.high));
    }
    return result;
}

Interval Reducer::result(Rounding rounding) const {
    Interval result = total_;
    if (kind_ == Kind::sum || kind_ == Kind::product) {
        const Precision precision(type_, rounding);
        result = !is_floating_        ? integer_result()
                 : kind_ == Kind::sum ? floating_sum(precision)
                                      : floating_product(precision);
    }
    if (kind_ == Kind::statistic)
        result =
            std::visit([&](const auto& own) { return own.result(Precision(type_, rounding)); }, statistic_);
    if (mode_ != R::ARGMAX && mode_ != R::ARGMIN) result = convert(type_, either_zero(result));
    result.is_inherited = !terms_are_exact_;
    return result;
}

}  // namespace hipfuse::reference
