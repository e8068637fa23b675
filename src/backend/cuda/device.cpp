#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/cuda/calls.hpp"
#include "src/backend/cuda/cuda.hpp"
#include "src/backend/gpu/binding.hpp"
#include "src/backend/gpu/gpu_device.hpp"

namespace hipfuse::cuda {
namespace {

/// The first driver whose graphs can hold an early start, which any launch may be captured into.
constexpr int version_with_early_edges = 12'030;

std::string find_driver() {
    std::string path = system_library("libcuda", {1});
    if (!path.empty()) return path;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR,
         "libcuda.so.1 was not found: install NVIDIA's driver, or give this container access to the GPU");
}

struct Driver {
    Library library{find_driver()};
    DriverCalls common = bind_driver(library, Backend::cuda);
    Calls own;
    int version = 0;  // of the newest CUDA that it serves, as major * 1000 + minor * 10

    Driver() {
#define HIPFUSE_BIND_CALL(member, name, signature) library.bind(own.member, #name);
        HIPFUSE_CUDA_CALLS(HIPFUSE_BIND_CALL)
        common.version(&version);
    }

    std::string explain(int status) const {
        const char* text = nullptr;
        own.error_text(status, &text);
        return fmt::format("{} ({})", text == nullptr ? "unknown error" : text, status);
    }

    void check(int status, const char* action) const {
        if (status != 0)
            fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cuda: cannot {}: {}", action, explain(status));
    }
};

const Driver& driver() {
    static constinit Lasting<Driver> loaded;
    return loaded.get();
}

int handle_of(int index) {
    int handle = 0;
    driver().check(driver().own.device_handle(&handle, index), "find a device");
    return handle;
}

Target target_of(int handle) {
    const auto attribute = [handle](int which) {
        int value = 0;
        driver().check(driver().common.attribute(&value, which, handle), "read a device's attribute");
        return value;
    };
    return device_target(Backend::cuda, {.architecture = fmt::format("sm_{}{}", attribute(attribute_major),
                                                                     attribute(attribute_minor)),
                                         .wave_size = attribute(attribute_wave_size),
                                         .compute_units = attribute(attribute_compute_units),
                                         .lanes_per_unit = attribute(attribute_lanes_per_unit),
                                         .shared_bytes = attribute(attribute_shared_bytes)});
}

class CudaDevice final : public GpuDevice {
public:
    CudaDevice(int index, int handle)
        : GpuDevice(driver().common, fmt::format("cuda:{}", index), handle, target_of(handle)) {
        // The primary context is the one that CUDA's runtime uses, so its streams and pointers are valid
        // here.
        cuda_.check(cuda_.own.retain_context(&context_, handle), "open a device");
    }

    bool runs_binaries_of(std::string_view identity) const override {
        return compiles_for(identity, target(), cuda_.version / 1000);
    }

private:
    Entry enter() const noexcept override {
        void* current = nullptr;
        const int status = cuda_.own.current_context(&current);
        if (status != 0 || current == context_) return {.status = status};
        return {.status = cuda_.own.push_context(context_), .switched = true};
    }

    void leave(const Entry& /*entry*/) const noexcept override {
        void* popped = nullptr;
        cuda_.own.pop_context(&popped);
    }

    std::string explain(int status) const override {
        if (status != status_invalid_image && status != status_no_binary_for_gpu)
            return cuda_.explain(status);
        return fmt::format(
            "{}. NVRTC's major version must not be above the driver's, {}: set CUDA_HOME to choose another",
            cuda_.explain(status), cuda_.version / 1000);
    }

    int start(void* function, const LaunchShape& shape, void** parameters,
              void* stream) const noexcept override {
        // A kernel's source declares its cluster, so only an early start needs the longer call.
        if (!shape.early || cuda_.version < version_with_early_edges) {
            return GpuDevice::start(function, shape, parameters, stream);
        }
        LaunchAttribute early = {.id = launch_attribute_early, .value = {1}};
        const LaunchConfig config = {.groups = {static_cast<unsigned>(shape.groups), 1, 1},
                                     .lanes = {static_cast<unsigned>(shape.lanes), 1, 1},
                                     .shared_bytes = 0,
                                     .stream = stream,
                                     .attributes = &early,
                                     .attribute_count = 1};
        return cuda_.own.launch(&config, function, parameters, nullptr);
    }

    const Driver& cuda_ = driver();
    void* context_ = nullptr;
};

}  // namespace

int count_devices() {
    const Driver& cuda = driver();
    int count = 0;
    int status = cuda.common.init(0);
    if (status == 0) status = cuda.common.count_devices(&count);
    if (status != 0 || count == 0) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "CUDA finds no NVIDIA GPU: {}. Install NVIDIA's driver, and check CUDA_VISIBLE_DEVICES",
             cuda.explain(status));
    }
    return count;
}

int current_device() {
    const int count = count_devices();
    int handle = 0;
    void* context = nullptr;  // asked for first, since sanitizers report any call that fails
    driver().own.current_context(&context);
    if (context == nullptr || driver().own.current_device(&handle) != 0) return 0;
    for (int index = 0; index < count; ++index) {
        if (handle_of(index) == handle) return index;
    }
    return 0;
}

std::shared_ptr<Device> make_device(int index) {
    return std::make_shared<CudaDevice>(index, handle_of(index));
}

std::string describe_runtime() {
    const int version = driver().version;
    return fmt::format("driver for CUDA {}.{} ({})", version / 1000, version % 1000 / 10,
                       driver().library.path());
}

}  // namespace hipfuse::cuda
