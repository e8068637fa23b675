#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/cpu/cpu.hpp"
#include "src/backend/cpu/machine.hpp"
#include "src/backend/cpu/platform.hpp"
#include "src/backend/cpu/thread_pool.hpp"
#include "src/backend/os/library.hpp"
#include "src/backend/os/memory_file.hpp"

namespace hipfuse::cpu {
namespace {

constinit Lasting<ThreadPool> process_pool;
constinit std::atomic<const OpenMp*> borrowed = nullptr;

// A forked child has none of its parent's helpers, so it starts a pool of its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
    process_pool.abandon();
    borrowed = nullptr;
});

ThreadPool& pool() {
    return process_pool.get([] { return ThreadPool(thread_count(), process_cpus()); });
}

/// The loader takes a path that it has seen for the same library, and descriptors are reused. So each path
/// spells a serial number, in steps that lead nowhere.
std::string unique_path(const MemoryFile& file) {
    static constinit std::atomic<std::uint64_t> serial = 0;
    std::string path = "/proc/self/fd";
    for (std::uint64_t bits = ++serial; bits != 0; bits /= 2) path += bits % 2 == 0 ? "/." : "//.";
    return fmt::format("{}/{}", path, file.descriptor());
}

class CpuFunction final : public Function {
public:
    CpuFunction(const std::string& entry, std::string_view binary)
        : library_(load_library(unique_path(MemoryFile(binary)))) {
        if (library_) task_ = reinterpret_cast<Task>(dlsym(library_.get(), entry.c_str()));
        if (task_ == nullptr)
            fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cpu: cannot load {}: {}", entry, dlerror());
    }

    void launch(const LaunchShape& shape, const void* packed_arguments, void* stream) const override {
        const OpenMp* const runtime = borrowed;
        pool().run(task_, packed_arguments, shape.groups, shape.work, stream == runtime ? runtime : nullptr);
    }

private:
    struct Close {
        void operator()(void* library) const { unload_library(library); }
    };
    std::unique_ptr<void, Close> library_;
    Task task_ = nullptr;
};

void copy_in_parallel(void* to, const void* from, std::size_t bytes) {
    static constexpr std::size_t block = 4096;
    struct Copy {
        char* to;
        const char* from;
        std::size_t bytes;
    } const whole{static_cast<char*>(to), static_cast<const char*>(from), bytes};
    const Task task = [](const void* context, std::int64_t first, std::int64_t end) {
        const Copy& copy = *static_cast<const Copy*>(context);
        const std::size_t start = first * block;
        std::memcpy(copy.to + start, copy.from + start, std::min(end * block, copy.bytes) - start);
    };
    if (bytes == 0) return;
    pool().run(task, &whole, static_cast<std::int64_t>((bytes + block - 1) / block),
               static_cast<std::int64_t>(bytes / 4));
}

class CpuDevice final : public Device {
public:
    CpuDevice() {
        pool();
        open_compiler_early(target_);
    }

    std::string name() const override { return "cpu"; }
    std::string model() const override { return processor_name(); }
    const Target& target() const override { return target_; }
    const Compiler& compiler() const override { return *open_compiler(target_); }
    bool runs_binaries_of(std::string_view identity) const override {
        return identity.starts_with("c++ ") && platform_covers(platform_, identity);
    }

    std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) override {
        return std::make_unique<CpuFunction>(source.entry, binary);
    }

    void* allocate(std::size_t bytes) override {
        constexpr std::size_t cache_line = 64;
        void* memory = nullptr;
        if (posix_memalign(&memory, cache_line, std::max<std::size_t>(bytes, 1)) != 0) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cpu: cannot allocate {} bytes", bytes);
        }
        return memory;
    }
    void release(void* memory) noexcept override { std::free(memory); }

    void upload(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
        copy_in_parallel(to, from, bytes);
    }
    void download(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
        copy_in_parallel(to, from, bytes);
    }
    void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
        copy_in_parallel(to, from, bytes);
    }
    void synchronize(void* /*stream*/) override {}
    bool is_host() const override { return true; }

private:
    Target target_ = host_target();
    std::string platform_ = describe_platform();
};

}  // namespace

std::shared_ptr<Device> make_device(int /*index*/) { return std::make_shared<CpuDevice>(); }

void* openmp_stream(const std::string& library) {
    const Library user(library);
    // In a forked child, GCC's runtime would wait for ever for the threads that the parent had.
    if (!user.has("GOMP_parallel") || is_forked()) return nullptr;
    static constinit Lasting<OpenMp> lasting;
    OpenMp& runtime = lasting.get([&] {
        OpenMp own;
        user.bind(own.parallel, "GOMP_parallel");
        user.bind(own.max_threads, "omp_get_max_threads");
        return own;
    });
    borrowed = &runtime;
    return &runtime;
}

std::string describe_runtime() {
    return fmt::format("{} threads, vectors of {} bytes", thread_count(), host_target().vector_bytes);
}

}  // namespace hipfuse::cpu
