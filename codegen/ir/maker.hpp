#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse::ir {

/// Appends values to a graph. With `fuse`, a value that is already there is not added again.
class ValueMaker {
public:
    ValueMaker(std::size_t rank, bool fuse) : rank_(rank), fuse_(fuse) { graph_.intern(Shape(rank)); }

    /// Goes on with the shapes, windows and scalars of a graph that has no values yet.
    explicit ValueMaker(Graph graph) : graph_(std::move(graph)), rank_(graph_.shape(0).size()), fuse_(true) {}

    Graph& graph() { return graph_; }
    std::size_t rank() const { return rank_; }
    bool fuses() const { return fuse_; }
    int node() const { return node_; }
    /// Names the user's node that the next values come from.
    void set_node(int node) { node_ = node; }
    /// Whether a reduction is among the value and all that it is computed from.
    bool is_reduced(int value) const { return is_reduced_[value]; }

    int add(Instruction instruction, int shape, int domain = 0);
    /// Its shape is what those of its operands broadcast to.
    int elementwise(Instruction instruction);
    int elementwise(Op op, DataType type, PointwiseMode mode, std::vector<int> operands) {
        return elementwise({op, type, mode, std::move(operands)});
    }
    int apply(PointwiseMode mode, DataType type, std::vector<int> operands);
    int convert(int value, DataType type);
    int select(DataType type, int mask, int first, int second);

    /// A new argument. Scalars are never folded, so that graphs which differ in their values share a kernel.
    int scalar(DataType type, Scalar source);
    /// An infinity stands for an integer type's highest or lowest value.
    int literal(DataType type, double number);
    int integer(DataType type, std::int64_t number);
    /// A literal, or an argument if it follows the shapes. The type is float, double, int32 or int64.
    int number(DataType type, const Extent& extent);
    /// The narrower of int32 and int64 that holds every coordinate of an axis, and its length.
    DataType coordinate_type(const Extent& length) const {
        return graph_.symbols.most(length) <= INT32_MAX ? DataType::INT32 : DataType::INT64;
    }

    /// An integer of the given type. Axis 0 stands for the value `index`.
    int evaluate(const Affine& affine, const Shape& frame, DataType type, int index = -1);
    /// Reads a buffer through a window whose axis 0 stands for the value `index`.
    int load(int buffer, DataType type, Window window, const Shape& frame, int index = -1) {
        return load({.op = Op::load, .type = type, .buffer = buffer}, std::move(window), frame, index);
    }
    /// The same for a load that may have indices already.
    int load(Instruction instruction, Window window, const Shape& frame, int index);

protected:
    Graph graph_;
    std::size_t rank_;
    bool fuse_;
    int node_ = -1;

private:
    std::map<std::tuple<Instruction, int, int>, int> known_;
    std::map<std::pair<DataType, Extent>, int> sizes_;
    std::vector<bool> is_reduced_;
};

}  // namespace hipfuse::ir
