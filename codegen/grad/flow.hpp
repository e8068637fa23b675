#pragma once

#include <optional>
#include <vector>

#include "codegen/graph/builder.hpp"

// A graph as gradients see it.
namespace hipfuse::grad {

using Value = Builder::Value;
using Values = Builder::Values;

/// A node, or what stands in for it.
struct Step : StandIn {
    int output = -1;
    DataType compute_type = DataType::NOT_SET;

    /// Null for another kind or form.
    template <class Op>
    const Op* as() const {
        return form == Form::node ? std::get_if<Op>(&op) : nullptr;
    }
};

Step step_of(const Builder& builder, const NodeSpec& node);

/// Whether a gradient passes from the step's result to one of its inputs.
bool is_differentiable(const Builder& builder, const Step& step, std::size_t input);

/// By tensor, whether it is a variable or has a differentiable path from one.
std::vector<bool> active_tensors(const Builder& builder, const Values& variables);

/// Finds the node of a tensor in a graph that grows.
class Producers {
public:
    explicit Producers(const Builder& builder) : builder_(builder) {}

    std::optional<NodeSpec> node_of(int tensor) const;
    /// Nothing if the tensor has a stand-in, so that no shortcut leaves that out.
    std::optional<NodeSpec> plain_node_of(int tensor) const;

private:
    const Builder& builder_;
    mutable std::vector<int> nodes_;  // by tensor
    mutable std::size_t seen_ = 0;
};

/// The steps that lie between some variables and some results.
struct Flow {
    Flow(const Builder& builder, const Values& results, const Values& variables);

    std::vector<Step> steps;    // in the graph's order
    std::vector<bool> carries;  // by tensor: whether it is on such a path
    std::vector<bool> is_result;
    std::vector<bool> is_variable;
};

/// If a reshape only adds or drops axes of length 1, the axis that one of its source's becomes.
std::optional<std::int64_t> axis_after_reshape(const Extents& source, const Extents& result,
                                               std::int64_t axis);

}  // namespace hipfuse::grad
