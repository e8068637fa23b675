#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"

// What a back end provides. Every method may be called from many threads, and reports a fault as a Failure.
namespace hipfuse {

/// Turns text into a binary for one target. Needs no device.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Everything but the source that affects the binary: compiler, version, options and architecture.
    virtual const std::string& identity() const = 0;
    virtual std::string compile(const KernelSource& source) const = 0;
};

/// A loaded kernel, unloaded when it is destroyed.
class Function {
public:
    virtual ~Function() = default;

    /// Never allocates or waits for a GPU, and leaves the current device as it was.
    virtual void launch(const LaunchShape& shape, const void* packed_arguments, void* stream) const = 0;
};

/// A word of the host's memory that kernels can store to.
struct SharedWord {
    std::uint32_t* on_host = nullptr;
    void* on_device = nullptr;
};

class Device {
public:
    virtual ~Device() = default;

    /// As HIPFUSE_DEVICE spells it, like "cuda:0".
    virtual std::string name() const = 0;
    /// The product's name, for reports.
    virtual std::string model() const = 0;
    virtual const Target& target() const = 0;
    /// Fails if none is installed.
    virtual const Compiler& compiler() const = 0;
    /// Whether the binaries of a compiler with this identity run here. Needs no compiler.
    virtual bool runs_binaries_of(std::string_view /*identity*/) const { return false; }
    virtual std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) = 0;

    virtual void* allocate(std::size_t bytes) = 0;
    virtual void release(void* memory) noexcept = 0;
    /// Both copies follow earlier work on the stream, and have finished on return.
    virtual void upload(void* to, const void* from, std::size_t bytes, void* stream) = 0;
    virtual void download(void* to, const void* from, std::size_t bytes, void* stream) = 0;
    /// A copy within the device, queued on the stream.
    virtual void copy(void* to, const void* from, std::size_t bytes, void* stream) = 0;
    virtual void synchronize(void* stream) = 0;

    /// Whether a kernel has finished when its launch returns, and can reach any of the host's memory.
    virtual bool is_host() const { return false; }
    /// A new word that holds 0, and stays for as long as the device does. Here, one that `allocate` gives.
    virtual SharedWord share_word() {
        auto* const word = static_cast<std::uint32_t*>(allocate(sizeof(std::uint32_t)));
        *word = 0;
        return {word, word};
    }
};

/// Opens "hip", "cuda" or "cpu", with an optional ":N". An empty name means HIPFUSE_DEVICE, else the first of
/// the three that is present. One object stands for each device, for the life of the process.
std::shared_ptr<Device> open_device(std::string_view name = {});

/// The target of a name like "gfx942", "sm_90" or "cpu" (this machine's). Opens no vendor library.
Target resolve_target(std::string_view name);

/// One object stands for each compiler, for the life of the process. A failure is not remembered.
std::shared_ptr<const Compiler> open_compiler(const Target& target);

/// Keeps the cost of finding a compiler out of the first build. Its absence is no error yet.
void open_compiler_early(const Target& target);

}  // namespace hipfuse
