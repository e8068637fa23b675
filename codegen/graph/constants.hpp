#pragma once

#include <cstring>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

template <class Value>
Constant constant_from(DataType type, Value value) {
    Constant constant{.type = type};
    std::memcpy(&constant.bits, &value, sizeof value);
    return constant;
}

template <class Value>
Value constant_as(const Constant& constant) {
    Value value{};
    std::memcpy(static_cast<void*>(&value), &constant.bits, sizeof value);
    return value;
}

/// Exact, since a long double has at least 64 digits.
long double value_of(const Constant& constant);

/// The constant in another type, by the rules of a node's conversion.
Constant converted(const Constant& constant, DataType type);

/// hipDNN stores int8, uint8 and fp8 scalars as a bare byte. This is what the byte means in a tensor of a
/// type.
DataType type_of_bare_byte(DataType tensor_type);

/// The same value in a form that files can hold for a tensor of this type: a bare byte that would be taken
/// for another type becomes an int32 or a float.
Constant storable_constant(const Constant& constant, DataType tensor_type);

}  // namespace hipfuse
