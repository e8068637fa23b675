#include "src/hipdnn/backend/tensor.hpp"

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/hipdnn/backend/elements.hpp"

namespace hipfuse::hipdnn {
namespace {

std::size_t value_bytes(const TensorSpec& tensor) {
    if (tensor.type == DataType::NOT_SET) refuse(HIPDNN_STATUS_BAD_PARAM, "the data type must be set first");
    if (size_of(tensor.type) == 0) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "a value cannot have the type {}", find_type(tensor.type)->name);
    }
    return size_of(tensor.type);
}

Constant given_value(const TensorSpec& tensor, const Given& given) {
    const std::vector<char> bytes = given.list<char>();
    if (bytes.size() != value_bytes(tensor)) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "{} bytes are given, but a {} value has {}", bytes.size(),
               find_type(tensor.type)->name, value_bytes(tensor));
    }
    Constant constant{.type = tensor.type};
    std::memcpy(&constant.bits, bytes.data(), bytes.size());
    return constant;
}

/// A file may hold the constant in another type than its tensor's.
void get_value(const TensorSpec& tensor, const Wanted& wanted) {
    const std::size_t size = tensor.constant ? value_bytes(tensor) : 0;
    const std::uint64_t bits = tensor.constant ? converted(*tensor.constant, tensor.type).bits : 0;
    wanted.check_whole(size);
    wanted.list<char>({reinterpret_cast<const char*>(&bits), size});
}

}  // namespace

bool TensorDescriptor::set_attribute(const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_TENSOR_UNIQUE_ID: spec_.uid = given.one<std::int64_t>(); break;
        case HIPDNN_ATTR_TENSOR_NAME_EXT: spec_.name = given.text(); break;
        case HIPDNN_ATTR_TENSOR_DATA_TYPE: spec_.type = given.data_type(); break;
        case HIPDNN_ATTR_TENSOR_DIMENSIONS: spec_.dims = given.list<std::int64_t>(1); break;
        case HIPDNN_ATTR_TENSOR_STRIDES: spec_.strides = given.list<std::int64_t>(1); break;
        case HIPDNN_ATTR_TENSOR_IS_VIRTUAL: spec_.is_virtual = given.one<bool>(); break;
        case HIPDNN_ATTR_TENSOR_VALUE_EXT: spec_.constant = given_value(spec_, given); break;
        case HIPDNN_ATTR_TENSOR_IS_RUNTIME_PASS_BY_VALUE_EXT:
            spec_.is_runtime_scalar = given.one<bool>();
            break;
        case HIPDNN_ATTR_TENSOR_BYTE_ALIGNMENT:
            if (given.one<std::int64_t>() < 1)
                refuse(HIPDNN_STATUS_BAD_PARAM, "an alignment must be at least 1");
            spec_.alignment = given.one<std::int64_t>();
            break;
        case HIPDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC:
            refuse(HIPDNN_STATUS_NOT_SUPPORTED, "ragged tensors are not supported");
        default: return false;
    }
    return true;
}

bool TensorDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_TENSOR_UNIQUE_ID: wanted.one(spec_.uid); break;
        case HIPDNN_ATTR_TENSOR_NAME_EXT: wanted.text(spec_.name); break;
        case HIPDNN_ATTR_TENSOR_DATA_TYPE: wanted.data_type(spec_.type); break;
        case HIPDNN_ATTR_TENSOR_DIMENSIONS: wanted.list<std::int64_t>(spec_.dims); break;
        case HIPDNN_ATTR_TENSOR_STRIDES: wanted.list<std::int64_t>(spec_.strides); break;
        case HIPDNN_ATTR_TENSOR_IS_VIRTUAL: wanted.one(spec_.is_virtual); break;
        case HIPDNN_ATTR_TENSOR_VALUE_EXT: get_value(spec_, wanted); break;
        case HIPDNN_ATTR_TENSOR_IS_BY_VALUE: wanted.one(spec_.constant.has_value()); break;
        case HIPDNN_ATTR_TENSOR_IS_RUNTIME_PASS_BY_VALUE_EXT: wanted.one(spec_.is_runtime_scalar); break;
        case HIPDNN_ATTR_TENSOR_BYTE_ALIGNMENT: wanted.one(spec_.alignment); break;
        case HIPDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC: wanted.descriptor(nullptr); break;
        default: return false;
    }
    return true;
}

void TensorDescriptor::complete() {
    require(find_type(spec_.type) != nullptr, "TENSOR_DATA_TYPE");
    require(!spec_.dims.empty(), "TENSOR_DIMENSIONS");
    require(!spec_.strides.empty(), "TENSOR_STRIDES");
    if (spec_.dims.size() != spec_.strides.size()) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "{} has {} dims but {} strides", describe(spec_), spec_.dims.size(),
               spec_.strides.size());
    }
}

}  // namespace hipfuse::hipdnn
