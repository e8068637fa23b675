#include <fmt/core.h>

#include "codegen/base/failure.hpp"
#include "codegen/forms.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/explanation.hpp"
#include "src/cli/varying_dims.hpp"

namespace hipfuse::cli {
namespace {

std::string all_sources(const CompiledGraph& compiled, const std::vector<std::string>& varying) {
    std::string text;
    const auto add = [&](std::string_view title, std::size_t number, const KernelSource& source) {
        text += fmt::format("{}// ---- {} {} ----\n{}", text.empty() ? "" : "\n", title, number, source.text);
    };
    const std::vector<ProgramKernel>& kernels = compiled.program.kernels;
    for (std::size_t i = 0; i < kernels.size(); ++i) add("kernel", i, kernels[i].source);
    const auto variants = varying_sources(compiled, varying);
    for (std::size_t i = 0; i < variants.size(); ++i) add("variant", i, *variants[i]);
    return text;
}

}  // namespace

void add_explain(Command& hipfuse) {
    Command& command =
        hipfuse.subcommand("explain", "Show the kernels that a graph fuses into; needs no GPU");
    const auto& path = command.argument("GRAPH", "A graph file, JSON or binary");
    const auto& target = command.option("--target", "T", target_help);
    const bool& json = command.flag("--json", "Print JSON");
    const bool& source = command.flag("--source", "Print the kernels' source");
    const bool& dot = command.flag("--dot", "Print a Graphviz drawing");
    const bool& ir = command.flag("--ir", "Print each form that the compiler gives the graph");
    const auto& varying = command.repeated_option(
        "--vary", "TENSOR:AXIS", "With --source: also the variants for a dim that is given at run time");
    command.allow_only_one_of({"--json", "--source", "--dot", "--ir"});
    command.on_run([&] {
        if (!varying.empty() && !source) fail(ErrorCode::INVALID_VALUE, "--vary needs --source");
        const CompiledGraph compiled = compile_file(path, target);
        fmt::print("{}", source ? all_sources(compiled, varying)
                         : ir   ? print_forms(compiled.graph, compiled.target)
                         : json ? explanation_json(compiled)
                         : dot  ? explanation_dot(compiled)
                                : explain_program(compiled.graph, compiled.target, compiled.program));
        return 0;
    });
}

}  // namespace hipfuse::cli
