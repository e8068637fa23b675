#include "src/formats/own_format.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/node_rules.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse {
namespace {

enum Type : std::uint8_t { reshape, permute, slice, concat, gather, scatter };

// A number that names nothing counts as hipDNN's, and is refused when the graph is resolved.
int version_of(DataType type) { return type > DataType::FP8_E5M2_FNUZ && find_type(type) != nullptr ? 2 : 0; }

int version_of_op(const NodeSpec& node) {
    if (op_name(node).empty()) return 0;
    if (const auto* op = std::get_if<PointwiseOp>(&node.op))
        return op->mode < PointwiseMode::ROUND ? 0 : op->mode <= PointwiseMode::SHIFT_RIGHT_LOGICAL ? 1 : 2;
    if (const auto* op = std::get_if<ReductionOp>(&node.op))
        return op->mode <= ReductionMode::MUL_NO_ZEROS ? 0 : 2;
    NodeSpec read_back;
    set_addressing(read_back, addressing_fields(node));
    const bool has_base = std::holds_alternative<ScatterOp>(node.op) && node.inputs.size() > 2;
    return read_back.op == node.op && !has_base ? 1 : 2;
}

int version_of(const NodeSpec& node) { return std::max(version_of_op(node), version_of(node.compute_type)); }

int version_of(const TensorSpec& tensor) {
    if (tensor.size) return 2;
    return std::max(version_of(tensor.type), tensor.constant ? version_of(tensor.constant->type) : 0);
}

}  // namespace

AddressingFields addressing_fields(const NodeSpec& node) {
    if (const auto* op = std::get_if<PermuteOp>(&node.op)) return {.type = permute, .order = op->order};
    if (const auto* op = std::get_if<SliceOp>(&node.op))
        return {slice, op->axis, op->start.constant(), op->step};
    if (const auto* op = std::get_if<ConcatOp>(&node.op)) return {concat, op->axis};
    if (const auto* op = std::get_if<GatherOp>(&node.op)) return {gather, op->axis};
    if (const auto* op = std::get_if<ScatterOp>(&node.op)) return {scatter, op->axis};
    return {reshape};
}

void set_addressing(NodeSpec& node, const AddressingFields& fields) {
    const auto required = [&](const std::optional<std::int64_t>& field, std::string_view key) {
        if (!field) fail(ErrorCode::INVALID_VALUE, "node {:?} has no \"{}\"", node.name, key);
        return *field;
    };
    switch (fields.type) {
        case reshape: node.op = ReshapeOp{}; break;
        case permute: node.op = PermuteOp{fields.order}; break;
        case slice:
            node.op = SliceOp{required(fields.axis, "axis"), required(fields.start, "start"),
                              fields.step.value_or(1)};
            break;
        case concat: node.op = ConcatOp{required(fields.axis, "axis")}; break;
        case gather: node.op = GatherOp{required(fields.axis, "axis"), OutOfRange::SKIP}; break;
        case scatter: node.op = ScatterOp{required(fields.axis, "axis"), OutOfRange::SKIP}; break;
        default: fail(ErrorCode::INVALID_VALUE, "node {:?} is of an unknown kind", node.name);
    }
}

int lowest_format_version(const GraphSpec& graph) {
    int version = std::max(
        {version_of(graph.io_type), version_of(graph.intermediate_type), version_of(graph.compute_type)});
    for (const TensorSpec& tensor : graph.tensors) version = std::max(version, version_of(tensor));
    for (const NodeSpec& node : graph.nodes) version = std::max(version, version_of(node));
    return version < 2 && (graph.symbols.empty() || dims_tell_extents(graph)) ? version : 2;
}

void check_own_version(std::int64_t version) {
    if (version < 1) fail(ErrorCode::INVALID_VALUE, "the graph has the invalid format version {}", version);
    if (version > newest_format_version) {
        fail(ErrorCode::UNSUPPORTED_GRAPH_FORMAT,
             "the graph has format version {}, and this hipfuse reads up to version {}; use a newer hipfuse",
             version, newest_format_version);
    }
}

void check_plain_hipdnn(const GraphSpec& graph) {
    if (lowest_format_version(graph) == 0) return;
    const auto node = std::ranges::find_if(graph.nodes, version_of_op);
    fail(ErrorCode::GRAPH_NOT_SUPPORTED,
         "{} is hipfuse's own, so the graph must state its format version: \"{}\": 1 in JSON",
         node == graph.nodes.end() ? "a data type" : describe_node(*node), own_version_key);
}

}  // namespace hipfuse
