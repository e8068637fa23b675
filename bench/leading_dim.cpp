#include "bench/leading_dim.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/extents.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse::bench {

LeadingDim::LeadingDim(const GraphSpec& graph) : graph_(graph) {
    graph_.override_shape_enabled = true;
    graph_ = resolve_graph(std::move(graph_));
    const std::vector<TensorRole> roles = tensor_roles(graph);
    std::int64_t largest = 1;
    for (std::size_t id = 0; id < roles.size(); ++id) {
        const TensorSpec& tensor = graph.tensors[id];
        if ((roles[id] != TensorRole::input && roles[id] != TensorRole::output) ||
            volume(tensor.dims) <= largest)
            continue;
        largest = volume(tensor.dims);
        const auto axis =
            std::ranges::find_if(tensor.dims, [](std::int64_t dim) { return dim > 1; }) - tensor.dims.begin();
        varying_ = {Signature(graph_).positions[id], axis};
        const std::vector<int> symbols = graph_.tensors[id].extents[axis].symbols();
        symbol_ = symbols.empty() ? -1 : symbols[0];
    }
    if (symbol_ < 0) fail(ErrorCode::INVALID_VALUE, "the graph has no leading dim that can vary");
}

GraphSpec LeadingDim::declared() const {
    GraphSpec graph = at_hints(graph_);
    graph.override_shape_enabled = true;
    for (std::size_t id = 0; id < graph.tensors.size(); ++id) {
        TensorSpec& tensor = graph.tensors[id];
        for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
            if (graph_.tensors[id].extents[axis] != Extent::symbol(symbol_)) continue;
            const std::int64_t span = tensor.strides[axis] * length();
            for (std::int64_t& stride : tensor.strides) stride *= span > 0 && stride >= span ? 2 : 1;
            tensor.dims[axis] *= 2;
        }
    }
    return graph;
}

LeadingDim::Lists LeadingDim::at(std::int64_t length) const {
    const std::vector<TensorRole> roles = tensor_roles(graph_);
    Lists lists;
    for (std::size_t id = 0; id < roles.size(); ++id) {
        const Extents& extents = graph_.tensors[id].extents;
        const bool is_in_memory = roles[id] == TensorRole::input || roles[id] == TensorRole::output;
        if (!is_in_memory || std::ranges::count(extents, Extent::symbol(symbol_)) == 0) continue;
        const TensorSpec& tensor = graph_.tensors[id];
        lists.uids.push_back(tensor.uid);
        lists.strides.push_back(tensor.strides);
        Dims& dims = lists.dims.emplace_back(tensor.dims);
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            if (extents[axis] == Extent::symbol(symbol_)) dims[axis] = length;
        }
    }
    return lists;
}

}  // namespace hipfuse::bench
