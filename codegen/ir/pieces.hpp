#pragma once

#include <span>

#include "codegen/ir/locate.hpp"
#include "codegen/ir/substitute.hpp"

namespace hipfuse::ir {

/// A value that holds a region of a tensor. A view changes the region, and a concatenation has several.
struct Piece {
    int value = 0;
    int frame = 0;  // a shape
    Window place;   // empty if the frame is the tensor's own shape, axis for axis
};
using Pieces = std::vector<Piece>;

/// How a node reads a tensor.
struct Reading {
    int tensor = 0;
    /// The coordinates read, from those of the node's result; axis 0 stands for a gather's index. With only
    /// one, it counts in row-major order. Empty to broadcast.
    Window coordinates;
};

/// A region of a node's result over which each reading stays within one piece.
struct Meeting {
    struct Source {
        int value = -1;  // or none, if `change.point` is an offset into the tensor's spill
        int tensor = 0;
        Substitution change;
    };
    Region region;
    std::vector<Source> sources;  // by reading
};

/// The pieces of each tensor, and the means to line up those of several.
class PieceTable {
public:
    PieceTable(const GraphSpec& spec, ValueMaker& maker, const KnownStrides& strides,
               const std::set<int>& pinned);

    Pieces& operator[](int tensor) { return pieces_[tensor]; }
    Substituter& substituter() { return substituter_; }
    ValueMaker& maker() { return maker_; }
    const GraphSpec& spec() const { return spec_; }
    Shape shape_of(int tensor) const { return graph_.shape(graph_.tensor_shapes[tensor]); }
    /// Where one of a tensor's own axes lies among those that all shapes have.
    int axis_of(int tensor, std::int64_t own_axis) const {
        return static_cast<int>(maker_.rank() - spec_.tensors[tensor].dims.size() + own_axis);
    }
    bool is_plain(int tensor) const {
        return pieces_[tensor].size() == 1 && pieces_[tensor][0].place.empty();
    }
    Region region_of(const Piece& piece) const;
    Piece make_piece(int value, Region region, int tensor);

    /// Parts a result of this shape into regions. Axis 0 of the shape is the range of a gather's index.
    std::vector<Meeting> meet(const Shape& shape, std::span<const Reading> readings);

    /// The value of a reading over its meeting's region.
    int fetch(Meeting::Source source, int index = -1);

    /// The tensor's pieces, with one axis in place of two wherever memory runs on from one to the other.
    Pieces merged(int tensor);

    /// The tensor as one piece that is loaded from the workspace.
    Piece spilled(int tensor, std::string_view why);

    /// Beyond this many pieces, a node reads a tensor from the workspace.
    static constexpr std::size_t most_pieces = 16;

private:
    struct Supply;
    int spill(int tensor, std::string_view why);
    Supply supply(const Reading& reading) const;
    bool merge_axes(Supply& supply);
    int try_meet(const Shape& shape, const std::vector<Supply>& supplies,
                 std::vector<Meeting>& meetings) const;
    void adopt_axes(Meeting& meeting) const;

    const GraphSpec& spec_;
    ValueMaker& maker_;
    Graph& graph_;
    Substituter substituter_;
    std::vector<Pieces> pieces_;
    std::vector<int> writer_of_;             // by tensor, its node; -1 for an input
    std::unordered_map<int, int> spill_of_;  // by tensor
};

}  // namespace hipfuse::ir
