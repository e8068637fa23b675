#pragma once

#include <hipfuse/graph.hpp>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse::detail {

/// A view, gather or scatter in a Graph. Only expressions and files make these, so it is not public.
struct AddressingNode {
    NodeSpec node;  // its inputs and output are those below
    std::vector<TensorPtr> inputs;
    TensorPtr output;
};

}  // namespace hipfuse::detail
