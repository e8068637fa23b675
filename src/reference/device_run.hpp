#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/reference/host_tensor.hpp"
#include "src/runtime/uid_plan.hpp"

// Runs a plan on host tensors, in a way that shows a stray or missing store.
namespace hipfuse::reference {

struct RunOptions {
    std::size_t guard_bytes = 256;  // on both sides of each buffer; 0 leaves that to a memory checker
    std::uint64_t misaligned = 0;   // tensor i moves by one element if bit i % 64 is set
    bool in_place = false;          // each output takes the memory of an input of its layout, if one is left
};

/// Device memory that starts as bytes of 0xFF, between guards of the same.
class GuardedBuffer {
public:
    GuardedBuffer(Device& device, std::size_t bytes, std::size_t guard_bytes, std::size_t shift = 0);

    std::byte* data() const { return memory_.get() + before_; }
    bool guards_intact() const;
    void fill(std::span<const std::byte> bytes) const;
    bool holds(std::span<const std::byte> bytes) const;
    /// Fills it with 0xFF again.
    void poison() const;

private:
    struct Release {
        Device* device;
        void operator()(std::byte* memory) const { device->release(memory); }
    };
    std::size_t before_;
    std::size_t bytes_;
    std::size_t after_;
    std::unique_ptr<std::byte, Release> memory_;
};

/// A plan's tensors on its device: inputs uploaded, outputs and workspace poisoned with 0xFF. A scatter's
/// target starts as its host tensor does. The plan and the host tensors must outlive it.
class DeviceRun {
public:
    DeviceRun(const UidPlan& plan, HostTensors& tensors, const RunOptions& options = {});

    /// By uid. Those of run-time scalars point into the host tensors.
    const std::unordered_map<std::int64_t, void*>& pointers() const { return pointers_; }
    void* workspace() const { return workspace_.data(); }
    /// A host tensor whose layout is not the declared one has its shape overridden.
    void execute(void* stream = nullptr) const;

    /// Whether any output has the memory of an input.
    bool is_in_place() const;
    /// Puts the workspace and the outputs back as they were, for another execution.
    void poison() const;
    /// Waits, and downloads the outputs. Fails if a guard, an input or an output's padding was written.
    void collect(void* stream = nullptr) const;

private:
    /// The tensors in one piece of memory: an input, an output, or in place both.
    struct Holding {
        GuardedBuffer buffer;
        int input = -1;
        int output = -1;
        bool is_target = false;  // of a scatter
    };
    Holding& hold(int tensor, const RunOptions& options);

    const UidPlan& plan_;
    HostTensors& tensors_;
    GuardedBuffer workspace_;
    std::vector<Holding> holdings_;
    std::unordered_map<std::int64_t, void*> pointers_;
    std::vector<std::int64_t> changed_uids_;
    std::vector<Dims> changed_dims_;
    std::vector<Dims> changed_strides_;
};

/// One execution, from the inputs in `tensors` to the outputs in it.
void run_plan(const UidPlan& plan, HostTensors& tensors, const RunOptions& options = {});

}  // namespace hipfuse::reference
