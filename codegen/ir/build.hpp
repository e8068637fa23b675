#pragma once

#include "codegen/graph/graph_spec.hpp"
#include "codegen/ir/substitute.hpp"

namespace hipfuse::ir {

/// Spells out what each node means. With `fuse`, equal values merge and the order keeps few of them alive;
/// without, each node's values stay together. Values that reach no output are dropped.
Graph build_graph(const GraphSpec& spec, bool fuse, const KnownStrides& strides = {});

}  // namespace hipfuse::ir
