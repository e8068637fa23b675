#include "src/backend/backend.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/cpu/cpu.hpp"
#include "src/backend/cuda/cuda.hpp"
#include "src/backend/hip/hip.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/memory_file.hpp"
#include "src/backend/provider.hpp"

namespace hipfuse {
namespace {

/// Objects that are never destroyed, since plans may outlive static destructors. Making one is slow, so it
/// takes no lock: threads that arrive together each make one, and all get the first.
template <class T>
class Registry {
public:
    template <class Make>
    std::shared_ptr<T> find_or_make(const std::string& key, Make make) {
        {
            const std::shared_lock lock(mutex_);
            if (const auto known = objects_.find(key); known != objects_.end()) return known->second;
        }
        const std::shared_ptr<T> made = make();
        const std::scoped_lock lock(mutex_);
        return objects_.try_emplace(key, made).first->second;
    }

private:
    ForkSafeMutex mutex_;
    std::map<std::string, std::shared_ptr<T>> objects_;
};

constinit Lasting<Registry<Device>> devices;
constinit Lasting<Registry<const Compiler>> compilers;

bool has_device(const Provider& provider) {
    try {
        return provider.count_devices() > 0;
    } catch (const Failure&) {
        return false;
    }
}

Provider find_first_present() {
    // With no descriptor to spare every vendor's library seems absent, and the CPU would be chosen for good.
    static_cast<void>(MemoryFile());
    return *std::ranges::find_if(providers(), has_device);
}

std::shared_ptr<Device> open_index(const Provider& provider, int index) {
    const std::string name = fmt::format("{}:{}", provider.name, index);
    return devices.get().find_or_make(name, [&] {
        if (const int count = provider.count_devices(); index >= count) {
            fail(ErrorCode::INVALID_VALUE, "there is no device {}: the last is {}:{}", name, provider.name,
                 count - 1);
        }
        return provider.make_device(index);
    });
}

std::shared_ptr<Device> open_named(std::string_view name) {
    const std::string_view kind = name.substr(0, name.find(':'));
    const auto provider = std::ranges::find(providers(), kind, &Provider::name);
    if (provider != providers().end()) {
        if (kind == name) return open_index(*provider, provider->current_device());
        int index = -1;
        const char* const end = name.data() + name.size();
        const auto parsed = std::from_chars(name.data() + kind.size() + 1, end, index);
        if (parsed.ptr == end && index >= 0) return open_index(*provider, index);
    }
    fail(ErrorCode::INVALID_VALUE, "unknown device '{}': use hip, cuda or cpu, with an optional :N", name);
}

}  // namespace

std::span<const Provider> providers() {
    static constexpr std::array all = {
        Provider{Backend::hip, "hip", hip::count_devices, hip::current_device, hip::make_device,
                 hip::make_compiler, hip::describe_runtime, hip::describe_compiler},
        Provider{Backend::cuda, "cuda", cuda::count_devices, cuda::current_device, cuda::make_device,
                 cuda::make_compiler, cuda::describe_runtime, cuda::describe_compiler},
        Provider{Backend::cpu, "cpu", [] { return 1; }, [] { return 0; }, cpu::make_device,
                 cpu::make_compiler, cpu::describe_runtime, cpu::describe_compiler},
    };
    return all;
}

std::shared_ptr<Device> open_device(std::string_view name) {
    if (!name.empty()) return open_named(name);
    if (const std::string chosen = environment("HIPFUSE_DEVICE"); !chosen.empty()) {
        try {
            return open_named(chosen);
        } catch (const Failure& failure) {
            fail(failure.code(), "HIPFUSE_DEVICE={}: {}", chosen, failure.what());
        }
    }
    static constinit Lasting<Provider> first_present;
    return open_named(first_present.get(find_first_present).name);
}

Target resolve_target(std::string_view name) { return name == "cpu" ? cpu::host_target() : gpu_target(name); }

std::shared_ptr<const Compiler> open_compiler(const Target& target) {
    const auto provider = std::ranges::find(providers(), target.backend, &Provider::backend);
    return compilers.get().find_or_make(fmt::format("{}/{}", target.name, target.wave_size),
                                        [&] { return provider->make_compiler(target); });
}

void open_compiler_early(const Target& target) {
    try {
        open_compiler(target);
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): whoever needs the compiler asks again
    }
}

}  // namespace hipfuse
