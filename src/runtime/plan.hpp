#pragma once

#include <memory>
#include <span>

#include "codegen/graph/shapes.hpp"
#include "src/backend/backend.hpp"
#include "src/runtime/execution.hpp"

namespace hipfuse {

/// A core graph, compiled and loaded on a device. Many threads may use one plan at once.
class Plan {
public:
    Plan(GraphSpec graph, std::shared_ptr<Device> device, const CompileOptions& options = {});
    ~Plan();

    const GraphSpec& graph() const;
    const Signature& signature() const;
    Device& device() const;
    /// Has the faults of the executions that name no other watch.
    FaultWatch& faults() const;
    /// Sets up a watch ahead of the first execution, if the kernels need it.
    void prepare(FaultWatch& watch) const;

    // At the declared shapes
    const Program& program() const;
    const Execution& declared() const;
    std::int64_t workspace_bytes() const { return declared().workspace_bytes(); }

    // At others. Each fails unless the graph enables shape override.
    const ShapeMatcher& matcher() const;
    /// Allocates, and the first shapes of a class may compile.
    Execution bind(const Shapes& shapes) const;
    /// Compiles and loads every kernel that is needed while only these dims change.
    void prepare_shapes(std::span<const VaryingDim> dims) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace hipfuse
