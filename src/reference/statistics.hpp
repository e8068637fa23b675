#pragma once

#include <cstdint>

#include "src/reference/interval.hpp"

// What the reductions that are no plain sum, product or extreme may give. Each is made from one term, and
// merges with the summary of the terms that follow its own.
namespace hipfuse::reference {

/// Where the first of the greatest terms can be. NaN is greater than any number.
class FirstGreatest {
public:
    FirstGreatest() = default;
    explicit FirstGreatest(const Interval& term);
    void merge(const FirstGreatest& later);
    Interval result(const Precision& precision) const;

private:
    std::int64_t count_ = 0;
    Real least_ = 0;  // the range of the greatest term's rank
    Real most_ = 0;
    std::int64_t first_ = -1;  // the range of its position
    std::int64_t last_ = -1;
};

/// The mean of the squared deviations from the mean.
class Variance {
public:
    Variance() = default;
    explicit Variance(const Interval& term);
    void merge(const Variance& later);
    Interval result(const Precision& precision) const;

private:
    // Of the terms' midpoints.
    Real count_ = 0;
    Real origin_ = 0;
    Real mean_ = 0;  // less the origin
    Real squares_ = 0;

    Real squared_radii_ = 0;
    bool is_nan_ = false;
    bool is_unbounded_ = false;
};

class LogSumExp {
public:
    LogSumExp() = default;
    explicit LogSumExp(const Interval& term);
    void merge(const LogSumExp& later);
    Interval result(const Precision& precision) const;

private:
    struct Sum {
        Real greatest = -infinity;
        Real scaled = 0;
        void add(const Sum& other);
        Real logarithm() const { return greatest + std::log(scaled); }
    };
    Real count_ = 0;
    Sum low_;
    Sum high_;
    bool has_numbers_ = true;
    bool has_nan_ = false;
};

}  // namespace hipfuse::reference
