#pragma once

#include <cstdint>
#include <memory>

#include "codegen/graph/graph_spec.hpp"
#include "codegen/graph/shapes.hpp"
#include "src/backend/backend.hpp"
#include "src/runtime/index_faults.hpp"
#include "src/runtime/pointers.hpp"

namespace hipfuse {

/// A resolved graph, compiled and loaded on a device. Many threads may execute one plan at once.
class Plan {
public:
    Plan(GraphSpec graph, std::shared_ptr<Device> device, const CompileOptions& options = {});
    ~Plan();

    const GraphSpec& graph() const;
    const Program& program() const;
    Device& device() const;
    std::int64_t workspace_bytes() const;
    /// Has the faults of the executions that name no other watch.
    FaultWatch& faults() const;
    /// Sets up a watch ahead of the first execution, if the kernels need it.
    void prepare(FaultWatch& watch) const;

    /// Checks the pointers, then launches. Never allocates, compiles or waits for a GPU.
    void execute(const PointerSource& pointers, void* workspace, Queue queue) const;

    /// The same with smaller shapes. New ones cost some allocation, and the first of a class may compile.
    void execute(const PointerSource& pointers, void* workspace, Queue queue,
                 const ShapeOverrides& overrides) const;

    /// Compiles and loads every kernel that is needed while only these dims change.
    void prepare_shapes(std::span<const VaryingDim> dims) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace hipfuse
