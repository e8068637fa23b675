#include "codegen/forms.hpp"

#include <fmt/core.h>

#include "codegen/emit/emit.hpp"
#include "codegen/fusion/print.hpp"
#include "codegen/graph/print.hpp"
#include "codegen/ir/print.hpp"
#include "codegen/ir/verify.hpp"
#include "codegen/kernel/print.hpp"
#include "codegen/kernel/verify.hpp"
#include "codegen/program/binding.hpp"
#include "codegen/schedule/print.hpp"

namespace hipfuse {

std::string print_forms(const GraphSpec& graph, const Target& target, const CompileOptions& options) {
    std::string text;
    const auto add = [&](std::string_view heading, std::string_view form) {
        text += fmt::format("{}== {}\n{}", text.empty() ? "" : "\n", heading, form);
    };
    add("core graph", print_graph(graph));
    const std::string values = ir::print_graph(values_of(graph, options, declared_basis(graph)));
    add("values", values);
    const FusedGraph fused = fuse_graph(graph, target, options);
    if (const std::string split = ir::print_graph(fused.graph); split != values) add("split values", split);
    add("groups", print_groups(fused.graph, fused.groups));

    Layouts layouts = declared_layouts(graph);
    const std::vector<BoundKernel> all = bind_kernels(fused, target, layouts);
    for (std::size_t id = 0; id < fused.kernels.size(); ++id) {
        const Kernel& kernel = fused.kernels[id];
        const BoundKernel& bound = all[id];
        add(fmt::format("kernel {}", id), print_kernel(kernel));
        add(fmt::format("geometry {}", id), print_geometry(bound.geometry));
        add(fmt::format("variant {}", id), print_variant(bound.instance.variant));
        const std::string source = emit_kernel(kernel, bound.instance.variant).text;
        add(fmt::format("source {}", id), source.substr(source.rfind("\nHF_KERNEL(") + 1));
    }
    return text;
}

std::string find_fault_in_forms(const GraphSpec& graph, const Target& target, const CompileOptions& options) {
    if (const std::string fault = ir::find_fault(values_of(graph, options, declared_basis(graph)));
        !fault.empty())
        return "values: " + fault;
    const FusedGraph fused = fuse_graph(graph, target, options);
    if (const std::string fault = ir::find_fault(fused.graph); !fault.empty())
        return "split values: " + fault;
    return find_fault(fused.kernels, static_cast<int>(graph.tensors.size()));
}

}  // namespace hipfuse
