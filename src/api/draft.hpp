#pragma once

#include <hipfuse/graph.hpp>
#include <unordered_map>
#include <vector>

#include "codegen/graph/builder.hpp"

namespace hipfuse::detail {

/// The part of a Graph that expressions or a file made: a core graph, and the user's object for each of its
/// tensors. The user may change the objects, so a build reads them again.
class Draft {
public:
    explicit Draft(GraphSpec graph);

    Builder& builder() { return builder_; }
    const Builder& builder() const { return builder_; }
    const TensorPtr& object(int tensor) const { return objects_[tensor]; }

    /// The index of an object's tensor. One from elsewhere is taken in; it must have its type and dims.
    int tensor_of(const TensorPtr& object);

    /// Makes objects for the new tensors, and gives the numbers of the new nodes.
    std::vector<std::size_t> publish();

    /// Each adds what the objects cannot hold.
    void complete(const TensorPtr& object, TensorSpec& tensor) const;
    void complete(GraphSpec& graph) const;

private:
    void remember(TensorPtr object);

    Builder builder_;
    std::vector<TensorPtr> objects_;
    std::unordered_map<const TensorAttributes*, int> tensors_;
    std::size_t published_nodes_;
};

}  // namespace hipfuse::detail
