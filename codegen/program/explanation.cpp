#include "codegen/program/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/base/text.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

constexpr std::size_t text_width = 88;

std::string field(std::string_view label, std::string_view text) {
    return fmt::format("  {:<10}{}\n", label, printable(text));
}

std::string node_lines(const GraphSpec& graph, const KernelReport& report) {
    std::vector<std::string> lines(1);
    for (const int index : report.nodes) {
        const NodeSpec& node = graph.nodes[index];
        std::string item = operation_name(node);
        if (!node.name.empty())
            item = node.name.starts_with(item) ? node.name : fmt::format("{} ({})", node.name, item);
        if (!lines.back().empty()) {
            lines.back() += ',';
            if (lines.back().size() + item.size() < text_width) {
                lines.back() += ' ';
            } else {
                lines.emplace_back();
            }
        }
        lines.back() += item;
    }
    std::string text;
    for (const std::string& line : lines) text += field(text.empty() ? "nodes" : "", line);
    return text;
}

std::string axes_text(const KernelReport& report) {
    std::string text;
    for (const KernelReport::Axis& axis : report.axes) {
        text += fmt::format("{}{}{}", text.empty() ? "" : " x ", axis.extent,
                            axis.is_reduced ? " (reduced)" : "");
    }
    return fmt::format("{}, {}-bit indices", text.empty() ? "none" : text, report.index_bits);
}

std::string launch_text(const ProgramKernel& kernel) {
    const LaunchShape& launch = kernel.launch;
    std::string text =
        format_count(launch.groups, "group", "groups") + " of " + format_count(launch.lanes, "lane", "lanes");
    if (launch.cluster > 1) text += fmt::format(", in clusters of {}", launch.cluster);
    if (kernel.report.shared_bytes > 0)
        text += fmt::format(", {} of shared memory", format_bytes(kernel.report.shared_bytes));
    return text;
}

std::string operand_lines(const GraphSpec& graph, const KernelReport& report) {
    const auto name = [&](const KernelReport::Operand& operand) {
        const TensorSpec& tensor = graph.tensors[operand.tensor];
        return (tensor.name.empty() ? fmt::format("uid {}", tensor.uid) : tensor.name) +
               (operand.in_workspace ? " (workspace)" : "");
    };
    std::size_t name_width = 0;
    std::size_t strides_width = 0;
    for (const KernelReport::Operand& operand : report.operands) {
        name_width = std::max(name_width, name(operand).size());
        strides_width = std::max(strides_width, describe(operand.strides).size());
    }
    std::string text;
    for (const KernelReport::Operand& operand : report.operands) {
        text += field(operand.is_written ? "writes" : "reads",
                      fmt::format("{:<{}}  {:<8}  strides {:<{}}  {}, {} B at a time", name(operand),
                                  name_width, find_type(operand.type)->name, describe(operand.strides),
                                  strides_width, operand.access, operand.access_bytes));
    }
    return text;
}

std::string kernel_text(const GraphSpec& graph, const ProgramKernel& kernel) {
    const KernelReport& report = kernel.report;
    std::string text = report.cut.empty() ? "" : field("cut", report.cut);
    text += node_lines(graph, report);
    if (report.parts.empty()) text += field("axes", axes_text(report));
    text += field("schedule", report.schedule);
    text += field("launch", launch_text(kernel));
    if (report.parts.empty()) text += operand_lines(graph, report);
    for (const KernelReport& part : report.parts) {
        text += field("part", fmt::format("{} over {}", part.kind, axes_text(part)));
        text += field("schedule", part.schedule) + operand_lines(graph, part);
    }
    return text + field("moves", fmt::format("{} read, {} written", format_bytes(report.bytes_read),
                                             format_bytes(report.bytes_written)));
}

}  // namespace

std::string operation_name(const NodeSpec& node) {
    return std::string(std::holds_alternative<ReductionOp>(node.op) ? "reduce_" : "").append(op_name(node));
}

std::string explain_program(const GraphSpec& graph, const Target& target, const Program& program) {
    std::string text = fmt::format(
        "{} for {}: {} in {}, {} of workspace\n", graph.name.empty() ? "graph" : printable(graph.name),
        target.name, format_count(graph.nodes.size(), "node", "nodes"),
        format_count(program.kernels.size(), "kernel", "kernels"), format_bytes(program.workspace_bytes));
    for (std::size_t i = 0; i < program.kernels.size(); ++i) {
        text += fmt::format("\nkernel {}: {}\n{}", i, program.kernels[i].report.kind,
                            kernel_text(graph, program.kernels[i]));
    }
    return text;
}

}  // namespace hipfuse
