#include "src/reference/graph_builder.hpp"

#include <utility>

namespace hipfuse::reference {

std::vector<DataType> element_types() {
    std::vector<DataType> types;
    for (const TypeInfo& info : data_types()) {
        if (info.bytes != 0) types.push_back(info.type);
    }
    return types;
}

std::vector<DataType> compute_types() {
    using enum DataType;
    return {FLOAT, DOUBLE, HALF, BFLOAT16, INT32, INT64, UINT32, UINT64, BOOLEAN};
}

GraphBuilder::GraphBuilder(std::string name, DataType compute_type)
    : graph_{std::move(name), DataType::FLOAT, DataType::FLOAT, DataType::FLOAT},
      compute_type_(compute_type) {}

int GraphBuilder::input(DataType type, const Dims& dims, const Dims& strides) {
    const auto index = static_cast<int>(graph_.tensors.size());
    graph_.tensors.push_back({index + 1, "t" + std::to_string(index), type, dims,
                              strides.empty() ? packed_strides(dims) : strides});
    return index;
}

int GraphBuilder::constant(DataType type, Real value) {
    const int index = input(type, {1});
    // hipDNN's files have constants of few types.
    const DataType wide = size_of(type) < 4   ? widest_type(register_of(type))
                          : is_floating(type) ? type
                                              : DataType::INT64;
    const DataType stored =
        type == DataType::BOOLEAN || type == DataType::UINT8 || type == DataType::INT32 ? type : wide;
    tensor(index).constant = Constant{stored, encode(stored, value)};
    return index;
}

int GraphBuilder::runtime_scalar(DataType type) {
    const int index = input(type, {1});
    tensor(index).is_runtime_scalar = true;
    return index;
}

Dims GraphBuilder::broadcast_dims(const std::vector<int>& tensors) const {
    Dims dims;
    for (const int index : tensors) {
        const Dims& own = graph_.tensors[index].dims;
        while (dims.size() < own.size()) dims.insert(dims.begin(), 1);
        for (std::size_t axis = 0; axis < own.size(); ++axis) {
            if (own[axis] != 1) dims[dims.size() - own.size() + axis] = own[axis];
        }
    }
    return dims;
}

int GraphBuilder::apply(const PointwiseOp& op, const std::vector<int>& inputs, DataType type,
                        const Dims& dims) {
    return add_node({.op = op, .inputs = inputs}, type, dims.empty() ? broadcast_dims(inputs) : dims);
}

int GraphBuilder::reduce(ReductionMode mode, int input, const Dims& dims, DataType type) {
    return add_node({.op = ReductionOp{mode}, .inputs = {input}}, type, dims);
}

int GraphBuilder::scan(ReductionMode mode, int input, std::int64_t axis, DataType type) {
    return add_node({.op = ScanOp{mode, axis}, .inputs = {input}}, type, Dims(tensor(input).dims));
}

int GraphBuilder::address(Op op, const std::vector<int>& inputs, const Dims& dims, DataType type) {
    return add_node({.op = std::move(op), .inputs = inputs},
                    type == DataType::NOT_SET ? tensor(inputs[0]).type : type, dims);
}

int GraphBuilder::add_node(NodeSpec node, DataType type, const Dims& dims) {
    node.name = "n" + std::to_string(graph_.nodes.size());
    node.compute_type = compute_type_;
    node.output = input(type == DataType::NOT_SET ? compute_type_ : type, dims);
    tensor(node.output).is_virtual = true;
    return graph_.nodes.emplace_back(std::move(node)).output;
}

int GraphBuilder::output(int tensor, const Dims& strides) {
    graph_.tensors[tensor].is_virtual = false;
    if (!strides.empty()) graph_.tensors[tensor].strides = strides;
    return tensor;
}

}  // namespace hipfuse::reference
