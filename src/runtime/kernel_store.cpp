#include "src/runtime/kernel_store.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <fstream>
#include <functional>
#include <system_error>
#include <thread>

#include "cache/disk_store.hpp"
#include "codegen/base/failure.hpp"
#include "src/backend/os/exit_hold.hpp"

namespace hipfuse {
namespace {

using Clock = std::chrono::steady_clock;

/// Compilers take some hundreds of megabytes each, and a cluster node runs several ranks.
constexpr unsigned max_compile_threads = 8;

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// One call per line, so that the lines of threads and ranks do not mix. A closed stderr is no fault.
void print_line(std::string_view message) {
    std::fputs(fmt::format("hipfuse: {}\n", message).c_str(), stderr);
}

/// Calls `task` for each index below `count`, and throws the failure of the lowest index.
void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
    if (count == 0) return;
    std::vector<std::exception_ptr> failures(count);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < count; index = next++) {
            try {
                task(index);
            } catch (...) {
                failures[index] = std::current_exception();
                next = count;
            }
        }
    };
    const auto threads =
        std::min<std::size_t>({count, std::thread::hardware_concurrency(), max_compile_threads});
    std::vector<std::jthread> workers;
    try {
        while (workers.size() + 1 < threads) workers.emplace_back(work);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work
    }
    work();
    workers.clear();
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

/// The compiler that made some entries elsewhere.
class AbsentCompiler final : public Compiler {
public:
    AbsentCompiler(const std::string& identity, const Failure& absence)
        : identity_(identity), absence_(absence) {}

    const std::string& identity() const override { return identity_; }
    std::string compile(const KernelSource& /*source*/) const override { throw absence_; }

private:
    const std::string& identity_;
    const Failure& absence_;
};

}  // namespace

cache::Key kernel_key(const Compiler& compiler, const KernelSource& source) {
    return cache::make_key({compiler.identity(), source.entry, source.text});
}

/// One request for the kernels of a program.
class KernelStore::Build {
public:
    struct Kernel {
        cache::Key key;
        const KernelSource* source = nullptr;
        cache::Blob binary;
        std::shared_ptr<const Function> function;
    };

    Build(KernelStore& store, const StoreSettings& settings, const Compiler& compiler, KernelSources sources)
        : store_(store), settings_(settings), compiler_(compiler) {
        std::map<cache::Key, std::size_t> places;
        for (const KernelSource* source : sources) {
            const cache::Key key = kernel_key(compiler, *source);
            const auto [place, is_new] = places.emplace(key, kernels_.size());
            if (is_new) kernels_.push_back({key, source});
            place_of_source_.push_back(place->second);
        }
    }

    /// Each appears once.
    std::span<Kernel> kernels() { return kernels_; }

    /// Gives a binary to each kernel that is not loaded already.
    void fetch_binaries() {
        std::vector<Kernel*> missing;
        for (Kernel& kernel : kernels_) {
            if (!settings_.dump_folder.empty()) dump(kernel);
            if (!look_up(kernel)) missing.push_back(&kernel);
        }
        if (!missing.empty() && !settings_.may_compile) refuse_to_compile(*missing.front());
        run_in_parallel(missing.size(), [&](std::size_t index) {
            Kernel& kernel = *missing[index];
            kernel.binary = store_.binaries_.find_or_make(kernel.key, [&] { return compile(kernel); });
        });
    }

    template <class T>
    std::vector<T> by_source(T Kernel::* member) const {
        std::vector<T> results;
        results.reserve(place_of_source_.size());
        for (const std::size_t place : place_of_source_) results.push_back(kernels_[place].*member);
        return results;
    }

private:
    bool look_up(Kernel& kernel) {
        if (!kernel.function) kernel.binary = store_.binaries_.find(kernel.key);
        if (kernel.function || kernel.binary) {
            ++store_.memory_hits_;
            log("cache hit (memory)", kernel);
            return true;
        }
        if (std::optional<std::string> binary = cache::load(settings_.disk, kernel.key, warn_)) {
            kernel.binary = store_.binaries_.insert(kernel.key, std::move(*binary));
            ++store_.disk_hits_;
            log("cache hit (disk)", kernel);
            return true;
        }
        ++store_.misses_;
        log("cache miss", kernel);
        return false;
    }

    std::string compile(const Kernel& kernel) {
        const ExitHold hold;  // the entry's temporary file must not be stranded either
        const Clock::time_point start = Clock::now();
        ++store_.compiles_;
        cache::Entry entry{kernel.key, kernel.source->entry, compiler_.identity(),
                           compiler_.compile(*kernel.source)};
        log(fmt::format("compiled in {:.1f} ms", milliseconds_since(start)), kernel);
        cache::store(settings_.disk, entry, warn_);
        return std::move(entry.payload);
    }

    [[noreturn]] void refuse_to_compile(const Kernel& kernel) const {
        fail(ErrorCode::GRAPH_EXECUTION_PLAN_CREATION_FAILED,
             "kernel {} (key {}) is not in the cache, and HIPFUSE_COMPILE=never forbids compiling it; run "
             "`hipfuse cache warm` on this graph, with this version of hipfuse and this compiler: {}",
             kernel.source->entry, cache::to_hex(kernel.key), compiler_.identity());
    }

