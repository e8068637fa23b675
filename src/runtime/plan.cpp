#include "src/runtime/plan.hpp"

#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "codegen/compile.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse {
namespace {

using Source = std::shared_ptr<const KernelSource>;
using Functions = std::vector<std::shared_ptr<const Function>>;

/// The kernels that a plan has loaded for other shapes than the declared ones.
class LoadedKernels {
public:
    Functions of(const std::vector<Source>& sources, Device& device) {
        Functions functions;
        functions.reserve(sources.size());
        {
            const std::shared_lock lock(mutex_);
            for (const Source& source : sources) {
                if (const auto known = by_source_.find(source); known != by_source_.end())
                    functions.push_back(known->second);
            }
        }
        if (functions.size() == sources.size()) return functions;

        std::vector<const KernelSource*> wanted;
        for (const Source& source : sources) wanted.push_back(source.get());
        functions = obtain_functions(device, wanted);
        const std::scoped_lock lock(mutex_);
        std::erase_if(by_source_, [](const auto& entry) { return entry.first.expired(); });
        for (std::size_t id = 0; id < sources.size(); ++id) by_source_.emplace(sources[id], functions[id]);
        launched_.insert(functions.begin(), functions.end());
        return functions;
    }

private:
    ForkSafeMutex mutex_;
    std::map<std::weak_ptr<const KernelSource>, std::shared_ptr<const Function>, std::owner_less<>>
        by_source_;
    std::set<std::shared_ptr<const Function>> launched_;  // a stream or a capture may still need them
};

}  // namespace

struct Plan::State {
    GraphSpec graph;
    std::shared_ptr<Device> device;
    Signature signature{graph};
    FaultWatch faults{device};
    std::unique_ptr<ShapeCompiler> compiler;
    Program program;
    Execution declared{signature, program.workspace_bytes, faults};
    LoadedKernels loaded;

    State(GraphSpec core, std::shared_ptr<Device> chosen, const CompileOptions& options)
        : graph(std::move(core)),
          device(std::move(chosen)),
          compiler(graph.override_shape_enabled
                       ? std::make_unique<ShapeCompiler>(graph, device->target(), options)
                       : nullptr),
          program(compiler ? compiler->declared() : compile_graph(graph, device->target(), options)) {
        std::vector<const KernelSource*> sources;
        for (const ProgramKernel& kernel : program.kernels) sources.push_back(&kernel.source);
        std::vector<TensorLayout> layouts;
        for (const int id : signature.tensors)
            layouts.push_back({graph.tensors[id].dims, graph.tensors[id].strides});
        const Functions functions = obtain_functions(*device, sources);
        for (std::size_t id = 0; id < functions.size(); ++id) {
            const ProgramKernel& kernel = program.kernels[id];
            declared.add(functions[id], kernel.source, kernel.arguments, kernel.launch, kernel.parts,
                         layouts);
        }
    }

    const ShapeCompiler& shape_compiler() const {
        if (compiler) return *compiler;
        fail(ErrorCode::INVALID_VALUE,
             "graph \"{}\" has fixed shapes: call set_override_shape_enabled(true) before it is built",
             graph.name);
    }
};

Plan::Plan(GraphSpec graph, std::shared_ptr<Device> device, const CompileOptions& options)
    : state_(std::make_unique<State>(std::move(graph), std::move(device), options)) {}

Plan::~Plan() = default;

const GraphSpec& Plan::graph() const { return state_->graph; }
const Signature& Plan::signature() const { return state_->signature; }
Device& Plan::device() const { return *state_->device; }
FaultWatch& Plan::faults() const { return state_->faults; }
const Program& Plan::program() const { return state_->program; }
const Execution& Plan::declared() const { return state_->declared; }
const ShapeMatcher& Plan::matcher() const { return state_->shape_compiler().matcher(); }

void Plan::prepare(FaultWatch& watch) const {
    if (!device().is_host() && declared().needs_status()) watch.status();
}

Execution Plan::bind(const Shapes& shapes) const {
    const ShapedProgram program = state_->shape_compiler().program_for(shapes);
    std::vector<Source> sources;
    sources.reserve(program.kernels.size());
    for (const ShapedKernel& kernel : program.kernels) sources.push_back(kernel.source);
    Functions functions = state_->loaded.of(sources, device());
    Execution execution(signature(), program.workspace_bytes, faults());
    for (std::size_t id = 0; id < functions.size(); ++id) {
        const ShapedKernel& kernel = program.kernels[id];
        execution.add(std::move(functions[id]), *kernel.source, kernel.arguments, kernel.launch, kernel.parts,
                      shapes.layouts);
    }
    return execution;
}

void Plan::prepare_shapes(std::span<const VaryingDim> dims) const {
    state_->loaded.of(state_->shape_compiler().sources_for(matcher().symbols_of(dims)), device());
}

}  // namespace hipfuse
