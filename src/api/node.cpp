#include <hipfuse/node.hpp>

#include "codegen/graph/extents.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/shape_inference.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/api/guarded.hpp"
#include "src/api/lowering.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse {
namespace {

/// Applies one of the graph's own rules to a graph of this node alone.
template <class NodeAttributes>
Error apply_rule(void (*rule)(Lowering&, const NodeSpec&), const NodeAttributes& attributes) {
    return guarded([&] {
        Lowering lone;
        lone.add(attributes);
        lone.number_tensors();
        const NodeSpec& node = lone.spec.nodes.front();
        naming_node(node, lone.spec.tensors, [&] { rule(lone, node); });
    });
}

Dims inferred_dims(const GraphSpec& lone, const NodeSpec& node) {
    std::vector<Extents> inputs;
    for (const int input : node.inputs) inputs.push_back(shape_of(lone.tensors[input]));
    Symbols none;
    return hints_of(none, infer_shape(none, node.op, inputs, shape_of(lone.tensors[node.output])));
}

void check_operands(Lowering& lone, const NodeSpec& node) {
    if (node.output < 0) fail(ErrorCode::ATTRIBUTE_NOT_SET, "it has no output");
    const bool is_reduction = std::holds_alternative<ReductionOp>(node.op);
    check_mode(node);
    if (is_reduction && node.inputs.empty()) fail(ErrorCode::ATTRIBUTE_NOT_SET, "it lacks input 0");
    check_operand_count(node);
    const auto has_dims = [&](int tensor) { return !lone.spec.tensors[tensor].dims.empty(); };
    if (is_reduction || has_dims(node.output)) check_tensors_present(lone.spec, node);
    if (has_dims(node.output) && (!is_reduction || has_dims(node.inputs[0]))) inferred_dims(lone.spec, node);
}

void infer_output(Lowering& lone, const NodeSpec& node) {
    const bool is_reduction = std::holds_alternative<ReductionOp>(node.op);
    if (node.inputs.empty() || node.output < 0) {
        fail(is_reduction ? ErrorCode::ATTRIBUTE_NOT_SET : ErrorCode::INVALID_VALUE, "{}",
             node.inputs.empty() ? "it lacks input 0" : "it has no output");
    }
    check_tensors_present(lone.spec, node);
    TensorSpec& output = lone.spec.tensors[node.output];
    if (output.dims.empty()) {
        for (const int input : node.inputs) {
            if (const TensorSpec& own = lone.spec.tensors[input]; own.dims.empty() && !is_reduction)
                fail(ErrorCode::ATTRIBUTE_NOT_SET, "{} has no dims", describe(own));
        }
        output.dims = inferred_dims(lone.spec, node);
    }
    check_dims(output);
    if (output.strides.empty()) output.strides = default_strides(node, lone.spec.tensors);
    lone.write_back();
}

void check_type(Lowering& /*lone*/, const NodeSpec& node) { check_compute_type(node); }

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
