#include "src/model/resolve.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/addressing_rules.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/model/node_order.hpp"

namespace hipfuse {
namespace {

void check_unique_uids(const GraphSpec& graph) {
    std::vector<std::pair<std::int64_t, std::size_t>> uids;
    uids.reserve(graph.tensors.size());
    for (const TensorSpec& tensor : graph.tensors) uids.emplace_back(tensor.uid, uids.size());
    std::ranges::sort(uids);
    const auto first = std::ranges::adjacent_find(uids, {}, [](const auto& entry) { return entry.first; });
    if (first != uids.end()) {
        fail(ErrorCode::INVALID_VALUE, "{} and {} have the same uid",
             describe(graph.tensors[first[0].second]), describe(graph.tensors[first[1].second]));
    }
}

void check_tensors_present(const GraphSpec& graph, const NodeSpec& node) {
    const auto exists = [&](int tensor) { return tensor >= 0 && tensor < std::ssize(graph.tensors); };
    if (!exists(node.output)) fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no output", describe_node(node));
    const auto missing = std::ranges::find_if_not(node.inputs, exists);
    if (missing != node.inputs.end()) {
        const bool is_pointwise = std::holds_alternative<PointwiseOp>(node.op);
        fail(is_pointwise ? ErrorCode::INVALID_VALUE : ErrorCode::ATTRIBUTE_NOT_SET, "{} lacks input {}",
             describe_node(node), missing - node.inputs.begin());
    }
}

void apply_defaults(GraphSpec& graph) {
    for (const DataType type : {graph.io_type, graph.intermediate_type, graph.compute_type}) {
        if (type != DataType::NOT_SET && find_type(type) == nullptr) {
            fail(ErrorCode::INVALID_VALUE, "the graph has the unknown data type {}", static_cast<int>(type));
        }
    }
    for (TensorSpec& tensor : graph.tensors) {
        if (tensor.type == DataType::NOT_SET)
            tensor.type = tensor.is_virtual ? graph.intermediate_type : graph.io_type;
        if (is_scalar(tensor) && tensor.dims.empty() && tensor.strides.empty())
            tensor.dims = tensor.strides = {1};
        if (tensor.constant) tensor.constant = storable_constant(*tensor.constant, tensor.type);
    }
    for (NodeSpec& node : graph.nodes) {
        if (node.compute_type == DataType::NOT_SET) node.compute_type = graph.compute_type;
        if (node.compute_type == DataType::NOT_SET && is_addressing(node))
            node.compute_type = DataType::FLOAT;
    }
}

void check_graph_inputs(const GraphSpec& graph) {
    const std::vector<int> producers = find_producers(graph);
    for (std::size_t index = 0; index < graph.tensors.size(); ++index) {
        if (producers[index] < 0) check_tensor(graph.tensors[index]);
    }
    for (const NodeSpec& node : graph.nodes) {
        for (const int input : node.inputs) {
            if (producers[input] < 0 && graph.tensors[input].is_virtual) {
                fail(ErrorCode::INVALID_VALUE, "{} reads {}, which is virtual but is written by no node",
                     describe_node(node), describe(graph.tensors[input]));
            }
        }
    }
}

}  // namespace

GraphSpec resolve_graph(GraphSpec graph) {
    check_node_count(graph.nodes.size());
    check_tensor_count(graph.tensors.size());
    check_unique_uids(graph);
    for (const NodeSpec& node : graph.nodes) check_tensors_present(graph, node);
    sort_nodes(graph);
    apply_defaults(graph);
    check_graph_inputs(graph);
    check_scatter_targets(graph);
    for (const NodeSpec& node : graph.nodes) {
        const TensorSpec& output = graph.tensors[node.output];
        if (is_addressing(node)) {
            resolve_addressing(node, graph.tensors);
        } else {
            check_node_operands(node, graph.tensors);
            infer_node_output(node, graph.tensors);
        }
        check_tensor(output);
        check_writable(output);
        check_index_axis(node, output);
        check_bitcast_sizes(node, graph.tensors);
        check_compute_type(node);
    }
    return graph;
}

}  // namespace hipfuse
