#pragma once

#include "src/runtime/index_faults.hpp"
#include "src/runtime/launch.hpp"
#include "src/runtime/pointer_rules.hpp"

namespace hipfuse {

/// A graph's launches for one set of shapes.
struct Execution {
    PointerRules rules;
    std::vector<Launch> launches;

    /// On the host, fails for an index out of range once all kernels have run. Elsewhere `faults` learns of it.
    void run(const PointerSource& pointers, void* workspace, void* stream, FaultWatch& faults) const;
};

/// Compiles what the cache lacks, and loads a program that was made for the graph's declared shapes. Messages
/// name the tensors of `named`, which must outlive the result.
Execution load_program(const Program& program, const GraphSpec& graph, const GraphSpec& named,
                       Device& device);

}  // namespace hipfuse
