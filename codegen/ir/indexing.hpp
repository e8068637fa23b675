#pragma once

#include <vector>

#include "codegen/ir/pieces.hpp"

namespace hipfuse::ir {

/// Whether an index lies on an axis of this length.
int is_in_range(ValueMaker& make, int index, const Extent& length);

/// The index, or 0 if it is out of range.
int harmless_index(ValueMaker& make, int index, const Extent& length);

/// Reads a tensor with one axis at an index, and the others at the coordinates of the result.
Reading reading_by_index(const PieceTable& table, int tensor, int axis);

/// A gather's result, in which an index out of range gives zero.
Pieces lower_gather(PieceTable& table, const NodeSpec& node, const GatherOp& op);

/// Adds the stores that report indices out of range. Each covers all of an index tensor, whatever part of it
/// the graph goes on to use.
class IndexChecks {
public:
    explicit IndexChecks(PieceTable& table) : table_(table), make_(table.maker()) {}

    /// Call it before the node is lowered. Does nothing for a node that needs no check.
    void add(const NodeSpec& node);

    /// Moves each check into a space where the graph reads the whole index anyway, to share that kernel.
    void place();

private:
    struct Check {
        int index = 0;  // a value
        Extent length;
        int node = 0;
        int code = 0;  // a scalar
    };
    void store(const Check& check);

    PieceTable& table_;
    ValueMaker& make_;
    std::vector<Check> checks_;
    std::set<std::pair<int, Extent>> checked_;  // indices and lengths
    int status_ = -1;                           // a spill
};

}  // namespace hipfuse::ir
