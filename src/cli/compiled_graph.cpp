#include "src/cli/compiled_graph.hpp"

#include "codegen/base/failure.hpp"
#include "src/backend/backend.hpp"
#include "src/formats/graph_file.hpp"

namespace hipfuse::cli {

std::vector<const KernelSource*> CompiledGraph::sources() const {
    std::vector<const KernelSource*> list;
    list.reserve(program.kernels.size());
    for (const ProgramKernel& kernel : program.kernels) list.push_back(&kernel.source);
    return list;
}

CompiledGraph compile_file(const std::string& path, const std::string& target_name) {
    CompiledGraph compiled{read_graph_file(path)};
    compiled.target = target_name.empty() ? open_device()->target() : resolve_target(target_name);
    try {
        compiled.program = compile_graph(compiled.graph, compiled.target);
    } catch (const Failure& failure) {
        fail(failure.code(), "{}: {}", path, failure.what());
    }
    return compiled;
}

}  // namespace hipfuse::cli
