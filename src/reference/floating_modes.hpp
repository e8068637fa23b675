#pragma once

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/interval.hpp"

namespace hipfuse::reference {

/// A mode that is not a predicate and does not skip the compute type, in float or double. A unary one ignores
/// b.
Interval floating_mode(const PointwiseOp& op, const Precision& precision, const Interval& a,
                       const Interval& b);

}  // namespace hipfuse::reference
