#include "src/reference/arithmetic.hpp"

#include <functional>

namespace hipfuse::reference {
namespace {

/// The host's own IEEE arithmetic: rounding a wider result would round twice.
template <class Operation>
auto in_type(DataType type, Operation operation) {
    return [=](auto... operands) -> Real {
        if (type == DataType::DOUBLE) return operation(static_cast<double>(operands)...);
        return operation(static_cast<float>(operands)...);
    };
}

bool is_zero_times_infinity(const Interval& a, const Interval& b) {
    return (a.has_zero() && std::isinf(b.greatest_magnitude())) ||
           (b.has_zero() && std::isinf(a.greatest_magnitude()));
}

}  // namespace

Interval add(DataType type, const Interval& a, const Interval& b) {
    return corners(a, b, in_type(type, std::plus()));
}

Interval negate(const Interval& a) { return {-a.high, -a.low, a.has_numbers, a.has_nan}; }

Interval multiply(DataType type, const Interval& a, const Interval& b) {
    Interval result = corners(a, b, in_type(type, std::multiplies()));
    result.has_nan |= is_zero_times_infinity(a, b);
    return result;
}

Interval divide(DataType type, const Interval& a, const Interval& b) {
    Interval result = corners(a, b, in_type(type, std::divides()));
    if (result.has_numbers && std::signbit(b.low) != std::signbit(b.high)) {
        result.include(Interval::between(-infinity, infinity));
    }
    result.has_nan |= a.has_zero() && b.has_zero();
    return result;
}

Interval multiply_add(DataType type, const Interval& a, const Interval& b, const Interval& c) {
    Interval result = add(type, multiply(type, a, b), c);
    if (!c.has_numbers) return result;
    const auto fused = in_type(type, [](auto x, auto y, auto z) { return std::fma(x, y, z); });
    for (const Real addend : {c.low, c.high}) {
        result.include(corners(a, b, [&](Real x, Real y) { return fused(x, y, addend); }));
    }
    return result;
}

Interval exact_product(const Interval& a, const Interval& b) {
    Interval result = corners(a, b, std::multiplies());
    result.has_nan |= is_zero_times_infinity(a, b);
    return result;
}

Interval minimum(const Interval& a, const Interval& b) {
    return {std::min(a.low, b.low), std::min(a.high, b.high), a.has_numbers && b.has_numbers,
            a.has_nan || b.has_nan};
}

Interval maximum(const Interval& a, const Interval& b) {
    return {std::max(a.low, b.low), std::max(a.high, b.high), a.has_numbers && b.has_numbers,
            a.has_nan || b.has_nan};
}

}  // namespace hipfuse::reference
