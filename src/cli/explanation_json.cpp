#include "codegen/base/types.hpp"
#include "src/cli/arguments_json.hpp"
#include "src/cli/explanation.hpp"
#include "src/cli/json.hpp"

namespace hipfuse::cli {
namespace {

constexpr int explanation_version = 1;

Json operand_json(const GraphSpec& graph, const KernelReport::Operand& operand) {
    const TensorSpec& tensor = graph.tensors[operand.tensor];
    return {{"uid", tensor.uid},
            {"name", tensor.name},
            {"data_type", find_type(operand.type)->name},
            {"written", operand.is_written},
            {"in_workspace", operand.in_workspace},
            {"strides", operand.strides},
            {"access", operand.access},
            {"access_bytes", operand.access_bytes}};
}

Json kernel_json(const GraphSpec& graph, const ProgramKernel& kernel) {
    const KernelReport& report = kernel.report;
    Json nodes = Json::array();
    for (const int index : report.nodes) {
        const NodeSpec& node = graph.nodes[index];
        nodes.push_back({{"name", node.name},
                         {"operation", operation_name(node)},
                         {"output_uid", graph.tensors[node.output].uid}});
    }
    Json axes = Json::array();
    for (const KernelReport::Axis& axis : report.axes)
        axes.push_back({{"extent", axis.extent}, {"reduced", axis.is_reduced}});
    Json operands = Json::array();
    for (const KernelReport::Operand& operand : report.operands)
        operands.push_back(operand_json(graph, operand));

    return {{"entry", kernel.source.entry},
            {"kind", report.kind},
            {"cut", report.cut.empty() ? Json() : Json(report.cut)},
            {"nodes", nodes},
            {"axes", axes},
            {"schedule", report.schedule},
            {"index_bits", report.index_bits},
            {"groups", kernel.launch.groups},
            {"lanes", kernel.launch.lanes},
            {"cluster", kernel.launch.cluster},
            {"shared_bytes", report.shared_bytes},
            {"operands", operands},
            {"arguments", arguments_json(graph, kernel)},
            {"bytes_read", report.bytes_read},
            {"bytes_written", report.bytes_written}};
}

}  // namespace

std::string explanation_json(const CompiledGraph& compiled) {
    Json kernels = Json::array();
    for (const ProgramKernel& kernel : compiled.program.kernels)
        kernels.push_back(kernel_json(compiled.graph, kernel));
    return to_text({{"version", explanation_version},
                    {"graph", compiled.graph.name},
                    {"target", compiled.target.name},
                    {"workspace_bytes", compiled.program.workspace_bytes},
                    {"kernels", kernels}});
}

}  // namespace hipfuse::cli
