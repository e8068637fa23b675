#include "codegen/ir/graph.hpp"

#include <algorithm>

#include "codegen/base/modes.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse::ir {

AxisMask varying_axes(const Shape& shape) {
    AxisMask mask = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shape[axis].is_unit()) mask |= 1U << axis;
    }
    return mask;
}

Extent volume(const Shape& shape) {
    if (std::ranges::count(shape, Extent(0), &Dim::length) > 0) return 0;  // the others' product may overflow
    Extent product = 1;
    for (const Dim& dim : shape) {
        if (!dim.is_unit()) product *= dim.length;
    }
    return product;
}

Shape without(Shape shape, AxisMask axes) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (has_axis(axes, axis)) shape[axis] = {};
    }
    return shape;
}

Window whole_window(const Shape& shape) {
    Window window(shape.size());
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (!shape[axis].is_unit()) window[axis] = Affine::along(axis);
    }
    return window;
}

bool fits(const Shape& shape, const Shape& domain) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shape[axis].is_unit() && shape[axis] != domain[axis]) return false;
    }
    return true;
}

int cost_of(const Instruction& instruction) {
    if (instruction.is_follower()) return 0;
    if (instruction.has_fields()) return find_reducer(instruction.reducer)->cost;
    if (instruction.op == Op::mode) return find_mode(instruction.mode)->cost;
    return instruction.op == Op::scalar || instruction.op == Op::literal ? 0 : 1;
}

bool is_leaf(const Graph& graph, int value) {
    const Value& own = graph.values[value];
    return own.operands.empty() || (own.op == Op::convert && graph.values[own.operands[0]].op == Op::scalar);
}

int Graph::intern(const Shape& shape) {
    const auto [entry, is_new] = shape_ids_.try_emplace(shape, static_cast<int>(shapes_.size()));
    if (is_new) shapes_.push_back(shape);
    return entry->second;
}

int Graph::intern(const Window& window) {
    const auto [entry, is_new] = window_ids_.try_emplace(window, static_cast<int>(windows_.size()));
    if (is_new) windows_.push_back(window);
    return entry->second;
}

Window Graph::window_of(int load) const {
    return values[load].window < 0 ? whole_window(shape_of(load)) : windows_[values[load].window];
}

const Spill* Graph::find_spill(std::int64_t buffer) const {
    const std::int64_t id = buffer - std::ssize(tensor_shapes);
    return id >= 0 && id < std::ssize(spills) ? &spills[id] : nullptr;
}

}  // namespace hipfuse::ir
