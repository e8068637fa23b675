#pragma once

#include <cstdint>
#include <hipfuse/enums.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace hipfuse {

/// What holds a value inside a kernel. Narrow types are widened, having been rounded to their own range.
enum class Register : std::uint8_t { f32, f64, i32, i64, u32, u64 };

enum class TypeKind : std::uint8_t { boolean, unsigned_integer, signed_integer, floating };

struct TypeInfo {
    DataType type;
    std::string_view name;        // as in graph files
    std::string_view array_name;  // as in NumPy, PyTorch and JAX
    TypeKind kind;
    int bytes;  // 0 for the types that are refused
    Register held_in;
    std::string_view codec;   // its struct in the prelude
    std::string_view header;  // the prelude file with that struct
    int digits = 0;           // of a floating type's significand
    double largest = 0;       // its greatest finite value
};

/// Every DataType but NOT_SET.
std::span<const TypeInfo> data_types();

/// Null for NOT_SET and for numbers that name no type.
const TypeInfo* find_type(DataType type);

inline int size_of(DataType type) { return find_type(type)->bytes; }
inline Register register_of(DataType type) { return find_type(type)->held_in; }
inline int size_of(Register held_in) {
    return held_in == Register::f32 || held_in == Register::i32 || held_in == Register::u32 ? 4 : 8;
}
inline bool is_floating(DataType type) { return find_type(type)->kind == TypeKind::floating; }
/// Boolean is not one.
inline bool is_integer(DataType type) { return !is_floating(type) && type != DataType::BOOLEAN; }

/// The type that has every value of a register. What is held there is computed in it.
DataType widest_type(Register held_in);

/// The limits of an integer type or boolean.
struct IntegerRange {
    std::int64_t lowest = 0;
    std::uint64_t highest = 0;

    bool contains(std::int64_t value) const {
        return value >= lowest && (value < 0 || static_cast<std::uint64_t>(value) <= highest);
    }
    bool contains(const IntegerRange& other) const {
        return other.lowest >= lowest && other.highest <= highest;
    }
};
IntegerRange range_of(DataType type);

/// Of two types that are not floating, the one that has all values of both. Failing that it is int32 or
/// int64, and for uint64 with a signed type there is none.
std::optional<DataType> common_integer_type(DataType a, DataType b);

}  // namespace hipfuse
