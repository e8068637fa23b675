#pragma once

#include <map>
#include <set>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// What a gradient takes a tensor to be, where the nodes that compute it would mislead.
struct StandIn {
    enum class Form : std::uint8_t {
        node,         // `op` of the inputs, which has the same value
        log_add_exp,  // of two inputs
        slopes,       // each input gets the gradient times its slope; with no inputs the gradient stops
    };
    Form form = Form::node;
    NodeOp op;
    std::vector<int> inputs;    // each is made before the tensor
    std::map<int, int> slopes;  // by place among the inputs; the others are 1
};

/// What composites and front ends tell codegen/grad. Kernels and files know nothing of it.
struct GradientNotes {
    std::map<int, StandIn> stand_ins;  // by tensor
    /// The results of a library's operations. From these on, the zeros that a choice sends to the side that
    /// it did not choose are plain numbers, as in that library, and an infinite slope makes NaN of them.
    std::set<int> boundaries;
};

}  // namespace hipfuse
