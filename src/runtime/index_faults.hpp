#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "codegen/graph/graph_spec.hpp"
#include "src/backend/backend.hpp"

// A kernel that meets an index out of range stores a code in a status word, which the host reads.
namespace hipfuse {

/// The code of a gather or a scatter. It is never 0, and keeps its meaning after the graph has gone.
std::uint32_t fault_code(const GraphSpec& graph, int node);

/// Fails with the fault that a code stands for.
[[noreturn]] void raise_fault(std::uint32_t code);

/// The status word of one handle, for a device that finishes its kernels after `execute` has returned. A
/// fault that nothing collects is printed when this is destroyed or, if it comes later, at exit.
class FaultWatch {
public:
    explicit FaultWatch(std::shared_ptr<Device> device) : device_(std::move(device)) {}
    ~FaultWatch();
    FaultWatch(const FaultWatch&) = delete;
    FaultWatch& operator=(const FaultWatch&) = delete;

    const std::shared_ptr<Device>& device() const { return device_; }

    /// The word's address on the device. The first call may allocate.
    void* status();

    /// Fails, once, if a kernel has stored a code since the last call.
    void collect();

private:
    std::shared_ptr<Device> device_;
    std::atomic<const SharedWord*> word_ = nullptr;
};

/// Where an execution's kernels go, and their faults.
struct Queue {
    Queue(void* own_stream = nullptr, FaultWatch* watch = nullptr)
        : stream(own_stream), faults(watch) {}  // NOLINT(*-explicit-*)
    void* stream;
    FaultWatch* faults;  // null for the plan's own
};

}  // namespace hipfuse
