#pragma once

#include "codegen/graph/graph_spec.hpp"

// The rules for one tensor. Each check fails with a message that names it.
namespace hipfuse {

inline bool is_scalar(const TensorSpec& tensor) { return tensor.constant || tensor.is_runtime_scalar; }

inline bool is_size(const TensorSpec& tensor) { return tensor.size.has_value(); }

/// It has a type, dims and strides that agree with each other: all that hipDNN asks of a tensor.
void check_tensor_complete(const TensorSpec& tensor);

/// Its dims are not negative, and their number and product are within the limits.
void check_dims(const TensorSpec& tensor);

/// It is complete, its type is supported and its size is within the limits.
void check_tensor(const TensorSpec& tensor);

/// A node can write it: it is no scalar, and its elements have places of their own.
void check_writable(const TensorSpec& tensor);

/// The tensor could have this layout in place of its own.
void check_layout(const TensorSpec& tensor, const TensorLayout& layout, bool is_written);

/// Whether an output of the same dims can take this tensor's strides.
bool has_inheritable_strides(const TensorSpec& tensor);

}  // namespace hipfuse
