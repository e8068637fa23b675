#pragma once

#include <set>
#include <string_view>
#include <unordered_map>

#include "codegen/ir/maker.hpp"

namespace hipfuse::ir {

/// A change of iteration space: each point of `to` stands for a point of `from`.
struct Substitution {
    Shape from;
    Shape to;
    Window point;    // by axis of `from`
    int index = -1;  // the value that axis 0 of `to` stands for: a gather's index, known to be in range

    bool keeps(AxisMask axes) const;
};

/// By tensor, the strides that it has in every execution, if they are known.
using KnownStrides = std::unordered_map<int, Extents>;

/// Restates values in another space, by making them again from loads that have other windows. What cannot be
/// made again is stored in a spill, and loaded from there.
class Substituter {
public:
    /// The reductions of the `pinned` nodes stay as they are.
    Substituter(ValueMaker& maker, int tensors, const KnownStrides& strides, const std::set<int>& pinned)
        : maker_(maker), graph_(maker.graph()), tensors_(tensors), strides_(strides), pinned_(pinned) {}

    int apply(int value, const Substitution& change);
    /// Gives -1 where `apply` would spill the value itself.
    int try_apply(int value, const Substitution& change);

    /// The buffer of a new spill, which the caller must fill. `why` says what the present node does.
    int add_spill(DataType type, const Extent& elements, int node, std::string_view why);

    /// Whether every load behind a value steps along `outer` as if it continued `inner`.
    bool continues(int value, const Shape& frame, int inner, int outer) const;

    /// Moves outputs into the finer space that a reshape has made of theirs, where that lets them share a
    /// kernel.
    void refine_outputs(const std::vector<bool>& is_live);

    /// From now on, notes the copies of a value that still hold every one of its elements.
    void follow(int value) { whole_copies_.try_emplace(value); }
    /// A followed value, then those copies, and theirs.
    std::vector<int> whole_forms(int value) const;

    /// The nodes that have a reduction which is live in two forms. Their sums could differ in the last bit.
    std::set<int> repeated_reductions(const std::vector<bool>& is_live) const;

private:
    using Memo = std::unordered_map<int, int>;
    int restate(int value, const Substitution& change, Memo& memo);
    int restate_operation(int id, const Substitution& change, Memo& memo);
    int restate_reduction(int id, const Substitution& change, Memo& memo);
    /// A reduction's terms over each of these slices of its domain, combined. Empty when the work runs out.
    std::vector<int> restate_terms(const Value& reduction, std::span<const Substitution> slices);
    int restate_scan(int id, const Substitution& change);
    void note_copy(int value, int copy, const Substitution& change);
    int through_memory(int value, const Substitution& change, std::string_view why);

    ValueMaker& maker_;
    Graph& graph_;
    int tensors_;
    const KnownStrides& strides_;
    const std::set<int>& pinned_;
    int user_ = 0;       // the node that asks
    int work_left_ = 0;  // values that it may still make again
    std::unordered_map<int, int> spill_of_;
    std::map<std::pair<Shape, Shape>, Window> refinements_;  // changes that only split axes
    std::set<std::pair<int, int>> copies_;                   // a reduction, and another form of it
    std::unordered_map<int, std::vector<int>> whole_copies_;
};

/// The axis that a coordinate is, with no offset or step, if no other coordinate varies along it; else -1.
int lone_axis(const Window& coordinates, int coordinate);

/// Row-major strides over a shape, applied to coordinates.
Affine flatten(const Window& coordinates, const Shape& shape);

}  // namespace hipfuse::ir
