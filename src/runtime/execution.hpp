#pragma once

#include <span>
#include <vector>

#include "src/runtime/index_faults.hpp"
#include "src/runtime/launch.hpp"
#include "src/runtime/pointer_rules.hpp"

namespace hipfuse {

/// A graph's launches for one set of shapes. Its plan must outlive it.
class Execution {
public:
    Execution(const Signature& signature, std::int64_t workspace_bytes, FaultWatch& own_faults)
        : signature_(signature),
          workspace_bytes_(workspace_bytes),
          own_faults_(own_faults),
          rules_(signature, workspace_bytes) {}

    /// `layouts` are by position.
    void add(std::shared_ptr<const Function> function, const KernelSource& source,
             const std::vector<Argument>& arguments, const LaunchShape& shape, std::span<const Part> parts,
             std::span<const TensorLayout> layouts);

    std::int64_t workspace_bytes() const { return workspace_bytes_; }
    bool needs_status() const;
    /// Whether `run` would take these pointers, and launch each kernel once. They are not followed.
    bool runs_once_on(std::span<void* const> pointers, const void* workspace) const;
    /// Checks the pointers, which are by position, and launches. Never allocates, compiles or waits for a
    /// GPU. On the host, fails for an index out of range once all kernels have run. Elsewhere the queue
    /// learns of it.
    void run(std::span<void* const> pointers, void* workspace, Queue queue) const;

private:
    const Signature& signature_;
    std::int64_t workspace_bytes_;
    FaultWatch& own_faults_;
    PointerRules rules_;
    std::vector<Launch> launches_;
};

}  // namespace hipfuse
