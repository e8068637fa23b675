#pragma once

#include <functional>
#include <span>

#include "codegen/graph/graph_spec.hpp"

// The extents of a whole graph.
namespace hipfuse {

/// A tensor's extents, or its dims if it has none.
Extents shape_of(const TensorSpec& tensor);

/// Visits those among a node's attributes.
template <class Node, class Visit>
    requires std::same_as<std::remove_const_t<Node>, NodeSpec>
void for_each_extent(Node& node, const Visit& visit) {
    const auto visit_attribute = [&]<class Attribute>(std::string_view /*name*/, Attribute& attribute) {
        if constexpr (std::is_same_v<std::remove_const_t<Attribute>, Extent>) visit(attribute);
    };
    std::visit([&]<class Op>(Op& op) { Op::attributes(op, visit_attribute); }, node.op);
}

/// Visits those of tensors, nodes and integers, but not of guards.
void for_each_extent(GraphSpec& graph, const std::function<void(Extent&)>& visit);

/// The extent with its value in place of each symbol that has only one.
Extent without_fixed_symbols(const Extent& extent, std::span<const Symbol> symbols);

/// The graph for narrower ranges of its symbols, and declared at their hints. Strides stay as they are.
GraphSpec narrowed(GraphSpec graph, std::vector<Symbol> symbols);

/// The graph with fixed shapes, for these values of its symbols. Strides stay as they are.
GraphSpec at_values(GraphSpec graph, std::span<const std::int64_t> values);

/// The graph with no symbols, at its declared shapes.
GraphSpec at_hints(GraphSpec graph);

}  // namespace hipfuse
