#include "codegen/base/types.hpp"

#include <algorithm>
#include <array>

namespace hipfuse {
namespace {

using T = DataType;
using K = TypeKind;
using R = Register;

constexpr std::array type_table{
    TypeInfo{T::FLOAT, "float", "float32", K::floating, 4, R::f32, "Float", "types.hpp", 24, 0x1.fffffep127},
    TypeInfo{T::HALF, "half", "float16", K::floating, 2, R::f32, "Half", "half.hpp", 11, 65504},
    TypeInfo{T::BFLOAT16, "bfloat16", "bfloat16", K::floating, 2, R::f32, "BFloat16", "bfloat16.hpp", 8,
             0x1.fep127},
    TypeInfo{T::DOUBLE, "double", "float64", K::floating, 8, R::f64, "Double", "types.hpp", 53,
             0x1.fffffffffffffp1023},
    TypeInfo{T::UINT8, "uint8", "uint8", K::unsigned_integer, 1, R::i32, "UInt8", "integers.hpp"},
    TypeInfo{T::INT32, "int32", "int32", K::signed_integer, 4, R::i32, "Int32", "integers.hpp"},
    TypeInfo{T::INT8, "int8", "int8", K::signed_integer, 1, R::i32, "Int8", "integers.hpp"},
    TypeInfo{T::FP8_E4M3, "fp8_e4m3", "float8_e4m3fn", K::floating, 1, R::f32, "E4M3", "fp8.hpp", 4, 448},
    TypeInfo{T::FP8_E5M2, "fp8_e5m2", "float8_e5m2", K::floating, 1, R::f32, "E5M2", "fp8.hpp", 3, 57344},
    TypeInfo{T::FP8_E8M0, "fp8_e8m0", "float8_e8m0fnu", K::floating, 0, R::f32, "", ""},
    TypeInfo{T::FP4_E2M1, "fp4_e2m1", "float4_e2m1fn", K::floating, 0, R::f32, "", ""},
    TypeInfo{T::INT4, "int4", "int4", K::signed_integer, 0, R::i32, "", ""},
    TypeInfo{T::FP6_E2M3, "fp6_e2m3", "float6_e2m3fn", K::floating, 0, R::f32, "", ""},
    TypeInfo{T::FP6_E3M2, "fp6_e3m2", "float6_e3m2fn", K::floating, 0, R::f32, "", ""},
    TypeInfo{T::INT64, "int64", "int64", K::signed_integer, 8, R::i64, "Int64", "integers.hpp"},
    TypeInfo{T::BOOLEAN, "boolean", "bool", K::boolean, 1, R::i32, "Boolean", "integers.hpp"},
    TypeInfo{T::FP8_E4M3_FNUZ, "fp8_e4m3_fnuz", "float8_e4m3fnuz", K::floating, 1, R::f32, "E4M3Fnuz",
             "fp8.hpp", 4, 240},
    TypeInfo{T::FP8_E5M2_FNUZ, "fp8_e5m2_fnuz", "float8_e5m2fnuz", K::floating, 1, R::f32, "E5M2Fnuz",
             "fp8.hpp", 3, 57344},
    TypeInfo{T::INT16, "int16", "int16", K::signed_integer, 2, R::i32, "Int16", "integers.hpp"},
    TypeInfo{T::UINT16, "uint16", "uint16", K::unsigned_integer, 2, R::i32, "UInt16", "integers.hpp"},
    TypeInfo{T::UINT32, "uint32", "uint32", K::unsigned_integer, 4, R::u32, "UInt32", "integers.hpp"},
    TypeInfo{T::UINT64, "uint64", "uint64", K::unsigned_integer, 8, R::u64, "UInt64", "integers.hpp"},
};

}  // namespace

std::span<const TypeInfo> data_types() { return type_table; }

const TypeInfo* find_type(DataType type) {
    const auto* row = std::ranges::find(type_table, type, &TypeInfo::type);
    return row == type_table.end() ? nullptr : row;
}

DataType widest_type(Register held_in) {
    constexpr std::array types{T::FLOAT, T::DOUBLE, T::INT32, T::INT64, T::UINT32, T::UINT64};
    return types.at(static_cast<std::size_t>(held_in));
}

IntegerRange range_of(DataType type) {
    const TypeInfo& info = *find_type(type);
    if (info.kind == K::boolean) return {0, 1};
    const std::uint64_t all = UINT64_MAX >> (64 - 8 * info.bytes);
    if (info.kind == K::unsigned_integer) return {0, all};
    return {static_cast<std::int64_t>(~(all / 2)), all / 2};
}

std::optional<DataType> common_integer_type(DataType a, DataType b) {
    for (const T type : {a, b, T::INT32, T::INT64}) {
        if (range_of(type).contains(range_of(a)) && range_of(type).contains(range_of(b))) return type;
    }
    return std::nullopt;
}

}  // namespace hipfuse
