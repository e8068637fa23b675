#include "src/backend/gpu/gpu_device.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

/// Set in a forked child and once exit has begun, where a call into the driver may crash or hang.
std::atomic<bool> driver_is_gone = false;
std::atomic<bool> is_forked_child = false;

/// Exit handlers run in reverse order, so one that is added after a driver has started runs before it stops.
void watch_driver_lifetime() {
    std::atexit([] { driver_is_gone = true; });
    pthread_atfork(nullptr, nullptr, [] { driver_is_gone = is_forked_child = true; });
}

}  // namespace

/// Allocating, loading and their opposites would otherwise spoil a capture on this thread or any other.
class GpuDevice::OutsideCapture {
public:
    explicit OutsideCapture(const GpuDevice& device) : device_(device), is_exchanged_(exchange()) {}
    ~OutsideCapture() {
        if (is_exchanged_) exchange();
    }
    OutsideCapture(const OutsideCapture&) = delete;
    OutsideCapture& operator=(const OutsideCapture&) = delete;

private:
    bool exchange() { return device_.succeeded(device_.calls_.exchange_capture_mode(&mode_)); }

    const GpuDevice& device_;
    int mode_ = capture_mode_relaxed;
    bool is_exchanged_;
};

/// Keeps the device current for a scope.
class GpuDevice::Current {
public:
    explicit Current(const GpuDevice& device) : device_(device) {
        if (is_forked_child.load(std::memory_order_relaxed)) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR,
                 "{} was opened before this process was forked, and a GPU's driver does not survive that: "
                 "start "
                 "workers with spawn or forkserver, or fork before the first use of a GPU",
                 device.name_);
        }
        entry_ = device.enter();
        device.check(entry_.status, "select the device");
    }
    Current(const GpuDevice& device, std::nothrow_t) : device_(device), entry_(device.enter()) {
        device.succeeded(entry_.status);
    }
    ~Current() {
        if (is_entered() && entry_.switched) device_.leave(entry_);
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

    bool is_entered() const { return entry_.status == 0; }

private:
    const GpuDevice& device_;
    Entry entry_;
};

class GpuDevice::Kernel final : public Function {
public:
    Kernel(const GpuDevice& device, const KernelSource& source, std::string_view binary)
        : device_(device), entry_(source.entry), slots_(source.parameters), binary_(binary) {
        std::erase_if(slots_, [](const ParameterSlot& slot) { return slot.continues; });
        const DriverCalls& calls = device.calls_;
        const Current current(device);
        const OutsideCapture outside(device);
        device.check(calls.load_module(&module_, binary_.data()), "load", entry_);
        const int status = calls.find_function(&function_, module_, entry_.c_str());
        if (status != 0) calls.unload_module(module_);
        device.check(status, "find", entry_);
    }

    ~Kernel() override {
        if (!is_captured_) device_.unload(module_);
    }
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;

    void launch(const LaunchShape& shape, const void* packed_arguments, void* stream) const override {
        if (shape.groups == 0) return;
        const Target& target = device_.target_;
        const std::int64_t most_groups =
            target.backend == Backend::hip ? UINT32_MAX / std::max(shape.lanes, 1) : target.max_groups;
        if (shape.groups < 0 || shape.groups > most_groups) {
            fail(ErrorCode::INVALID_VALUE, "{}: {} groups of {} lanes are too many for one launch of {}",
                 device_.name_, shape.groups, shape.lanes, entry_);
        }
        std::array<void*, max_argument_bytes>
            parameters;  // NOLINT(*-member-init): filled as far as it is read
        auto* const bytes = static_cast<char*>(const_cast<void*>(packed_arguments));
        for (std::size_t i = 0; i < slots_.size(); ++i) parameters[i] = bytes + slots_[i].offset;

        const Current current(device_);
        if (stream != nullptr) note_capture(stream);
        device_.check(device_.start(function_, shape, parameters.data(), stream), "launch", entry_);
    }

private:
    /// A captured graph may be replayed at any time, so its kernels are never unloaded.
    void note_capture(void* stream) const {
        if (is_captured_.load(std::memory_order_relaxed)) return;
        int status = capture_status_none;
        device_.succeeded(device_.calls_.capture_status(stream, &status));
        if (status != capture_status_none) is_captured_ = true;
    }

