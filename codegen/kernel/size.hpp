#pragma once

#include <cstdint>

#include "codegen/base/extent.hpp"

namespace hipfuse {

/// An extent, stride or offset. Of one that is given at run time a schedule may rely only on `bound` and
/// `multiple`, so that one kernel serves many values.
struct Size {
    Extent exact;
    std::int64_t value = 0;     // at the shapes at hand
    std::int64_t bound = 0;     // at least the magnitude
    std::int64_t multiple = 0;  // divides the value
    bool is_runtime = false;

    Size() = default;
    Size(std::int64_t known)
        : exact(known), value(known), bound(known < 0 ? -known : known), multiple(bound) {}  // NOLINT
    /// A constant, if the formula is one.
    static Size runtime(Extent exact, std::int64_t value, std::int64_t bound, std::int64_t multiple = 1);

    bool is(std::int64_t known) const { return !is_runtime && value == known; }
    /// Equal, and not by a chance that the other shapes of a class would lack.
    bool is_like(const Size& other) const { return exact == other.exact; }
    bool divisible_by(std::int64_t divisor) const { return multiple % divisor == 0; }
};

Size operator*(const Size& a, const Size& b);
Size operator+(const Size& a, const Size& b);

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

}  // namespace hipfuse
