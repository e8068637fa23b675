#include "codegen/graph/constants.hpp"

#include <algorithm>
#include <cmath>
#include <hipfuse/half.hpp>
#include <limits>

#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

bool is_fp8(DataType type) {
    return type == DataType::FP8_E4M3 || type == DataType::FP8_E5M2 || type == DataType::FP8_E4M3_FNUZ ||
           type == DataType::FP8_E5M2_FNUZ;
}

float fp8_value(DataType type, int code) {
    const bool is_fnuz = type == DataType::FP8_E4M3_FNUZ || type == DataType::FP8_E5M2_FNUZ;
    const int fraction_bits = type == DataType::FP8_E4M3 || type == DataType::FP8_E4M3_FNUZ ? 3 : 2;
    const int bias = (1 << (6 - fraction_bits)) - (is_fnuz ? 0 : 1);
    const int magnitude = code & 0x7f;
    const float sign = code == magnitude ? 1.0F : -1.0F;
    if (is_fnuz ? code == 0x80 : magnitude > (fraction_bits == 3 ? 0x7e : 0x7c)) {
        return std::numeric_limits<float>::quiet_NaN();
    }
    if (type == DataType::FP8_E5M2 && magnitude == 0x7c) return sign * std::numeric_limits<float>::infinity();
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    const int significand = magnitude - ((exponent - 1) << fraction_bits);
    return sign * std::ldexp(static_cast<float>(significand), exponent - bias - fraction_bits);
}

/// The nearest finite value, and of two the even one.
std::uint8_t fp8_code(DataType type, long double value) {
    const bool is_fnuz = std::isnan(fp8_value(type, 0x80));
    if (std::isnan(value)) return is_fnuz ? 0x80 : 0x7f;
    int code = 0;
    for (; code < 0x7f && std::isfinite(fp8_value(type, code + 1)); ++code) {
        const long double middle = (fp8_value(type, code) + fp8_value(type, code + 1)) / 2;
        if (std::abs(value) < middle || (std::abs(value) == middle && code % 2 == 0)) break;
    }
    return code | (std::signbit(value) && (code != 0 || !is_fnuz) ? 0x80 : 0);
}

}  // namespace

long double value_of(const Constant& constant) {
    const auto [type, bits] = constant;
    if (is_fp8(type)) return fp8_value(type, constant_as<std::uint8_t>(constant));
    if (type == DataType::HALF) return constant_as<half>(constant);
    if (type == DataType::BFLOAT16) return constant_as<bfloat16>(constant);
    if (type == DataType::FLOAT) return constant_as<float>(constant);
    if (type == DataType::DOUBLE) return constant_as<double>(constant);
    if (type == DataType::BOOLEAN) return bits != 0 ? 1 : 0;
    if (range_of(type).lowest == 0) return bits;
    const int spare = 64 - 8 * size_of(type);
    return static_cast<std::int64_t>(bits << spare) >> spare;
}

Constant converted(const Constant& constant, DataType type) {
    if (constant.type == type) return constant;
    const long double value = value_of(constant);
    if (is_fp8(type)) return constant_from(type, fp8_code(type, value));
    if (type == DataType::HALF) return constant_from(type, half(static_cast<double>(value)));
    if (type == DataType::BFLOAT16) return constant_from(type, bfloat16(static_cast<double>(value)));
    if (type == DataType::FLOAT) return constant_from(type, static_cast<float>(value));
    if (type == DataType::DOUBLE) return constant_from(type, static_cast<double>(value));
    if (type == DataType::BOOLEAN) return constant_from(type, value != 0);
    const long double held =
        std::isnan(value) ? 0 : std::clamp<long double>(value, range_of(type).lowest, range_of(type).highest);
    const std::uint64_t bits = held < 0 ? static_cast<std::int64_t>(held) : static_cast<std::uint64_t>(held);
    return {type, bits & (UINT64_MAX >> (64 - 8 * size_of(type)))};
}

DataType type_of_bare_byte(DataType tensor_type) {
    return is_fp8(tensor_type) || tensor_type == DataType::INT8 ? tensor_type : DataType::UINT8;
}

Constant storable_constant(const Constant& constant, DataType tensor_type) {
    const auto byte = constant_as<std::uint8_t>(constant);
    if (constant.type == DataType::BOOLEAN) return constant_from(DataType::BOOLEAN, byte != 0);
    if (constant.type == type_of_bare_byte(tensor_type)) return constant;
    if (is_fp8(constant.type)) return constant_from(DataType::FLOAT, fp8_value(constant.type, byte));
    if (constant.type == DataType::UINT8) return constant_from<std::int32_t>(DataType::INT32, byte);
    if (constant.type == DataType::INT8) {
        return constant_from<std::int32_t>(DataType::INT32, constant_as<std::int8_t>(constant));
    }
    return constant;
}

}  // namespace hipfuse
