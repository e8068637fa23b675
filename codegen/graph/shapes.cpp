#include "codegen/graph/shapes.hpp"

#include <numeric>

#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

/// The axis of a node's output that an axis of one of its inputs becomes, if the lengths agree.
struct Carried {
    std::int64_t input_axis = 0;
    std::int64_t output_axis = 0;
};

/// A reshape carries an axis that keeps both its length and the number of elements behind it.
std::vector<Carried> carried_by_reshape(const Dims& in, const Dims& out) {
    std::vector<Carried> axes;
    if (volume(in) == 0) return axes;
    const Dims in_strides = packed_strides(in);
    const Dims out_strides = packed_strides(out);
    for (std::int64_t from = 0; from < std::ssize(in); ++from) {
        for (std::int64_t to = 0; to < std::ssize(out); ++to) {
            if (in_strides[from] == out_strides[to]) axes.push_back({from, to});
        }
    }
    return axes;
}

std::vector<Carried> carried_axes(const NodeSpec& node, std::size_t input, const Dims& in, const Dims& out) {
    if (std::holds_alternative<ReshapeOp>(node.op)) return carried_by_reshape(in, out);
    std::int64_t changed = -1;
    if (const auto* op = std::get_if<SliceOp>(&node.op)) changed = op->axis;
    if (const auto* op = std::get_if<ConcatOp>(&node.op)) changed = op->axis;
    if (const auto* op = std::get_if<ScatterOp>(&node.op)) changed = op->axis;
    if (const auto* op = std::get_if<PadOp>(&node.op)) changed = op->axis;
    if (const auto* op = std::get_if<GatherOp>(&node.op); op != nullptr && input == 0) changed = op->axis;
    const auto* permute = std::get_if<PermuteOp>(&node.op);
    std::vector<Carried> axes;
    for (std::int64_t to = 0; to < std::ssize(out); ++to) {
        const std::int64_t from =
            permute != nullptr ? permute->order[to] : to + std::ssize(in) - std::ssize(out);
        if (from >= 0 && to != changed) axes.push_back({from, to});
    }
    return axes;
}

/// Joins the dims that must be equal. The dims of all tensors are in one numbering.
class DimLinks {
public:
    explicit DimLinks(const GraphSpec& graph) : graph_(graph) {
        for (const TensorSpec& tensor : graph.tensors) first_.push_back(first_.back() + tensor.dims.size());
        parent_.resize(first_.back());
        std::iota(parent_.begin(), parent_.end(), 0);
        is_reduced.resize(parent_.size());
        is_fixed.resize(parent_.size());
        for (const NodeSpec& node : graph.nodes) link_node(node);
    }

    std::size_t number(std::size_t tensor, std::size_t axis) const { return first_[tensor] + axis; }
    std::size_t root(std::size_t dim) {
        while (parent_[dim] != dim) dim = parent_[dim] = parent_[parent_[dim]];
        return dim;
    }

    std::vector<bool> is_reduced;
    std::vector<bool> is_fixed;

private:
    bool link(int first, std::size_t first_axis, int second, std::size_t second_axis) {
        if (graph_.tensors[first].dims[first_axis] != graph_.tensors[second].dims[second_axis]) return false;
        parent_[root(number(first, first_axis))] = root(number(second, second_axis));
        return true;
    }

    void link_node(const NodeSpec& node) {
        const Dims& out = graph_.tensors[node.output].dims;
        const auto* scatter = std::get_if<ScatterOp>(&node.op);
        if (scatter != nullptr) link(node.inputs[0], scatter->axis, node.inputs[1], scatter->axis);
        if (const auto* scan = std::get_if<ScanOp>(&node.op)) is_reduced[number(node.output, scan->axis)] = true;
        std::vector<bool> is_given(out.size());
        for (std::size_t place = 0; place < node.inputs.size(); ++place) {
            const int input = node.inputs[place];
            const Dims& in = graph_.tensors[input].dims;
            std::vector<bool> is_carried(in.size());
            for (const auto [from, to] : carried_axes(node, place, in, out)) {
                if (link(input, from, node.output, to)) is_carried[from] = is_given[to] = true;
            }
            for (std::size_t axis = 0; axis < in.size(); ++axis) {
                if (is_carried[axis] || scatter != nullptr) continue;
                if (std::holds_alternative<ReductionOp>(node.op)) is_reduced[number(input, axis)] = true;
                if (is_addressing(node)) is_fixed[number(input, axis)] = true;
            }
        }
        for (std::size_t axis = 0; axis < out.size(); ++axis) {
            if (is_addressing(node) && !is_given[axis]) is_fixed[number(node.output, axis)] = true;
        }
    }

    const GraphSpec& graph_;
    std::vector<std::size_t> first_{0};
    std::vector<std::size_t> parent_;
};

}  // namespace

DimSymbols link_dims(const GraphSpec& graph) {
    DimLinks links(graph);
    DimSymbols linked;
    std::vector<int> symbol_of(links.is_fixed.size(), -1);
    for (std::size_t id = 0; id < graph.tensors.size(); ++id) {
        const TensorSpec& tensor = graph.tensors[id];
        std::vector<int>& symbols = linked.by_tensor.emplace_back(tensor.dims.size(), -1);
        for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
            if (tensor.dims[axis] == 1) continue;
            int& number = symbol_of[links.root(links.number(id, axis))];
            if (number < 0) {
                number = static_cast<int>(linked.symbols.size());
                linked.symbols.push_back({tensor.dims[axis]});
            }
            DimSymbols::Symbol& symbol = linked.symbols[symbols[axis] = number];
            symbol.is_reduced |= links.is_reduced[links.number(id, axis)];
            symbol.is_fixed |= links.is_fixed[links.number(id, axis)];
            if (tensor.is_virtual || tensor.strides[axis] != 1) continue;
            symbol.dense_bytes =
                std::min(size_of(tensor.type), symbol.dense_bytes > 0 ? symbol.dense_bytes : INT32_MAX);
        }
    }
    return linked;
}

GraphSpec with_shapes(GraphSpec graph, const DimSymbols& symbols, const Shapes& shapes) {
    graph.override_shape_enabled = false;
    for (std::size_t id = 0; id < graph.tensors.size(); ++id) {
        TensorSpec& tensor = graph.tensors[id];
        for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
            if (const int symbol = symbols.by_tensor[id][axis]; symbol >= 0)
                tensor.dims[axis] = shapes.extents[symbol];
        }
        if (!tensor.is_virtual) tensor.strides = shapes.tensors[id].strides;
    }
    return graph;
}

}  // namespace hipfuse
