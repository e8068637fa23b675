#pragma once

#include <cstdint>
#include <initializer_list>

#include "src/reference/interval.hpp"

// The basic operations over intervals. NaN in an operand gives NaN.
namespace hipfuse::reference {

/// The range of a function that is monotonic, or NaN, between the points given.
template <class Function>
Interval range(const Interval& x, Function function, std::initializer_list<Real> turns = {}) {
    if (!x.has_numbers) return x;
    Interval result = Interval::of(function(x.low));
    result.has_nan |= x.has_nan;
    if (x.is_point()) return result;
    result.include(function(x.high));
    for (const Real turn : turns) {
        if (x.contains(turn)) result.include(function(turn));
    }
    return result;
}

/// The range of a function that is monotonic in each operand while the other stands still.
template <class Function>
Interval corners(const Interval& a, const Interval& b, Function function) {
    if (!a.has_numbers || !b.has_numbers) return {.has_nan = true};
    Interval result = Interval::of(function(a.low, b.low));
    if (!a.is_point() || !b.is_point()) {
        result.include(function(a.low, b.high));
        result.include(function(a.high, b.low));
        result.include(function(a.high, b.high));
        // Such a corner says nothing of its neighbours, unless only the sign of a zero was open.
        if (result.has_nan && (a.low != a.high || b.low != b.high)) return Interval::anything();
    }
    result.has_nan |= a.has_nan || b.has_nan;
    return result;
}

/// Correctly rounded to `type`, which is float or double.
Interval add(DataType type, const Interval& a, const Interval& b);
Interval negate(const Interval& a);
Interval multiply(DataType type, const Interval& a, const Interval& b);
Interval divide(DataType type, const Interval& a, const Interval& b);
/// a * b + c, with one rounding or two.
Interval multiply_add(DataType type, const Interval& a, const Interval& b, const Interval& c);

/// To the precision of Real.
Interval exact_product(const Interval& a, const Interval& b);
Interval minimum(const Interval& a, const Interval& b);
Interval maximum(const Interval& a, const Interval& b);

/// An integer modulo 2^64, and back to an integer type.
inline std::uint64_t modular(Real integer) {
    return integer < 0 ? 0 - static_cast<std::uint64_t>(-integer) : static_cast<std::uint64_t>(integer);
}
inline Real wrap(DataType type, std::uint64_t value) { return decode(type, value); }

}  // namespace hipfuse::reference
