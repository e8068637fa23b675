#include <fmt/format.h>

#include "bench/reports.hpp"
#include "bench/timing.hpp"
#include "codegen/base/failure.hpp"
#include "codegen/base/text.hpp"
#include "codegen/compile.hpp"
#include "src/inspect/budget.hpp"
#include "src/inspect/clang.hpp"
#include "src/inspect/inspection.hpp"

namespace hipfuse::bench {
namespace {

struct KernelFigures {
    inspect::Inspection found;
    inspect::IssuedInstructions issued;
};

std::string complaints(const inspect::Inspection& found) {
    std::vector<std::string> all = found.faults;
    all.insert(all.end(), found.waste.begin(), found.waste.end());
    return fmt::format("{}", fmt::join(all, "; "));
}

double elements_of(const ProgramKernel& kernel) {
    double elements = 1;
    for (const KernelReport::Axis& axis : kernel.report.axes) elements *= static_cast<double>(axis.extent);
    return std::max(elements, 1.0);
}

class StaticReporter {
public:
    StaticReporter(const Target& target, const std::string& clang)
        : target_(target),
          compiler_(clang.empty() ? open_compiler(target) : inspect::open_clang(clang, target)) {
        inspect::find_disassembler();  // a missing tool fails here once, and not for each graph
    }

    void add(const Workload& workload) {
        const std::string name = printable(workload.graph.name);
        try {
            if (!workload.refusal.empty()) throw Failure(ErrorCode::INVALID_VALUE, workload.refusal);
            add_kernels(workload, name);
        } catch (const Failure& failure) {
            notes_ += fmt::format("{} was refused: {}\n", name, printable(failure.what()));
            report_.is_success = false;
        }
    }

    Report finish() && {
        const std::string& identity = compiler_->identity();
        report_.summary = fmt::format("Compiled for {} by {} and not run: these are counts, not times.\n",
                                      target_.name, identity.substr(0, identity.find(" --")));
        if (const auto budget = inspect::slots_per_byte(target_)) {
            report_.summary +=
                fmt::format("The budget is {:.1f} issue slots a byte. {} of {} large graphs are over it.\n",
                            *budget, over_budget_, large_graphs_);
        }
        report_.summary += notes_;
        return std::move(report_);
    }

private:
    void add_kernels(const Workload& workload, const std::string& name) {
        const Program program = compile_graph(workload.graph, target_);
        std::vector<KernelFigures> kernels;
        double slots = 0;
        for (const ProgramKernel& kernel : program.kernels) {
            inspect::Inspection found =
                inspect::inspect_kernel(kernel, target_, compiler_->compile(kernel.source));
            const auto issued = inspect::count_issued(found.listing, found.object, kernel);
            slots += inspect::slots_of(issued, target_);
            kernels.push_back({std::move(found), issued});
        }
        const double slots_per_byte = slots / std::max(static_cast<double>(workload.floor_bytes), 1.0);
        for (std::size_t i = 0; i < kernels.size(); ++i) {
            report_.rows.push_back(row_of(workload, i, program.kernels[i], kernels[i], slots_per_byte));
            report_.is_success &= kernels[i].found.faults.empty();
            if (const std::string text = complaints(kernels[i].found); !text.empty())
                notes_ += fmt::format("{}, kernel {}: {}\n", name, i, text);
        }
        if (workload.floor_bytes < small_graph_bytes) return;
        ++large_graphs_;
        if (const auto share = percent_of_budget(slots_per_byte); share > 100) {
            ++over_budget_;
            notes_ += fmt::format("{} needs {:.0f}% of the budget\n", name, *share);
        }
    }

    std::optional<double> percent_of_budget(double slots_per_byte) const {
        const std::optional<double> budget = inspect::slots_per_byte(target_);
        return budget ? std::optional(100 * slots_per_byte / *budget) : std::nullopt;
    }

    Row row_of(const Workload& workload, std::size_t index, const ProgramKernel& kernel,
               const KernelFigures& figures, double slots_per_byte) const {
        const auto number = [](double value) { return std::optional(value); };
        const inspect::Inspection& found = figures.found;
        const inspect::CodeObject& object = found.object;
        const double elements = elements_of(kernel);
        return {{"name", "graph", workload.graph.name},
                {"kernel", "kernel", number(index)},
                {"kind", "kind", kernel.report.kind},
                {"vector_registers", "VGPRs", number(object.vector_registers)},
                {"scalar_registers", "SGPRs", number(object.scalar_registers)},
                {"shared_bytes", "LDS", number(object.shared_bytes)},
                {"scratch_bytes", "scratch", number(object.scratch_bytes)},
                {"spilled_registers", "", number(object.spilled_registers)},
                {"occupancy_percent", "occupancy %", number(100 * found.occupancy)},
                {"instructions", "", number(found.instructions.total)},
                {"instructions_per_element", "instructions an element", figures.issued.total() / elements, 1},
                {"slots_per_element", "slots", inspect::slots_of(figures.issued, target_) / elements, 1},
                {"slots_per_byte", "graph's slots a byte", slots_per_byte, 2},
                {"percent_of_budget", "% of budget", percent_of_budget(slots_per_byte), 1},
                {"wide_loads", "", number(found.instructions.wide_loads)},
                {"wide_stores", "", number(found.instructions.wide_stores)},
                {"passed", "passed", complaints(found).empty()},
                {"problem", "", complaints(found)}};
    }

    const Target& target_;
    std::shared_ptr<const Compiler> compiler_;
    Report report_;
    std::string notes_;
    int large_graphs_ = 0;
    int over_budget_ = 0;
};

}  // namespace

Report static_report(std::span<const Workload> workloads, const Target& target, const std::string& clang) {
    if (target.backend != Backend::hip) {
        fail(ErrorCode::INVALID_VALUE, "only AMD machine code can be inspected, and {} is not an AMD target",
             target.name);
    }
    StaticReporter reporter(target, clang);
    for (std::size_t i = 0; i < workloads.size(); ++i) {
        fmt::print(stderr, "[{}/{}] {}\n", i + 1, workloads.size(), printable(workloads[i].graph.name));
        reporter.add(workloads[i]);
    }
    return std::move(reporter).finish();
}

}  // namespace hipfuse::bench
