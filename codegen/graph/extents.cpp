#include "codegen/graph/extents.hpp"

#include <algorithm>
#include <type_traits>

#include "codegen/graph/constants.hpp"

namespace hipfuse {

Extents shape_of(const TensorSpec& tensor) {
    return tensor.extents.empty() ? Extents(tensor.dims.begin(), tensor.dims.end()) : tensor.extents;
}

void for_each_extent(GraphSpec& graph, const std::function<void(Extent&)>& visit) {
    for (TensorSpec& tensor : graph.tensors) {
        std::ranges::for_each(tensor.extents, std::cref(visit));
        if (tensor.size) visit(*tensor.size);
    }
    for (NodeSpec& node : graph.nodes) for_each_extent(node, visit);
    std::ranges::for_each(graph.integers, std::cref(visit));
}

Extent without_fixed_symbols(const Extent& extent, std::span<const Symbol> symbols) {
    return extent.substituted([&](int id) {
        return symbols[id].least == symbols[id].most ? symbols[id].hint : Extent::symbol(id);
    });
}

GraphSpec narrowed(GraphSpec graph, std::vector<Symbol> symbols) {
    const Symbols known(symbols);
    for_each_extent(graph, [&](Extent& extent) { extent = without_fixed_symbols(extent, symbols); });
    for (TensorSpec& tensor : graph.tensors) {
        std::ranges::transform(tensor.extents, tensor.dims.begin(),
                               [&](const Extent& own) { return known.hint(own); });
    }
    graph.symbols = std::move(symbols);
    return graph;
}

GraphSpec at_values(GraphSpec graph, std::span<const std::int64_t> values) {
    for_each_extent(graph, [&](Extent& extent) { extent = extent.at(values); });
    for (TensorSpec& tensor : graph.tensors) {
        std::ranges::transform(tensor.extents, tensor.dims.begin(), &Extent::constant);
        if (tensor.size) tensor.constant = constant_from(DataType::INT64, tensor.size->constant());
        tensor.extents = {};
        tensor.size.reset();
    }
    graph.symbols = {};
    graph.guards = {};
    graph.integers = {};
    graph.override_shape_enabled = false;
    return graph;
}

GraphSpec at_hints(GraphSpec graph) {
    Dims hints;
    for (const Symbol& symbol : graph.symbols) hints.push_back(symbol.hint);
    return at_values(std::move(graph), hints);
}

}  // namespace hipfuse
