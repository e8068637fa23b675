#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "cache/memory_store.hpp"
#include "codegen/base/failure.hpp"
#include "src/backend/backend.hpp"
#include "src/runtime/store_settings.hpp"

// Kernels by way of the cache. Misses compile in parallel.
namespace hipfuse {

using KernelSources = std::span<const KernelSource* const>;

/// The binary of each source.
std::vector<std::shared_ptr<const std::string>> obtain_binaries(const Compiler& compiler,
                                                                KernelSources sources);

/// Each source, loaded on the device. Plans share a kernel, and the last of them releases it.
std::vector<std::shared_ptr<const Function>> obtain_functions(Device& device, KernelSources sources);

cache::Key kernel_key(const Compiler& compiler, const KernelSource& source);

/// Each distinct kernel of a build is one hit or one miss.
struct KernelCounts {
    std::uint64_t memory_hits = 0;
    std::uint64_t disk_hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t compiles = 0;
    bool operator==(const KernelCounts&) const = default;
};

/// What a process remembers of kernels. Many threads may use it, and none holds a lock while it compiles,
/// loads or touches a file.
class KernelStore {
public:
    std::vector<cache::Blob> binaries(const StoreSettings& settings, const Compiler& compiler,
                                      KernelSources sources);
    std::vector<std::shared_ptr<const Function>> functions(const StoreSettings& settings, Device& device,
                                                           KernelSources sources);
    KernelCounts counts() const;

    /// The next build reads the disk and loads again. Kernels that plans hold stay valid.
    void forget();

private:
    class Build;
    using LoadedKey = std::pair<const Device*, cache::Key>;

    std::vector<std::shared_ptr<const Function>> functions_without_compiler(const StoreSettings& settings,
                                                                            Device& device,
                                                                            KernelSources sources,
                                                                            const Failure& absence);
    std::vector<std::shared_ptr<const Function>> load(Build& build, Device& device);
    std::shared_ptr<const Function> find_loaded(const LoadedKey& key);
    std::shared_ptr<const Function> share_loaded(const LoadedKey& key,
                                                 const std::shared_ptr<const Function>& function);

    cache::MemoryStore binaries_{std::size_t{4} << 20};  // some hundreds of kernels
    std::mutex loaded_mutex_;
    std::map<LoadedKey, std::weak_ptr<const Function>> loaded_;
    std::size_t next_sweep_ = 0;
    std::map<const Device*, std::string> last_producer_;  // saves a device with no compiler a search
    std::atomic<std::uint64_t> memory_hits_ = 0;
    std::atomic<std::uint64_t> disk_hits_ = 0;
    std::atomic<std::uint64_t> misses_ = 0;
    std::atomic<std::uint64_t> compiles_ = 0;
    std::atomic<bool> has_warned_ = false;
};

/// The store behind obtain_binaries and obtain_functions. A forked child starts with an empty one.
KernelStore& process_kernel_store();

/// For timing builds. While it lives, this thread's builds use an empty temporary folder, whatever the
/// environment says: the first build of a graph really compiles, and one after forget() really reads the
/// disk.
class ScratchCache {
public:
    ScratchCache();
    ScratchCache(const ScratchCache&) = delete;
    ScratchCache& operator=(const ScratchCache&) = delete;
    ~ScratchCache();

    void forget() { store_.forget(); }
    KernelStore& store() { return store_; }
    const StoreSettings& settings() const { return settings_; }

private:
    StoreSettings settings_;
    KernelStore store_;
    ScratchCache* outer_;
};

}  // namespace hipfuse
