#pragma once

#include "codegen/graph/builder.hpp"

namespace hipfuse {

/// What a scatter that adds gives in `type`, float or double, but with the same bits in any order. Each place
/// takes its scale from its largest term, and adds the terms as integers.
Builder::Value add_in_fixed_point(Builder& builder, const ScatterOp& op, Builder::Value base,
                                  Builder::Value index, Builder::Value values, DataType type);

}  // namespace hipfuse
