#include "src/model/resolve.hpp"

#include <algorithm>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/limits.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/model/linked_dims.hpp"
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

/// Files and callers may say anything, and the compiler relies on the dims being the extents at the hints.
void check_extents(const GraphSpec& graph) {
    const Symbols symbols(graph.symbols);
    for (const Symbol& symbol : graph.symbols) {
        if (symbol.hint < symbol.least || symbol.hint > symbol.most)
            fail(ErrorCode::INVALID_VALUE, "a symbol's hint, {}, is outside its bounds", symbol.hint);
    }
    for (const Guard& guard : graph.guards) {
        if (!Guard{symbols.hint(guard.extent), guard.is}.holds_at({}))
            fail(ErrorCode::INVALID_VALUE, "the guard {} fails at the declared shapes", to_text(guard));
    }
    for (const TensorSpec& tensor : graph.tensors) {
        if (!tensor.extents.empty() && hints_of(symbols, tensor.extents) != tensor.dims) {
            fail(ErrorCode::INVALID_VALUE, "{} has the dims {}, but was made with {}", describe(tensor),
                 describe(tensor.dims), describe(hints_of(symbols, tensor.extents)));
        }
        if (tensor.size && tensor.constant != constant_from(DataType::INT64, symbols.hint(*tensor.size)))
            fail(ErrorCode::INVALID_VALUE, "{} is a size, so it cannot have another value", describe(tensor));
    }
}

}  // namespace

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

void naming_node(const NodeSpec& node, std::span<const TensorSpec> tensors,
                 const std::function<void()>& rule) {
    constexpr std::size_t most_named = 4;
    try {
        rule();
    } catch (const Failure& failure) {
        std::string named;
        for (const int input : std::span(node.inputs).first(std::min(most_named, node.inputs.size()))) {
            if (input >= 0) named += (named.empty() ? ", from " : " and ") + describe(tensors[input]);
        }
        if (node.output >= 0) named += ", to " + describe(tensors[node.output]);
        fail(failure.code(), "{}{}: {}", describe_node(node), named, failure.what());
    }
}

GraphSpec resolve_graph(GraphSpec graph) {
    check_node_count(graph.nodes.size());
    check_tensor_count(graph.tensors.size());
    check_unique_uids(graph);
    for (const NodeSpec& node : graph.nodes) check_tensors_present(graph, node);
    sort_nodes(graph);
    apply_defaults(graph);
    check_graph_inputs(graph);
    check_extents(graph);

    const bool varies = graph.override_shape_enabled || std::ranges::any_of(graph.tensors, is_size);
    if (!varies) graph = at_hints(std::move(graph));
    const std::vector<int> producers = find_producers(graph);
    const std::vector<NodeSpec> nodes = std::exchange(graph.nodes, {});
    Builder builder(std::move(graph));
    for (int id = 0; varies && id < std::ssize(producers); ++id) {
        TensorSpec& tensor = builder.tensor(id);
        if (producers[id] < 0 && tensor.extents.empty())
            tensor.extents = free_extents(builder.symbols(), tensor.dims);
    }
    for (const NodeSpec& node : nodes) {
        naming_node(node, builder.graph().tensors, [&] {
            const TensorSpec& output = builder.tensor(node.output);
            if (varies && output.extents.empty() && !output.dims.empty()) link_output(builder, node);
            builder.add(node);
        });
    }
    return builder.finish();
}

bool dims_tell_extents(const GraphSpec& graph) {
    if (graph.tensors.empty() || graph.tensors[0].extents.empty()) return true;
    GraphSpec plain = at_hints(graph);
    plain.override_shape_enabled = graph.override_shape_enabled;
    return resolve_graph(std::move(plain)) == graph;
}

}  // namespace hipfuse
