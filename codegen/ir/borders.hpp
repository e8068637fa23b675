#pragma once

#include "codegen/ir/maker.hpp"

namespace hipfuse::ir {

/// The type of a coordinate that is folded into an axis of this length.
inline DataType border_type(std::int64_t length) {
    return length <= INT32_MAX / 4 ? DataType::INT32 : DataType::INT64;
}

/// The value of an index with a border, at a coordinate in `frame`. Axis 0 stands for the value `index`.
/// It stays one instruction, whose pattern a kernel can use, if the coordinate follows from the position
/// alone and stays within one length of the axis. Otherwise it is spelled out.
int make_border(ValueMaker& make, Instruction rule, const Affine& at, const Shape& frame, int index = -1);

}  // namespace hipfuse::ir
