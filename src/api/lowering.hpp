#pragma once

#include <hipfuse/graph.hpp>
#include <unordered_map>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

// Between the API's shared objects and the plain GraphSpec that the rules and the compiler take.
namespace hipfuse {

TensorSpec lower_tensor(const TensorAttributes& tensor);
PointwiseOp lower_op(const PointwiseAttributes& attributes);
TensorPtr lift_tensor(const TensorSpec& spec);

/// Builds up a GraphSpec, and remembers the object behind each of its tensors.
class Lowering {
public:
    explicit Lowering(const detail::Draft* draft = nullptr) : draft_(draft) {}

    GraphSpec spec;
    std::vector<TensorPtr> tensors;

    /// The tensor's index, or -1 for null.
    int add(const TensorPtr& tensor);
    void add(const PointwiseAttributes& attributes);
    void add(const ReductionAttributes& attributes);
    /// A node of the draft.
    void add(std::size_t drafted);

    /// Gives the lowest free uids to the tensors that have none, in `spec` alone.
    void number_tensors();

    /// Copies what was inferred in `spec` to the user's objects.
    void write_back() const;

private:
    template <class NodeAttributes>
    void add_node(const NodeAttributes& attributes, const NodeOp& op);

    const detail::Draft* draft_;
    std::unordered_map<const TensorAttributes*, int> indices_;
};

}  // namespace hipfuse
