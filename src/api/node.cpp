#include <hipfuse/node.hpp>

#include "codegen/graph/node_rules.hpp"
#include "src/api/guarded.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse {
namespace {

/// Applies one of the graph's own rules to a graph of this node alone.
template <class NodeAttributes>
Error apply_rule(void (*rule)(Lowering&), const NodeAttributes& attributes) {
    return guarded([&] {
        Lowering lone;
        lone.add(attributes);
        lone.number_tensors();
        rule(lone);
    });
}

void check_operands(Lowering& lone) { check_node_operands(lone.spec.nodes.front(), lone.spec.tensors); }

void infer_output(Lowering& lone) {
    infer_node_output(lone.spec.nodes.front(), lone.spec.tensors);
    lone.write_back();
}

void check_type(Lowering& lone) { check_compute_type(lone.spec.nodes.front()); }

}  // namespace

Error PointwiseNode::pre_validate_node() const { return apply_rule(check_operands, attributes); }

Error PointwiseNode::infer_properties_node() {
    attributes.fill_from_context(graph_attributes);
    return apply_rule(infer_output, attributes);
}

Error PointwiseNode::post_validate_node() const { return apply_rule(check_type, attributes); }

Error ReductionNode::pre_validate_node() const { return apply_rule(check_operands, attributes); }

Error ReductionNode::infer_properties_node() {
    attributes.fill_from_context(graph_attributes);
    return apply_rule(infer_output, attributes);
}

Error ReductionNode::post_validate_node() const { return apply_rule(check_type, attributes); }

}  // namespace hipfuse
