#pragma once

#include <cstdint>
#include <string>

#include "codegen/base/fork_safe.hpp"
#include "src/backend/backend.hpp"
#include "src/backend/gpu/calls.hpp"

namespace hipfuse {

/// All of a GPU device that is the same for HIP and CUDA.
class GpuDevice : public Device {
public:
    std::string name() const override { return name_; }
    std::string model() const override;
    const Target& target() const override { return target_; }
    const Compiler& compiler() const override { return *open_compiler(target_); }
    std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) override;

    void* allocate(std::size_t bytes) override;
    void release(void* memory) noexcept override;
    void upload(void* to, const void* from, std::size_t bytes, void* stream) override;
    void download(void* to, const void* from, std::size_t bytes, void* stream) override;
    void copy(void* to, const void* from, std::size_t bytes, void* stream) override;
    void synchronize(void* stream) override;
    SharedWord share_word() override;

protected:
    /// `handle` is the driver's number for the device.
    GpuDevice(const DriverCalls& calls, std::string name, int handle, Target target);

    /// What `leave` needs to put the thread back as it was.
    struct Entry {
        int status = 0;
        bool switched = false;
        int previous = 0;
    };
    /// Makes this device the thread's current one.
    virtual Entry enter() const noexcept = 0;
    virtual void leave(const Entry& entry) const noexcept = 0;
    virtual std::string explain(int status) const = 0;
    /// For a call whose failure is not reported. The host must not find that error and take it for its own.
    virtual bool succeeded(int status) const noexcept { return status == 0; }
    virtual int start(void* function, const LaunchShape& shape, void** parameters,
                      void* stream) const noexcept;

private:
    class Current;
    class Kernel;
    class OutsideCapture;

    void check(int status, std::string_view action, std::string_view subject = {}) const;
    void unload(void* module) const noexcept;

    DriverCalls calls_;
    std::string name_;
    int handle_;
    Target target_;

    ForkSafeMutex words_mutex_;
    SharedWord page_;
    std::size_t words_left_ = 0;
};

}  // namespace hipfuse
