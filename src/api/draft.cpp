#include "src/api/draft.hpp"

#include <utility>

#include "codegen/graph/extents.hpp"
#include "src/api/lowering.hpp"
#include "src/model/linked_dims.hpp"

namespace hipfuse::detail {

Draft::Draft(GraphSpec graph) : builder_(std::move(graph)), published_nodes_(builder_.graph().nodes.size()) {
    for (const TensorSpec& tensor : builder_.graph().tensors) remember(lift_tensor(tensor));
}

void Draft::remember(TensorPtr object) {
    tensors_.emplace(object.get(), static_cast<int>(objects_.size()));
    objects_.push_back(std::move(object));
}

int Draft::tensor_of(const TensorPtr& object) {
    if (!tensors_.contains(object.get())) {
        builder_.add(lower_tensor(*object));
        remember(object);
    }
    const int index = tensors_.at(object.get());
    TensorSpec& tensor = builder_.tensor(index);
    if (tensor.extents.empty()) tensor.extents = free_extents(builder_.symbols(), tensor.dims);
    tensor.type = object->get_data_type();
    return index;
}

std::vector<std::size_t> Draft::publish() {
    const GraphSpec& graph = builder_.graph();
    while (objects_.size() < graph.tensors.size()) {
        remember(lift_tensor(graph.tensors[objects_.size()]));
        objects_.back()->clear_uid();
    }
    std::vector<std::size_t> nodes;
    while (published_nodes_ < graph.nodes.size()) nodes.push_back(published_nodes_++);
    return nodes;
}

void Draft::complete(const TensorPtr& object, TensorSpec& tensor) const {
    const auto entry = tensors_.find(object.get());
    if (entry == tensors_.end()) return;
    const TensorSpec& own = builder_.graph().tensors[entry->second];
    tensor.is_literal = own.is_literal && tensor.constant;
    tensor.extents = own.extents;
    tensor.size = own.size;
}

void Draft::complete(GraphSpec& graph) const {
    const Symbols& symbols = builder_.symbols();
    for_each_extent(graph, [&](Extent& extent) { extent = symbols.simplified(extent); });
    graph.symbols = symbols.all();
    graph.guards = symbols.guards();
}

}  // namespace hipfuse::detail
