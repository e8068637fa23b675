#include "codegen/graph/constants.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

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

}  // namespace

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
