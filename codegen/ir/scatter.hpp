#pragma once

#include "codegen/ir/pieces.hpp"

namespace hipfuse::ir {

/// Lowers scatters. One whose result becomes an output unchanged is built in that output's memory.
class Scatters {
public:
    explicit Scatters(PieceTable& table);

    /// Adds the stores of a scatter, and of its base before them. Gives a load of the whole result.
    int lower(const NodeSpec& node, const ScatterOp& op);

    /// Whether a scatter has written this output already.
    bool has_stored(int tensor) const { return stored_.contains(tensor); }

private:
    PieceTable& table_;
    std::vector<int> homes_;  // by tensor, the output that it becomes; or -1
    std::set<int> stored_;
};

/// The axes that a scatter's index counts through, slowest first.
std::vector<int> indexed_axes(const PieceTable& table, const NodeSpec& node, const ScatterOp& op);

}  // namespace hipfuse::ir
