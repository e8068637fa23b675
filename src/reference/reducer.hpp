#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <variant>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/interval.hpp"
#include "src/reference/statistics.hpp"

namespace hipfuse::reference {

/// One element of a reduction, bounded over every order in which a device may combine its terms.
class Reducer {
public:
    Reducer(ReductionMode mode, DataType compute_type);

    /// The terms have the compute type.
    void add(std::span<const Interval> terms);
    void merge(const Reducer& other);
    /// In the compute type, unless it is an index.
    Interval result(Rounding rounding) const;

private:
    enum class Kind : std::uint8_t { sum, product, least, greatest, statistic };

    Interval term_of(const Interval& element) const;
    void add_to_sum(const Interval& term);
    void add_to_product(const Interval& term);
    void add_to_statistic(const Interval& term);
    Interval integer_result() const;
    Interval floating_sum(const Precision& precision) const;
    Interval floating_product(const Precision& precision) const;

    ReductionMode mode_;
    DataType type_;
    Kind kind_;
    bool is_floating_;
    bool terms_are_exact_ = true;
    std::int64_t count_ = 0;
    Interval total_;
    std::variant<FirstGreatest, Variance, LogSumExp> statistic_;
    std::uint64_t wrapped_ = 0;  // the total of integers, modulo 2^64
    // How far a partial result can stray. Of a sum: the positive terms' total, and the negative ones'. Of a
    // product: that of the magnitudes above 1, and of those below.
    double upward_ = 0;
    double downward_ = 0;
    int lowest_bit_ =
        std::numeric_limits<double>::max_exponent;  // each term is a multiple of 2 to this power
};

}  // namespace hipfuse::reference
