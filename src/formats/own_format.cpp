#include "src/formats/own_format.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/node_rules.hpp"

namespace hipfuse {
namespace {

enum Type : std::uint8_t { reshape, permute, slice, concat, gather, scatter };

bool is_own(const NodeSpec& node) {
    const auto* op = std::get_if<PointwiseOp>(&node.op);
    return is_addressing(node) ||
           (op != nullptr && op->mode >= PointwiseMode::ROUND && !op_name(node).empty());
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
        case gather: node.op = GatherOp{required(fields.axis, "axis")}; break;
        case scatter: node.op = ScatterOp{required(fields.axis, "axis")}; break;
        default: fail(ErrorCode::INVALID_VALUE, "node {:?} is of an unknown kind", node.name);
    }
}

bool needs_own_format(const GraphSpec& graph) { return std::ranges::any_of(graph.nodes, is_own); }

void check_own_version(std::int64_t version) {
    if (version < 1) fail(ErrorCode::INVALID_VALUE, "the graph has the invalid format version {}", version);
    if (version > own_format_version) {
        fail(ErrorCode::UNSUPPORTED_GRAPH_FORMAT,
             "the graph has format version {}, and this hipfuse reads up to version {}; use a newer hipfuse",
             version, own_format_version);
    }
}

void check_plain_hipdnn(const GraphSpec& graph) {
    const auto node = std::ranges::find_if(graph.nodes, is_own);
    if (node == graph.nodes.end()) return;
    fail(ErrorCode::GRAPH_NOT_SUPPORTED,
         "{} is hipfuse's own, so the graph must state its format version: \"{}\": {} in JSON",
         describe_node(*node), own_version_key, own_format_version);
}

}  // namespace hipfuse
