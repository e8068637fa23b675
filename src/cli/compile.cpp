#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "codegen/base/text.hpp"
#include "codegen/base/types.hpp"
#include "src/cli/arguments_json.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/compiled_graph.hpp"
#include "src/cli/files.hpp"
#include "src/cli/json.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse::cli {
namespace {

constexpr int manifest_version = 1;
constexpr const char* manifest_name = "manifest.json";

struct BackendFiles {
    std::string_view backend;
    std::string_view source_extension;
    std::string_view binary_extension;

    std::string source(std::size_t kernel) const {
        return fmt::format("kernel{}.{}", kernel, source_extension);
    }
    std::string binary(std::size_t kernel) const {
        return fmt::format("kernel{}.{}", kernel, binary_extension);
    }
};

BackendFiles files_of(Backend backend) {
    if (backend == Backend::hip) return {"hip", "hip", "hsaco"};
    if (backend == Backend::cuda) return {"cuda", "cu", "cubin"};
    return {"cpu", "cpp", "so"};
}

/// The tensors that the launching program supplies.
Json tensors_json(const GraphSpec& graph) {
    Json tensors = Json::array();
    const std::vector<TensorRole> roles = tensor_roles(graph);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        const std::string_view role = roles[i] == TensorRole::input            ? "input"
                                      : roles[i] == TensorRole::output         ? "output"
                                      : roles[i] == TensorRole::runtime_scalar ? "runtime_scalar"
                                                                               : "";
        if (role.empty()) continue;
        const TensorSpec& tensor = graph.tensors[i];
        tensors.push_back({{"uid", tensor.uid},
                           {"name", tensor.name},
                           {"role", role},
                           {"data_type", find_type(tensor.type)->name},
                           {"dims", tensor.dims},
                           {"strides", tensor.strides}});
    }
    return tensors;
}

Json launch_json(const CompiledGraph& compiled, const ProgramKernel& kernel) {
    return {{"groups", kernel.launch.groups},
            {"lanes", kernel.launch.lanes},
            {"cluster", kernel.launch.cluster},
            {"argument_bytes", kernel.source.argument_bytes},
            {"arguments", arguments_json(compiled.graph, kernel)}};
}

/// The kernels' files that a manifest of ours in the folder lists. It may have been edited, so only names
/// that we could have written count.
std::set<std::string> listed_files(const std::filesystem::path& folder) {
    std::set<std::string> listed;
    std::error_code absent;
    if (!std::filesystem::is_regular_file(folder / manifest_name, absent)) return listed;
    const Json manifest =
        Json::parse(std::ifstream(folder / manifest_name), nullptr, /*allow_exceptions=*/false);
    if (!manifest.contains("version") || !manifest.contains("kernels") || !manifest["kernels"].is_array())
        return listed;
    const Json& kernels = manifest["kernels"];
    for (const Backend backend : {Backend::hip, Backend::cuda, Backend::cpu}) {
        const BackendFiles names = files_of(backend);
        if (manifest.value("backend", Json()) != names.backend) continue;
        for (std::size_t i = 0; i < kernels.size(); ++i) {
            for (const auto& [key, name] :
                 {std::pair("source", names.source(i)), std::pair("binary", names.binary(i))}) {
                if (kernels[i].contains(key) && kernels[i][key] == name) listed.insert(name);
            }
        }
    }
    return listed;
}

void write_kernels(const CompiledGraph& compiled, const std::string& folder) {
    const std::shared_ptr<const Compiler> compiler = open_compiler(compiled.target);
    const std::vector<cache::Blob> binaries = obtain_binaries(*compiler, compiled.sources());
    const BackendFiles names = files_of(compiled.target.backend);

    OutputFiles files(folder);
    Json kernels = Json::array();
    for (std::size_t i = 0; i < binaries.size(); ++i) {
        const ProgramKernel& kernel = compiled.program.kernels[i];
        const std::string source = names.source(i);
        const std::string binary = names.binary(i);
        files.add(source, kernel.source.text);
        files.add(binary, *binaries[i]);
        kernels.push_back({{"entry", kernel.source.entry}, {"source", source}, {"binary", binary}});
        kernels.back().update(launch_json(compiled, kernel));
    }
    files.add(manifest_name, to_text({{"version", manifest_version},
                                      {"graph", compiled.graph.name},
                                      {"backend", names.backend},
                                      {"target", compiled.target.name},
                                      {"compiler", compiler->identity()},
                                      {"wave_size", compiled.target.wave_size},
                                      {"max_groups_per_launch", compiled.target.max_groups},
                                      {"workspace_bytes", compiled.program.workspace_bytes},
                                      {"tensors", tensors_json(compiled.graph)},
                                      {"kernels", kernels}}));
    files.publish(listed_files(folder));
}

}  // namespace

void add_compile(Command& hipfuse) {
    Command& command = hipfuse.subcommand("compile", "Write a graph's kernels and a manifest; needs no GPU");
    const auto& path = command.argument("GRAPH", "A graph file, JSON or binary");
    const auto& target = command.required_option("--target", "T", "Like gfx942, sm_90 or cpu");
    const auto& folder =
        command.required_option("--out", "DIR", "Gets the sources, binaries and manifest.json");
    command.on_run([&] {
        const CompiledGraph compiled = compile_file(path, target);
        write_kernels(compiled, folder);
        fmt::print("{} for {} in {}\n", format_count(compiled.program.kernels.size(), "kernel", "kernels"),
                   compiled.target.name, folder);
        return 0;
    });
}

}  // namespace hipfuse::cli
