#pragma once

#include "codegen/graph/builder.hpp"

// hipDNN declares plain dims, each the most that it can be. These say which extents such dims stand for.
namespace hipfuse {

/// A new symbol for each dim that can vary.
Extents free_extents(Symbols& symbols, const Dims& dims);

/// For a reshape to these dims, of which one may be -1. An axis that the reshape leaves alone keeps its
/// extent.
Extents carried_extents(const Symbols& symbols, const Extents& source, const Dims& dims);

/// Gives extents to a node's output, which has only dims, before the node is added.
void link_output(Builder& builder, const NodeSpec& node);

}  // namespace hipfuse
