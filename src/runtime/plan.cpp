#include "src/runtime/plan.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "src/runtime/shaped_plan.hpp"

namespace hipfuse {

struct Plan::State {
    GraphSpec graph;
    std::shared_ptr<Device> device;
    Program program;
    Execution declared;
    std::optional<ShapedPlan> shaped;
    FaultWatch faults{device};

    State(GraphSpec resolved, std::shared_ptr<Device> chosen, const CompileOptions& options)
        : graph(std::move(resolved)),
          device(std::move(chosen)),
          program(compile_graph(graph, device->target(), options)),
          declared(load_program(program, graph, graph, *device)) {
        if (graph.override_shape_enabled) shaped.emplace(graph, *device, options, program.workspace_bytes);
    }

    ShapedPlan& shaped_plan() {
        if (shaped) return *shaped;
        fail(ErrorCode::INVALID_VALUE,
             "graph \"{}\" has fixed shapes: call set_override_shape_enabled(true) before it is built",
             graph.name);
    }
};

Plan::Plan(GraphSpec graph, std::shared_ptr<Device> device, const CompileOptions& options)
    : state_(std::make_unique<State>(std::move(graph), std::move(device), options)) {}

Plan::~Plan() = default;

const GraphSpec& Plan::graph() const { return state_->graph; }
const Program& Plan::program() const { return state_->program; }
Device& Plan::device() const { return *state_->device; }
std::int64_t Plan::workspace_bytes() const { return state_->program.workspace_bytes; }
FaultWatch& Plan::faults() const { return state_->faults; }

void Plan::prepare(FaultWatch& watch) const {
    if (!device().is_host() && std::ranges::any_of(state_->declared.launches, &Launch::needs_status)) watch.status();
}

void Plan::execute(const PointerSource& pointers, void* workspace, Queue queue) const {
    state_->declared.run(pointers, workspace, queue.stream, queue.faults != nullptr ? *queue.faults : faults());
}

void Plan::execute(const PointerSource& pointers, void* workspace, Queue queue,
                   const ShapeOverrides& overrides) const {
    if (overrides.uids.empty() && overrides.dims.empty() && overrides.strides.empty())
        return execute(pointers, workspace, queue);
    state_->shaped_plan().execution_for(overrides)->run(pointers, workspace, queue.stream, queue.faults != nullptr ? *queue.faults : faults());
}

void Plan::prepare_shapes(std::span<const VaryingDim> dims) const { state_->shaped_plan().prepare(dims); }

}  // namespace hipfuse
