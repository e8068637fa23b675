#pragma once

#include <hipfuse/graph.hpp>
#include <span>
#include <unordered_map>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

// Between the API's shared objects and the plain GraphSpec that the rules and the compiler take.
namespace hipfuse {

TensorSpec lower_tensor(const TensorAttributes& tensor);
PointwiseOp lower_op(const PointwiseAttributes& attributes);
TensorPtr lift_tensor(const TensorSpec& spec);

/// `tensors` are those of the node's graph, by index.
detail::AnyAttributes lift_node(const NodeSpec& node, std::span<const TensorPtr> tensors);

/// Builds up a GraphSpec, and remembers the object behind each of its tensors.
class Lowering {
public:
    GraphSpec spec;
    std::vector<TensorPtr> tensors;

    /// The tensor's index, or -1 for null.
    int add(const TensorPtr& tensor);
    void add(const PointwiseAttributes& attributes);
    void add(const ReductionAttributes& attributes);
    void add(const std::shared_ptr<const detail::AddressingNode>& addressing);

    /// Gives the lowest free uids to the tensors that have none, in `spec` alone.
    void number_tensors();

    /// Copies what was inferred in `spec` to the user's objects.
    void write_back() const;

private:
    template <class NodeAttributes>
    void add_node(const NodeAttributes& attributes, const decltype(NodeSpec::op)& op);

    std::unordered_map<const TensorAttributes*, int> indices_;
};

}  // namespace hipfuse
