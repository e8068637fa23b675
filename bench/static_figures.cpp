#include <fmt/format.h>

#include "bench/reports.hpp"
#include "codegen/base/failure.hpp"
#include "codegen/base/text.hpp"
#include "codegen/compile.hpp"
#include "src/inspect/inspection.hpp"

namespace hipfuse::bench {
namespace {

std::string complaints(const inspect::Inspection& found) {
    std::vector<std::string> all = found.faults;
    all.insert(all.end(), found.waste.begin(), found.waste.end());
    return fmt::format("{}", fmt::join(all, "; "));
}

Row row_of(const std::string& name, std::size_t index, const ProgramKernel& kernel,
           const inspect::Inspection& found) {
    const auto number = [](double value) { return std::optional(value); };
    const inspect::CodeObject& object = found.object;
    return {{"name", "graph", name},
            {"kernel", "kernel", number(index)},
            {"kind", "kind", kernel.report.kind},
            {"vector_registers", "VGPRs", number(object.vector_registers)},
            {"scalar_registers", "SGPRs", number(object.scalar_registers)},
            {"shared_bytes", "LDS", number(object.shared_bytes)},
            {"scratch_bytes", "scratch", number(object.scratch_bytes)},
            {"spilled_registers", "spills", number(object.spilled_registers)},
            {"occupancy_percent", "occupancy %", number(100 * found.occupancy)},
            {"instructions", "instructions", number(found.instructions.total)},
            {"instructions_per_element", "an element", found.instructions_per_element, 1},
            {"wide_loads", "128-bit loads", number(found.instructions.wide_loads)},
            {"wide_stores", "stores", number(found.instructions.wide_stores)},
            {"passed", "passed", complaints(found).empty()},
            {"problem", "", complaints(found)}};
}

void add_kernels(Report& report, const GraphSpec& graph, const Target& target) {
    const Program program = compile_graph(graph, target);
    const std::vector<inspect::Inspection> inspections = inspect::inspect_program(program, target);
    for (std::size_t i = 0; i < inspections.size(); ++i) {
        report.rows.push_back(row_of(graph.name, i, program.kernels[i], inspections[i]));
        report.is_success &= inspections[i].faults.empty();
        if (const std::string text = complaints(inspections[i]); !text.empty())
            report.summary += fmt::format("{}, kernel {}: {}\n", printable(graph.name), i, text);
    }
}

}  // namespace

Report static_report(std::span<const Workload> workloads, const Target& target) {
    if (target.backend != Backend::hip) {
        fail(ErrorCode::INVALID_VALUE, "only AMD machine code can be inspected, and {} is not an AMD target",
             target.name);
    }
    open_compiler(target);  // a missing tool fails here once, and not for each graph
    inspect::find_disassembler();
    Report report{
        .summary = fmt::format(
            "Compiled for {} and not run. Instructions count every branch of a kernel once.\n", target.name)};
    for (std::size_t i = 0; i < workloads.size(); ++i) {
        const std::string name = printable(workloads[i].graph.name);
        fmt::print(stderr, "[{}/{}] {}\n", i + 1, workloads.size(), name);
        try {
            if (!workloads[i].refusal.empty()) throw Failure(ErrorCode::INVALID_VALUE, workloads[i].refusal);
            add_kernels(report, workloads[i].graph, target);
        } catch (const Failure& failure) {
            report.summary += fmt::format("{} was refused: {}\n", name, printable(failure.what()));
            report.is_success = false;
        }
    }
    return report;
}

}  // namespace hipfuse::bench
