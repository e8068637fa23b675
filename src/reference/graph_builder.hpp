#pragma once

#include <string>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/number.hpp"

namespace hipfuse::reference {

/// The element types that a tensor may have.
std::vector<DataType> element_types();
std::vector<DataType> compute_types();

/// Writes a resolved graph node by node, for checks. It validates nothing. Tensors go by their indices, and
/// strides that are left out are packed.
class GraphBuilder {
public:
    using Op = decltype(NodeSpec::op);

    explicit GraphBuilder(std::string name = "check", DataType compute_type = DataType::FLOAT);

    int input(DataType type, const Dims& dims, const Dims& strides = {});
    int constant(DataType type, Real value);
    int runtime_scalar(DataType type);

    /// The compute type of the nodes that follow.
    void compute_in(DataType type) { compute_type_ = type; }

    /// A virtual tensor, by default of the compute type and the dims that its inputs broadcast to.
    int apply(const PointwiseOp& op, const std::vector<int>& inputs, DataType type = DataType::NOT_SET,
              const Dims& dims = {});
    int apply(PointwiseMode mode, const std::vector<int>& inputs, DataType type = DataType::NOT_SET) {
        return apply(PointwiseOp{mode}, inputs, type);
    }
    int reduce(ReductionMode mode, int input, const Dims& dims, DataType type = DataType::NOT_SET);
    int scan(ReductionMode mode, int input, std::int64_t axis, DataType type = DataType::NOT_SET);
    /// A view, a gather or a scatter, by default of its first input's type.
    int address(Op op, const std::vector<int>& inputs, const Dims& dims, DataType type = DataType::NOT_SET);

    /// Makes a node's result an output of the graph, and returns it.
    int output(int tensor, const Dims& strides = {});

    Dims broadcast_dims(const std::vector<int>& tensors) const;
    TensorSpec& tensor(int index) { return graph_.tensors[index]; }
    const GraphSpec& graph() const { return graph_; }

private:
    int add_node(NodeSpec node, DataType type, const Dims& dims);

    GraphSpec graph_;
    DataType compute_type_;
};

}  // namespace hipfuse::reference
