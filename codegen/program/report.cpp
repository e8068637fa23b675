#include "codegen/program/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/base/text.hpp"
#include "codegen/base/types.hpp"
#include "codegen/fusion/lower.hpp"
#include "codegen/fusion/stages.hpp"
#include "codegen/schedule/print.hpp"

namespace hipfuse {
namespace {

std::string_view describe_access(const Variant& variant, const Access& access,
                                 const Geometry::Operand& layout) {
    if (access.staging >= 0) return "staged";
    if (access.has_slab()) return "slab";
    if (access.padded_row.index >= 0) return "padded";
    if (access.strip.exists()) return "strip";
    if (layout.is_combined) return "combined";
    if (access.chunk.run >= 0) return variant.pack > 1 && access.chunk.run > 0 ? "transposed" : "vector";
    if (layout.strides[0].is(0)) return layout.indices.empty() ? "splat" : "indexed";
    return layout.strides[0].bound * layout.ways == 1 ? "scalar" : "strided";
}

/// The tensor that a buffer is, or that it holds some form of.
int tensor_in(const GraphSpec& spec, const ir::Graph& graph, int buffer) {
    if (buffer < std::ssize(spec.tensors)) return buffer;
    const ir::Spill* spill = graph.find_spill(buffer);
    return spec.nodes[spill != nullptr ? spill->node : graph.values[buffer - first_value_buffer(graph)].node]
        .output;
}

/// A view, or a node that only passes a value on, can vanish into the windows of its users. It goes with
/// them.
void add_vanished_nodes(const GraphSpec& spec, std::vector<KernelReport>& reports) {
    if (std::ranges::none_of(spec.nodes, is_addressing)) return;
    std::vector<int> unplaced_writer(spec.tensors.size(), -1);
    for (int node = 0; node < std::ssize(spec.nodes); ++node) unplaced_writer[spec.nodes[node].output] = node;
    for (const KernelReport& report : reports) {
        for (const int node : report.nodes) unplaced_writer[spec.nodes[node].output] = -1;
    }
    for (KernelReport& report : reports) {
        for (std::size_t next = 0; next < report.nodes.size(); ++next) {
            for (const int input : spec.nodes[report.nodes[next]].inputs) {
                if (const int node = std::exchange(unplaced_writer[input], -1); node >= 0)
                    report.nodes.push_back(node);
            }
        }
        std::ranges::sort(report.nodes);
    }
}

KernelReport report_layout(const GraphSpec& spec, const ir::Graph& graph, const Kernel& kernel,
                           const BoundKernel& bound) {
    const Variant& variant = bound.instance.variant;
    KernelReport report{.kind = std::string(variant.kind),
                        .schedule = print_runs(variant),
                        .index_bits = variant.index_bits,
                        .shared_bytes = variant.shared_bytes()};
    for (const Variant::Run& run : variant.runs) report.elements_per_lane *= run.factors.per_lane();
    for (const Geometry::Axis& axis : bound.geometry.axes) {
        report.axes.insert(report.axes.begin(), {axis.extent.value, axis.is_row || axis.is_split});
    }
    for (std::size_t id = 0; id < kernel.operands.size(); ++id) {
        const Kernel::Operand& operand = kernel.operands[id];
        if (operand.buffer < 0 || operand.is_status) continue;
        if (operand.shares >= 0 && bound.geometry.operands[id].footprint == 0) continue;
        // Windows that interleave make one access between them.
        if (variant.accesses[id].phase > 0 && variant.accesses[id].chunk.run >= 0) continue;
        const Geometry::Operand& layout = bound.geometry.operands[id];
        KernelReport::Operand& entry = report.operands.emplace_back();
        entry = {tensor_in(spec, graph, operand.buffer), operand.buffer >= std::ssize(spec.tensors),
                 operand.is_written};
        for (const Size& stride : layout.strides)
            entry.strides.insert(entry.strides.begin(), stride.value * layout.ways);
        entry.type = operand.type;
        entry.access = describe_access(variant, variant.accesses[id], layout);
        entry.access_bytes = variant.accesses[id].chunk.width * size_of(operand.type) *
                             (variant.accesses[id].chunk.run >= 0 ? layout.ways : 1);
        entry.access_bytes *= variant.accesses[id].padded_row.width;
        if (variant.accesses[id].has_slab()) entry.access_bytes = piece_bytes;
        if (variant.accesses[id].padded_row.is_strip || variant.accesses[id].strip.exists())
            entry.access_bytes = std::max(size_of(operand.type), word_bytes);
        (operand.is_written ? report.bytes_written : report.bytes_read) +=
            layout.footprint * (operand.is_partial ? bound.instance.partials.value : 1);
    }
    return report;
}

}  // namespace

std::vector<KernelReport> report_kernels(const GraphSpec& spec, const FusedGraph& fused,
                                         const std::vector<BoundKernel>& bound) {
    // A node that changes nothing, or repeats another, has no value of its own.
    const ir::Graph& graph = fused.graph;
    std::vector<std::vector<int>> nodes_of(graph.values.size());
    for (int node = 0; node < std::ssize(graph.node_results); ++node) {
        if (graph.node_results[node] >= 0) nodes_of[graph.node_results[node]].push_back(node);
    }

    std::vector<KernelReport> reports;
    for (std::size_t id = 0; id < bound.size(); ++id) {
        const Group& group = fused.groups[id];
        std::set<int> nodes;
        for (const int value : group.computed) {
            if (!is_leaf(graph, value)) nodes.insert(graph.values[value].node);
            std::ranges::copy_if(nodes_of[value], std::inserter(nodes, nodes.end()),
                                 [&](int node) { return spec.tensors[spec.nodes[node].output].is_virtual; });
        }
        for (const Group::Root& root : group.roots) {
            if (root.output >= 0) nodes.insert(graph.outputs[root.output].node);
        }
        KernelReport& report = reports.emplace_back(report_layout(spec, graph, fused.kernels[id], bound[id]));
        report.nodes.assign(nodes.begin(), nodes.end());
        report.cut = group.cut;
    }
    add_vanished_nodes(spec, reports);
    return reports;
}

KernelReport report_joint(std::span<const KernelReport> parts, int bodies) {
    KernelReport joint{
        .kind = "joint",
        .schedule = fmt::format("{} parts with {}", parts.size(), format_count(bodies, "body", "bodies")),
        .cut = parts[0].cut,
        .elements_per_lane = 0,
        .parts = {parts.begin(), parts.end()}};
    std::set<int> nodes;
    for (const KernelReport& part : parts) {
        nodes.insert(part.nodes.begin(), part.nodes.end());
        joint.operands.insert(joint.operands.end(), part.operands.begin(), part.operands.end());
        joint.index_bits = std::max(joint.index_bits, part.index_bits);
        joint.elements_per_lane = std::max(joint.elements_per_lane, part.elements_per_lane);
        joint.shared_bytes = std::max(joint.shared_bytes, part.shared_bytes);
        joint.bytes_read += part.bytes_read;
        joint.bytes_written += part.bytes_written;
    }
    joint.nodes.assign(nodes.begin(), nodes.end());
    return joint;
}

}  // namespace hipfuse
