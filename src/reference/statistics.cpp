#include "src/reference/statistics.hpp"

namespace hipfuse::reference {

FirstGreatest::FirstGreatest(const Interval& term) : count_(1), first_(0), last_(0) {
    const auto rank = [](Real number) { return std::min(number, std::numeric_limits<Real>::max()); };
    least_ = term.has_numbers ? rank(term.low) : infinity;
    most_ = term.has_nan ? infinity : rank(term.high);
}

void FirstGreatest::merge(const FirstGreatest& later) {
    if (later.count_ == 0) return;
    if (count_ == 0) {
        *this = later;
        return;
    }
    if (later.least_ > most_) first_ = count_ + later.first_;
    if (later.most_ > least_) last_ = count_ + later.last_;
    least_ = std::max(least_, later.least_);
    most_ = std::max(most_, later.most_);
    count_ += later.count_;
}

Interval FirstGreatest::result(const Precision& /*precision*/) const {
    return Interval::between(static_cast<Real>(first_), static_cast<Real>(last_));
}

Variance::Variance(const Interval& term) : count_(1) {
    is_nan_ = !term.has_numbers || (std::isinf(term.low) && term.is_point());
    is_unbounded_ = term.has_nan || std::isinf(term.greatest_magnitude());
    if (is_unbounded_) return;
    const Real radius = (term.high - term.low) / 2;
    origin_ = term.low + radius;
    squared_radii_ = radius * radius;
}

void Variance::merge(const Variance& later) {
    if (later.count_ == 0) return;
    if (count_ == 0) origin_ = later.origin_;
    const Real gap = (later.origin_ - origin_) + (later.mean_ - mean_);
    const Real share = later.count_ / (count_ + later.count_);
    squares_ += later.squares_ + gap * gap * count_ * share;
    mean_ += gap * share;
    count_ += later.count_;
    squared_radii_ += later.squared_radii_;
    is_nan_ |= later.is_nan_;
    is_unbounded_ |= later.is_unbounded_;
}

Interval Variance::result(const Precision& precision) const {
    if (is_nan_ || count_ == 0) return {.has_nan = true};
    if (is_unbounded_) return {0, infinity, true, true};
    // The standard deviation is a norm, so the triangle inequality bounds what the terms' widths can do.
    const Real deviation = std::sqrt(squares_ / count_);
    const Real slack = std::sqrt(squared_radii_ / count_);
    const Real least = std::max(deviation - slack, 0.0L);
    const Real most = deviation + slack;
    Interval result = precision.within(Interval::between(least * least, most * most), precision.relative,
                                       most == 0 ? 0 : 4 * precision.least_subnormal);
    if (precision.rounding == Rounding::nearest) return result;
    if (4 * count_ * most * most > precision.largest) result.include(infinity);
    result.has_nan = 2 * count_ * std::sqrt(count_) * most > precision.largest;  // even the sum may overflow
    return result;
}

LogSumExp::LogSumExp(const Interval& term)
    : count_(1), has_numbers_(term.has_numbers), has_nan_(term.has_nan) {
    if (!term.has_numbers) return;
    low_ = {term.low, 1};
    high_ = {term.high, 1};
}

void LogSumExp::Sum::add(const Sum& other) {
    const Real both = std::max(greatest, other.greatest);
    const auto rescaled = [&](const Sum& sum) {
        return sum.greatest == both ? sum.scaled : sum.scaled * std::exp(sum.greatest - both);
    };
    *this = {both, rescaled(*this) + rescaled(other)};
}

void LogSumExp::merge(const LogSumExp& later) {
    count_ += later.count_;
    low_.add(later.low_);
    high_.add(later.high_);
    has_numbers_ &= later.has_numbers_;
    has_nan_ |= later.has_nan_;
}

Interval LogSumExp::result(const Precision& precision) const {
    if (!has_numbers_) return {.has_nan = true};
    return precision.within({low_.logarithm(), high_.logarithm(), true, has_nan_}, precision.relative,
                            precision.relative * (1 + std::log(std::max(count_, 1.0L))));
}

}  // namespace hipfuse::reference