    const GpuDevice& device_;
    std::string entry_;
    std::vector<ParameterSlot> slots_;
    std::string binary_;  // HIP reads the image in place
    void* module_ = nullptr;
    void* function_ = nullptr;
    mutable std::atomic<bool> is_captured_ = false;
};

GpuDevice::GpuDevice(const DriverCalls& calls, std::string name, int handle, Target target)
    : calls_(calls), name_(std::move(name)), handle_(handle), target_(std::move(target)) {
    watch_driver_lifetime();
    open_compiler_early(target_);
}

std::string GpuDevice::model() const {
    std::array<char, 256> model{};
    const int status = calls_.device_name(model.data(), static_cast<int>(model.size()) - 1, handle_);
    return succeeded(status) && model[0] != '\0' ? model.data() : target_.name;
}

void GpuDevice::check(int status, std::string_view action, std::string_view subject) const {
    if (status == 0) return;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{}: cannot {}{}{}: {}", name_, action, subject.empty() ? "" : " ",
         subject, explain(status));
}

int GpuDevice::start(void* function, const LaunchShape& shape, void** parameters,
                     void* stream) const noexcept {
    return calls_.launch(function, static_cast<unsigned>(shape.groups), 1, 1, shape.lanes, 1, 1, 0, stream,
                         parameters, nullptr);
}

std::unique_ptr<Function> GpuDevice::load(const KernelSource& source, std::string_view binary) {
    return std::make_unique<Kernel>(*this, source, binary);
}

void GpuDevice::unload(void* module) const noexcept {
    if (driver_is_gone) return;
    const Current current(*this, std::nothrow);
    if (!current.is_entered()) return;
    const OutsideCapture outside(*this);
    // The module's kernels may still be running. Freeing memory waits for every stream, and unlike a
    // synchronisation of the device it is allowed while another stream is being captured.
    void* fence = nullptr;
    if (succeeded(calls_.allocate(&fence, 1)) && succeeded(calls_.free(fence)))
        succeeded(calls_.unload_module(module));
}

void* GpuDevice::allocate(std::size_t bytes) {
    const Current current(*this);
    const OutsideCapture outside(*this);
    void* memory = nullptr;
    check(calls_.allocate(&memory, std::max<std::size_t>(bytes, 1)), fmt::format("allocate {} bytes", bytes));
    return memory;
}

void GpuDevice::release(void* memory) noexcept {
    if (memory == nullptr || driver_is_gone) return;
    const Current current(*this, std::nothrow);
    const OutsideCapture outside(*this);
    succeeded(calls_.free(memory));
}

void GpuDevice::upload(void* to, const void* from, std::size_t bytes, void* stream) {
    const Current current(*this);
    if (bytes > 0) check(calls_.upload(to, from, bytes, stream), "copy to the device");
    synchronize(stream);
}

void GpuDevice::download(void* to, const void* from, std::size_t bytes, void* stream) {
    const Current current(*this);
    if (bytes > 0) check(calls_.download(to, from, bytes, stream), "copy from the device");
    synchronize(stream);
}

void GpuDevice::copy(void* to, const void* from, std::size_t bytes, void* stream) {
    const Current current(*this);
    if (bytes > 0) check(calls_.copy(to, from, bytes, stream), "copy within the device");
}

void GpuDevice::synchronize(void* stream) {
    const Current current(*this);
    check(calls_.synchronize(stream), "finish the work on a stream");
}

/// The pages are ours and not the driver's, so they can still be read after the program resets the device.
/// They are mapped as shared, or a fork could move the parent off the copy that the device knows.
SharedWord GpuDevice::share_word() {
    const std::scoped_lock lock(words_mutex_);
    if (words_left_ == 0) {
        const Current current(*this);
        const OutsideCapture outside(*this);
        const auto bytes = static_cast<std::size_t>(getpagesize());
        void* const page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED) throw std::bad_alloc();
        const int status = calls_.register_host(page, bytes, host_register_mapped);
        if (status != 0) munmap(page, bytes);
        check(status, "map a page of the host's memory");
        page_.on_host = static_cast<std::uint32_t*>(page);
        check(calls_.mapped_address(&page_.on_device, page, 0), "find a page of the host's memory");
        words_left_ = bytes / sizeof(std::uint32_t);
    }
    const std::size_t place = --words_left_;
    return {page_.on_host + place, static_cast<std::uint32_t*>(page_.on_device) + place};
}

}  // namespace hipfuse
