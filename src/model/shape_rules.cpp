#include "src/model/shape_rules.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {

ShapeRules::ShapeRules(const GraphSpec& graph, const DimSymbols& symbols)
    : graph_(graph), symbols_(symbols), roles_(tensor_roles(graph)) {
    for (int id = 0; id < std::ssize(graph.tensors); ++id) by_uid_.emplace(graph.tensors[id].uid, id);
}

int ShapeRules::find(std::int64_t uid) const {
    const auto entry = by_uid_.find(uid);
    if (entry == by_uid_.end())
        fail(ErrorCode::INVALID_VALUE, "a shape is given for uid {}, which no tensor has", uid);
    if (const TensorSpec& tensor = graph_.tensors[entry->second]; tensor.is_virtual) {
        fail(ErrorCode::INVALID_VALUE,
             "{} is virtual, so its shape follows from those of the inputs and outputs", describe(tensor));
    }
    return entry->second;
}

void ShapeRules::check_variable(int tensor, std::size_t axis) const {
    if (!symbols_.symbols[symbols_.by_tensor[tensor][axis]].is_fixed) return;
    fail(ErrorCode::INVALID_VALUE,
         "axis {} of {} must keep its declared length {}, since a view, gather or scatter depends on it",
         axis, describe(graph_.tensors[tensor]), graph_.tensors[tensor].dims[axis]);
}

void ShapeRules::check_alone(int tensor, const TensorLayout& layout) const {
    TensorSpec given = graph_.tensors[tensor];
    const auto is_within = [](std::int64_t dim, std::int64_t most) {
        return dim <= most && (most != 1 || dim == 1);
    };
    if (!std::ranges::equal(layout.dims, given.dims, is_within)) {
        fail(ErrorCode::INVALID_VALUE,
             "{} cannot have dims {}: its declared dims {} fix the rank and the axes of length 1, and are "
             "the most that the others can be",
             describe(given), describe(layout.dims), describe(given.dims));
    }
    for (std::size_t axis = 0; axis < given.dims.size(); ++axis) {
        if (layout.dims[axis] != given.dims[axis]) check_variable(tensor, axis);
    }
    given.dims = layout.dims;
    given.strides = layout.strides;
    check_tensor(given);
    if (roles_[tensor] == TensorRole::output) check_writable(given);
}

Shapes ShapeRules::resolve(const ShapeOverrides& overrides) const {
    Shapes shapes;
    shapes.tensors.resize(graph_.tensors.size());
    for (std::size_t id = 0; id < overrides.uids.size(); ++id) {
        const int tensor = find(overrides.uids[id]);
        TensorLayout& layout = shapes.tensors[tensor];
        if (!layout.dims.empty())
            fail(ErrorCode::INVALID_VALUE, "the shape of {} is given twice",
                 describe(graph_.tensors[tensor]));
        layout = {overrides.dims[id], overrides.strides[id]};
        check_alone(tensor, layout);
    }

    for (const DimSymbols::Symbol& symbol : symbols_.symbols) shapes.extents.push_back(symbol.declared);
    std::vector<int> set_by(symbols_.symbols.size(), -1);
    for (int id = 0; id < std::ssize(graph_.tensors); ++id) {
        const TensorSpec& tensor = graph_.tensors[id];
        TensorLayout& layout = shapes.tensors[id];
        if (!tensor.is_virtual && layout.dims.empty()) layout = {tensor.dims, tensor.strides};
        for (std::size_t axis = 0; axis < layout.dims.size(); ++axis) {
            const int symbol = symbols_.by_tensor[id][axis];
            if (symbol < 0) continue;
            if (const int other = set_by[symbol]; other >= 0 && shapes.extents[symbol] != layout.dims[axis]) {
                fail(ErrorCode::INVALID_VALUE,
                     "{} has dims {}, but to match {} with dims {} its axis {} must have length {}",
                     describe(tensor), describe(layout.dims), describe(graph_.tensors[other]),
                     describe(shapes.tensors[other].dims), axis, shapes.extents[symbol]);
            }
            shapes.extents[symbol] = layout.dims[axis];
            set_by[symbol] = id;
        }
    }
    return shapes;
}

std::vector<int> ShapeRules::symbols_of(std::span<const VaryingDim> dims) const {
    std::vector<int> symbols;
    for (const VaryingDim& dim : dims) {
        const int id = find(dim.uid);
        const TensorSpec& tensor = graph_.tensors[id];
        if (dim.axis < 0 || dim.axis >= std::ssize(tensor.dims) || tensor.dims[dim.axis] == 1) {
            fail(ErrorCode::INVALID_VALUE, "axis {} of {} cannot vary: its declared dims are {}", dim.axis,
                 describe(tensor), describe(tensor.dims));
        }
        check_variable(id, dim.axis);
        const int symbol = symbols_.by_tensor[id][dim.axis];
        if (std::ranges::count(symbols, symbol) == 0) symbols.push_back(symbol);
    }
    return symbols;
}

}  // namespace hipfuse
