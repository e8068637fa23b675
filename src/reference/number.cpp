#include "src/reference/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/base/failure.hpp"

namespace hipfuse::reference {
namespace {

using T = DataType;

/// A floating type narrower than float. Codes here are magnitudes, without the sign.
struct Narrow {
    int mantissa_bits;
    int bias;
    std::uint64_t sign;
    std::uint64_t largest;   // finite
    std::uint64_t infinity;  // 0 if there is none
    std::uint64_t nan;       // equal to `sign` where it takes the place of -0
    bool saturates;
};

const Narrow& narrow_format(DataType type) {
    static constexpr Narrow half{10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00, false};
    static constexpr Narrow bfloat16{7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0, false};
    static constexpr Narrow e4m3{3, 7, 0x80, 0x7E, 0, 0x7F, true};
    static constexpr Narrow e5m2{2, 15, 0x80, 0x7B, 0x7C, 0x7F, true};
    static constexpr Narrow e4m3_fnuz{3, 8, 0x80, 0x7F, 0, 0x80, true};
    static constexpr Narrow e5m2_fnuz{2, 16, 0x80, 0x7F, 0, 0x80, true};
    switch (type) {
        case T::HALF: return half;
        case T::BFLOAT16: return bfloat16;
        case T::FP8_E4M3: return e4m3;
        case T::FP8_E5M2: return e5m2;
        case T::FP8_E4M3_FNUZ: return e4m3_fnuz;
        case T::FP8_E5M2_FNUZ: return e5m2_fnuz;
        default:
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "data type {} has no host form", static_cast<int>(type));
    }
}

double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

double decode_narrow(const Narrow& format, std::uint64_t bits) {
    const std::uint64_t code = bits & (format.sign - 1);
    const double sign = 1 - 2 * static_cast<int>((bits & format.sign) != 0);
    if (code > format.largest) return code == format.infinity ? sign * HUGE_VAL : std::nan("");
    if (format.nan == format.sign && code == 0 && sign < 0) return std::nan("");
    const int field = std::max(static_cast<int>(code >> format.mantissa_bits), 1);
    const int steps = static_cast<int>(code) - ((field - 1) << format.mantissa_bits);
    return sign * steps * power_of_two(field - format.bias - format.mantissa_bits);
}

std::uint64_t encode_narrow(const Narrow& format, Real value) {
    if (std::isnan(value)) return format.nan;
    const Real magnitude = std::min(std::fabs(value), 0x1p200L);
    // Rounding to double may reach the next binade, where the result is that power of two anyway.
    const int exponent =
        static_cast<int>(std::bit_cast<std::uint64_t>(static_cast<double>(magnitude)) >> 52) - 1023;
    const int field = std::max(exponent + format.bias, 1);
    const auto steps = std::llrint(magnitude * power_of_two(format.bias + format.mantissa_bits - field));
    auto code = static_cast<std::uint64_t>(((field - 1) << format.mantissa_bits) + steps);
    if (code > format.largest) code = format.saturates ? format.largest : format.infinity;
    if (code == 0 && format.nan == format.sign) return 0;
    return code | (std::signbit(value) ? format.sign : 0);
}

template <class Integer>
std::uint64_t encode_integer(Real value) {
    using Limits = std::numeric_limits<Integer>;
    if (std::isnan(value)) return 0;
    const auto truncated = static_cast<Integer>(std::clamp<Real>(value, Limits::min(), Limits::max()));
    return static_cast<std::make_unsigned_t<Integer>>(truncated);
}

}  // namespace

Real decode(DataType type, std::uint64_t bits) {
    switch (type) {
        case T::FLOAT: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
        case T::DOUBLE: return std::bit_cast<double>(bits);
        case T::UINT8: return static_cast<std::uint8_t>(bits);
        case T::INT8: return static_cast<std::int8_t>(bits);
        case T::INT32: return static_cast<std::int32_t>(bits);
        case T::INT64: return static_cast<std::int64_t>(bits);
        case T::INT16: return static_cast<std::int16_t>(bits);
        case T::UINT16: return static_cast<std::uint16_t>(bits);
        case T::UINT32: return static_cast<std::uint32_t>(bits);
        case T::UINT64: return bits;
        case T::BOOLEAN: return static_cast<std::uint8_t>(bits) != 0 ? 1 : 0;
        default: return decode_narrow(narrow_format(type), bits);
    }
}

std::uint64_t encode(DataType type, Real value) {
    switch (type) {
        case T::FLOAT: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
        case T::DOUBLE: return std::bit_cast<std::uint64_t>(static_cast<double>(value));
        case T::UINT8: return encode_integer<std::uint8_t>(value);
        case T::INT8: return encode_integer<std::int8_t>(value);
        case T::INT32: return encode_integer<std::int32_t>(value);
        case T::INT64: return encode_integer<std::int64_t>(value);
        case T::INT16: return encode_integer<std::int16_t>(value);
        case T::UINT16: return encode_integer<std::uint16_t>(value);
        case T::UINT32: return encode_integer<std::uint32_t>(value);
        case T::UINT64: return encode_integer<std::uint64_t>(value);
        case T::BOOLEAN: return value != 0 ? 1 : 0;
        default: return encode_narrow(narrow_format(type), value);
    }
}

Real convert(DataType type, Real value) { return decode(type, encode(type, value)); }

}  // namespace hipfuse::reference
