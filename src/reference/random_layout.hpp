#pragma once

#include <cstddef>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::reference {

/// The dims that a connected part of a random graph works over, and its habits of layout.
class RandomSpace {
public:
    RandomSpace(Random& random, std::int64_t max_elements);

    const Dims& dims() const { return dims_; }
    /// For after a view, which changes the dims.
    void move_to(Dims dims);
    /// Dims that broadcast to the space's.
    Dims operand_dims();
    /// An output's never overlap.
    Dims strides(const Dims& dims, bool is_output);

private:
    Random& random_;
    Dims dims_;
    std::vector<std::size_t> order_;  // that most tensors share: axes counted from the right, fastest first
    double transpose_chance_ = 0.15;
};

}  // namespace hipfuse::reference
