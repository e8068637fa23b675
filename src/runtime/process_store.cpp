// Which store a build uses: the process's, or a ScratchCache of its thread.

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse {
namespace {

constinit Lasting<KernelStore> process_store;
thread_local ScratchCache* active_scratch = nullptr;

// A child has none of the threads that held the store's locks or were compiling for it.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { process_store.abandon(); });

}  // namespace

KernelStore& process_kernel_store() { return process_store.get(); }

std::vector<cache::Blob> obtain_binaries(const Compiler& compiler, KernelSources sources) {
    if (active_scratch)
        return active_scratch->store().binaries(active_scratch->settings(), compiler, sources);
    return process_kernel_store().binaries(read_store_settings(), compiler, sources);
}

std::vector<std::shared_ptr<const Function>> obtain_functions(Device& device, KernelSources sources) {
    if (active_scratch) return active_scratch->store().functions(active_scratch->settings(), device, sources);
    return process_kernel_store().functions(read_store_settings(), device, sources);
}

ScratchCache::ScratchCache() : settings_(read_store_settings()), outer_(active_scratch) {
    std::string folder = std::filesystem::temp_directory_path() / "hipfuse-scratch-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) {
        fail(ErrorCode::INVALID_VALUE, "cannot make {}: {}", folder, std::generic_category().message(errno));
    }
    settings_.disk = {.folder = folder};
    settings_.may_compile = true;
    active_scratch = this;
}

ScratchCache::~ScratchCache() {
    active_scratch = outer_;
    std::error_code ignored;
    std::filesystem::remove_all(settings_.disk.folder, ignored);
}

}  // namespace hipfuse
