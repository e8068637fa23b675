#pragma once

#include "codegen/ir/pieces.hpp"

namespace hipfuse::ir {

/// A pad is a gather by the coordinates of its result, folded into the source's axis.
Pieces lower_pad(PieceTable& table, const NodeSpec& node, const PadOp& op);

}  // namespace hipfuse::ir
