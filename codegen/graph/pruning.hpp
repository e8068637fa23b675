#pragma once

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// The graph without the nodes that neither reach an output nor check an index, and without the virtual
/// tensors and constants that only those used. Tensors keep their uids.
GraphSpec pruned(GraphSpec graph);

}  // namespace hipfuse
