#include "src/cli/commands.hpp"
#include "src/cli/tensor_files.hpp"
#include "src/formats/graph_file.hpp"
#include "src/reference/device_run.hpp"

namespace hipfuse::cli {

void add_run(Command& hipfuse) {
    Command& command = hipfuse.subcommand("run", "Run a graph on .npy files");
    const auto& path = command.argument("GRAPH", "A graph file, JSON or binary");
    const auto& inputs =
        command.required_option("--inputs", "DIR", "Holds NAME.npy for each input and run-time scalar");
    const auto& outputs = command.required_option("--outputs", "DIR", "Gets NAME.npy for each output");
    const auto& device =
        command.option("--device", "D", "hip, cuda or cpu, with an optional :N; overrides HIPFUSE_DEVICE");
    command.on_run([&] {
        const GraphSpec graph = read_graph_file(path);
        reference::HostTensors tensors = read_inputs(graph, inputs);
        reference::run_plan(UidPlan(graph, open_device(device)), tensors);
        write_outputs(graph, tensors, outputs);
        return 0;
    });
}

}  // namespace hipfuse::cli