    void dump(const Kernel& kernel) const {
        const std::filesystem::path path =
            settings_.dump_folder / fmt::format("{}-{}.cpp", kernel.source->entry, cache::to_hex(kernel.key));
        std::error_code ignored;  // the write reports it
        std::filesystem::create_directories(settings_.dump_folder, ignored);
        if (!(std::ofstream(path, std::ios::binary) << kernel.source->text << std::flush)) {
            warn_(fmt::format("cannot write {}; check HIPFUSE_DUMP_DIR", path.string()));
        }
    }

    void log(std::string_view event, const Kernel& kernel) const {
        if (settings_.log != LogLevel::info) return;
        print_line(fmt::format("{}: {} {}", event, kernel.source->entry, cache::to_hex(kernel.key)));
    }

    KernelStore& store_;
    const StoreSettings& settings_;
    const Compiler& compiler_;
    std::vector<Kernel> kernels_;
    std::vector<std::size_t> place_of_source_;
    cache::FaultHandler warn_ = [this](std::string_view message) {
        if (settings_.log == LogLevel::off) return;
        if (!store_.has_warned_.exchange(true)) {
            print_line(fmt::format("warning: {}", message));
        } else if (settings_.log == LogLevel::info) {
            print_line(message);
        }
    };
};

std::vector<cache::Blob> KernelStore::binaries(const StoreSettings& settings, const Compiler& compiler,
                                               KernelSources sources) {
    Build build(*this, settings, compiler, sources);
    build.fetch_binaries();
    return build.by_source(&Build::Kernel::binary);
}

std::vector<std::shared_ptr<const Function>> KernelStore::functions(const StoreSettings& settings,
                                                                    Device& device, KernelSources sources) {
    const Compiler* compiler = nullptr;
    try {
        compiler = &device.compiler();
    } catch (const Failure& absence) {
        return functions_without_compiler(settings, device, sources, absence);
    }
    Build build(*this, settings, *compiler, sources);
    return load(build, device);
}

/// An entry names its compiler, which is all that its key needs beside the source.
std::vector<std::shared_ptr<const Function>> KernelStore::functions_without_compiler(
    const StoreSettings& settings, Device& device, KernelSources sources, const Failure& absence) {
    std::vector<std::shared_ptr<const Function>> functions;
    for (const KernelSource* source : sources) {
        const auto is_of_source = [&](const cache::Entry& entry) {
            return device.runs_binaries_of(entry.producer) &&
                   entry.key == kernel_key(AbsentCompiler(entry.producer, absence), *source);
        };
        std::unique_lock lock(loaded_mutex_);
        std::optional<std::string> producer = last_producer_[&device];
        lock.unlock();
        const cache::Key likely = kernel_key(AbsentCompiler(*producer, absence), *source);
        if (!find_loaded({&device, likely}) && !binaries_.find(likely) &&
            !cache::load(settings.disk, likely, [](std::string_view /*fault*/) {})) {
            producer = cache::find_producer(settings.disk, is_of_source);
        }
        if (!producer) {
            ++misses_;
            fail(absence.code(),
                 "{}. No cache folder has kernel {} for {} either; `hipfuse cache warm` on a machine "
                 "with a compiler fills one",
                 absence.what(), source->entry, device.target().name);
        }
        const AbsentCompiler compiler(*producer, absence);
        Build build(*this, settings, compiler, {&source, 1});
        functions.push_back(load(build, device).front());
        lock.lock();
        last_producer_[&device] = *producer;
    }
    return functions;
}

std::vector<std::shared_ptr<const Function>> KernelStore::load(Build& build, Device& device) {
    for (Build::Kernel& kernel : build.kernels()) kernel.function = find_loaded({&device, kernel.key});
    build.fetch_binaries();
    for (Build::Kernel& kernel : build.kernels()) {
        if (kernel.function) continue;
        const std::shared_ptr<const Function> loaded = device.load(*kernel.source, *kernel.binary);
        kernel.function = share_loaded({&device, kernel.key}, loaded);
    }
    return build.by_source(&Build::Kernel::function);
}

std::shared_ptr<const Function> KernelStore::find_loaded(const LoadedKey& key) {
    const std::lock_guard lock(loaded_mutex_);
    const auto found = loaded_.find(key);
    return found == loaded_.end() ? nullptr : found->second.lock();
}

/// Of two threads that loaded one kernel at once, the second takes the first's.
std::shared_ptr<const Function> KernelStore::share_loaded(const LoadedKey& key,
                                                          const std::shared_ptr<const Function>& function) {
    const std::lock_guard lock(loaded_mutex_);
    if (loaded_.size() >= next_sweep_) {
        std::erase_if(loaded_, [](const auto& item) { return item.second.expired(); });
        next_sweep_ = 2 * loaded_.size() + 16;
    }
    std::weak_ptr<const Function>& shared = loaded_[key];
    if (std::shared_ptr<const Function> earlier = shared.lock()) return earlier;
    shared = function;
    return function;
}

KernelCounts KernelStore::counts() const { return {memory_hits_, disk_hits_, misses_, compiles_}; }

void KernelStore::forget() {
    binaries_.clear();
    const std::lock_guard lock(loaded_mutex_);
    loaded_.clear();
}

}  // namespace hipfuse
