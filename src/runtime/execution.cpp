#include "src/runtime/execution.hpp"

#include "src/runtime/kernel_store.hpp"

namespace hipfuse {

void Execution::run(const PointerSource& pointers, void* workspace, void* stream, FaultWatch& faults) const {
    faults.collect();
    const bool in_passes = rules.check(pointers, workspace);
    std::uint32_t code = 0;
    for (const Launch& launch : launches) {
        void* const status = launch.needs_status() && !faults.device()->is_host() ? faults.status() : &code;
        launch.run(pointers, workspace, status, stream, in_passes);
    }
    if (code != 0) raise_fault(code);
}

Execution load_program(const Program& program, const GraphSpec& graph, const GraphSpec& named,
                       Device& device) {
    std::vector<const KernelSource*> sources;
    for (const ProgramKernel& kernel : program.kernels) sources.push_back(&kernel.source);
    const auto functions = obtain_functions(device, sources);

    Execution execution{{named, program.workspace_bytes}};
    for (std::size_t id = 0; id < functions.size(); ++id) {
        const ProgramKernel& kernel = program.kernels[id];
        execution.launches.emplace_back(functions[id], kernel.source.parameters, kernel.arguments,
                                        kernel.launch, graph, device.target());
        execution.rules.add_kernel(kernel.arguments, [&](int id_of_tensor) {
            return TensorLayout{graph.tensors[id_of_tensor].dims, graph.tensors[id_of_tensor].strides};
        });
    }
    return execution;
}

}  // namespace hipfuse
