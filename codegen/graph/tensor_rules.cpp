#include "codegen/graph/tensor_rules.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/self_overlap.hpp"

namespace hipfuse {
namespace {

bool is_empty(const Dims& dims) { return std::ranges::find(dims, 0) != dims.end(); }

bool product_fits(const Dims& dims, std::int64_t product) {
    return is_empty(dims) || std::ranges::none_of(dims, [&](std::int64_t dim) {
               return __builtin_mul_overflow(product, dim, &product);
           });
}

bool span_fits(const TensorSpec& tensor, std::int64_t element_bytes) {
    if (is_empty(tensor.dims)) return true;
    std::int64_t span = 1;
    for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
        const std::int64_t stride = tensor.strides[axis];
        const std::int64_t last = tensor.dims[axis] - 1;
        std::int64_t reach = 0;
        if (__builtin_mul_overflow(stride, stride < 0 ? -last : last, &reach)) return false;
        if (__builtin_add_overflow(span, reach, &span)) return false;
    }
    return !__builtin_mul_overflow(span, element_bytes, &span);
}

void check_type(const TensorSpec& tensor, DataType type) {
    const TypeInfo* info = find_type(type);
    if (info == nullptr) {
        fail(ErrorCode::INVALID_VALUE, "{} has the unknown data type {}", describe(tensor),
             static_cast<int>(type));
    }
    if (info->bytes == 0) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} has the data type {}, which is not supported",
             describe(tensor), info->name);
    }
}

}  // namespace

void check_dims(const TensorSpec& tensor) {
    if (tensor.dims.size() > max_rank) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} has rank {}; the limit is {}", describe(tensor),
             tensor.dims.size(), max_rank);
    }
    if (std::ranges::any_of(tensor.dims, [](std::int64_t dim) { return dim < 0; })) {
        fail(ErrorCode::INVALID_VALUE, "{} has a negative dim in {}", describe(tensor),
             describe(tensor.dims));
    }
    if (!product_fits(tensor.dims, 1)) {
        fail(ErrorCode::INVALID_VALUE, "{} is too large: the product of its dims {} overflows 63 bits",
             describe(tensor), describe(tensor.dims));
    }
}

void check_tensor_complete(const TensorSpec& tensor) {
    if (tensor.type == DataType::NOT_SET) {
        fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no data type; set its own, or the graph's {} data type",
             describe(tensor), tensor.is_virtual ? "intermediate" : "io");
    }
    if (tensor.is_virtual && is_scalar(tensor)) {
        fail(ErrorCode::INVALID_VALUE, "{} is a scalar passed by value, so it cannot be virtual",
             describe(tensor));
    }
    if (tensor.dims.size() != tensor.strides.size()) {
        fail(ErrorCode::INVALID_VALUE, "{} has {} dims but {} strides", describe(tensor), tensor.dims.size(),
             tensor.strides.size());
    }
    if (tensor.alignment < 1)
        fail(ErrorCode::INVALID_VALUE, "{} has the alignment {}, which must be at least 1", describe(tensor),
             tensor.alignment);
    if (tensor.dims.empty()) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no dims", describe(tensor));
    check_dims(tensor);
}

void check_tensor(const TensorSpec& tensor) {
    check_tensor_complete(tensor);
    check_type(tensor, tensor.type);
    if (tensor.constant) check_type(tensor, tensor.constant->type);
    if (is_scalar(tensor) && volume(tensor.dims) != 1) {
        fail(ErrorCode::INVALID_VALUE, "{} is a scalar passed by value, but its dims are {}",
             describe(tensor), describe(tensor.dims));
    }
    // A virtual tensor that reaches memory is packed there, whatever its strides.
    const int bytes = size_of(tensor.type);
    if (tensor.alignment < bytes && !tensor.is_virtual && !is_scalar(tensor)) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} has the alignment {}, but its elements need {}",
             describe(tensor), tensor.alignment, bytes);
    }
    if (!span_fits(tensor, bytes) || (tensor.is_virtual && !product_fits(tensor.dims, bytes))) {
        fail(ErrorCode::INVALID_VALUE,
             "{} is too large: with dims {} and strides {} its size in bytes overflows 63 bits",
             describe(tensor), describe(tensor.dims), describe(tensor.strides));
    }
}

void check_writable(const TensorSpec& tensor) {
    if (is_scalar(tensor)) {
        fail(ErrorCode::INVALID_VALUE, "{} is a scalar passed by value, so no node can write it",
             describe(tensor));
    }
    if (tensor.is_virtual) return;
    const SelfOverlap overlap = find_self_overlap(tensor.dims, tensor.strides);
    if (overlap != SelfOverlap::no) {
        fail(ErrorCode::INVALID_VALUE, "{} is an output that {} itself, with dims {} and strides {}",
             describe(tensor), overlap == SelfOverlap::yes ? "overlaps" : "may overlap",
             describe(tensor.dims), describe(tensor.strides));
    }
}

void check_layout(const TensorSpec& tensor, const TensorLayout& layout, bool is_written) {
    const TensorSpec given{tensor.uid, tensor.name, tensor.type, layout.dims, layout.strides};
    check_tensor(given);
    if (is_written) check_writable(given);
}

bool has_inheritable_strides(const TensorSpec& tensor) {
    if (tensor.strides.size() != tensor.dims.size()) return false;
    for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
        if (tensor.dims[axis] != 1 && tensor.strides[axis] <= 0) return false;
    }
    return span_fits(tensor, 1) && find_self_overlap(tensor.dims, tensor.strides) == SelfOverlap::no;
}

}  // namespace hipfuse
