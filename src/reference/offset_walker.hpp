#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse::reference {

/// Maps row-major indices to offsets under some strides. Neighbouring indices cost no division.
class OffsetWalker {
public:
    OffsetWalker(const Dims& dims, const Dims& strides) {
        for (std::size_t axis = dims.size(); axis-- > 0;) {
            if (dims[axis] == 1) continue;
            dims_.push_back(dims[axis]);
            strides_.push_back(strides[axis]);
        }
        dims_.push_back(1);  // so that a tensor of one element has a row too
        strides_.push_back(0);
    }

    std::int64_t operator()(std::int64_t index) {
        if (index < row_start_ || index - row_start_ >= dims_[0]) move_to_row(index / dims_[0]);
        return row_offset_ + (index - row_start_) * strides_[0];
    }

private:
    void move_to_row(std::int64_t row) {
        row_start_ = row * dims_[0];
        row_offset_ = 0;
        for (std::size_t axis = 1; row != 0; ++axis) {
            row_offset_ += row % dims_[axis] * strides_[axis];
            row /= dims_[axis];
        }
    }

    Dims dims_;  // innermost first
    Dims strides_;
    std::int64_t row_start_ = 0;
    std::int64_t row_offset_ = 0;
};

}  // namespace hipfuse::reference
