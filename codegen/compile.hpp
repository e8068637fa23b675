#pragma once

#include <memory>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "codegen/graph/shapes.hpp"
#include "codegen/program/specialization.hpp"

namespace hipfuse {

/// Fuses, schedules and prints a resolved graph. A pure function of its arguments.
Program compile_graph(const GraphSpec& graph, const Target& target, const CompileOptions& options = {});

/// Compiles a graph for shapes that are given at run time. If its symbols are bounded, the cuts and the
/// workspace are those of the declared shapes. Otherwise each class of shapes has its own. The graph must
/// enable shape override, and outlive this. Many threads may use it at once.
class ShapeCompiler {
public:
    ShapeCompiler(const GraphSpec& graph, const Target& target, const CompileOptions& options = {});
    ~ShapeCompiler();

    const ShapeMatcher& matcher() const;
    /// What `compile_graph` gives.
    Program declared() const;
    ShapedProgram program_for(const Shapes& shapes) const;
    /// Each text that is needed while only these symbols vary.
    std::vector<std::shared_ptr<const KernelSource>> sources_for(std::span<const int> varying) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace hipfuse
