#include <array>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/gpu/binding.hpp"
#include "src/backend/gpu/gpu_device.hpp"
#include "src/backend/hip/calls.hpp"
#include "src/backend/hip/hip.hpp"
#include "src/backend/hip/rocm.hpp"

namespace hipfuse::hip {
namespace {

struct Runtime {
    Library library;
    DriverCalls driver = bind_driver(library, Backend::hip);
    Calls own;

    explicit Runtime(const std::string& path) : library(path) {
#define HIPFUSE_BIND_CALL(member, name, signature) library.bind(own.member, #name);
        HIPFUSE_HIP_CALLS(HIPFUSE_BIND_CALL)
    }

    /// Also clears the error, which the caller's next check of its own launches would otherwise find.
    std::string explain(int status) const {
        own.take_last_error();
        return fmt::format("{} ({})", own.error_name(status), status);
    }

    void check(int status, const char* action) const {
        if (status != 0) fail(ErrorCode::HIPDNN_BACKEND_ERROR, "hip: cannot {}: {}", action, explain(status));
    }
};

const Runtime& runtime() {
    const Rocm& rocm = find_rocm();
    if (rocm.runtime.empty()) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} has no libamdhip64 beside it: {}", rocm.rtc,
             how_to_install);
    }
    static constinit Lasting<Runtime> loaded;
    return loaded.get([&] { return Runtime(rocm.runtime); });
}

/// Without its features, so that one binary serves a card in every mode.
std::string architecture_of(int index) {
    const Runtime& hip = runtime();
    // From version 6 the plain name still fills the old layout.
    const PropertyLayout& layout =
        hip.library.has(properties_since_6.symbol) ? properties_since_6 : properties_before_6;
    Call<GetProperties> get_properties = nullptr;
    hip.library.bind(get_properties, layout.symbol);
    alignas(std::max_align_t) std::array<char, 4 * properties_since_6.bytes> properties{};
    hip.check(get_properties(properties.data(), index), "read a device's properties");
    const std::string_view name = &properties[layout.architecture_offset];
    if (!name.starts_with("gfx")) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "hip:{}: {} describes devices in a layout that hipfuse does not know", index,
             hip.library.path());
    }
    return std::string(name.substr(0, name.find(':')));
}

Target target_of(int index) {
    const auto attribute = [index](int which) {
        int value = 0;
        runtime().check(runtime().driver.attribute(&value, which, index), "read a device's attribute");
        return value;
    };
    const DeviceFacts facts = {.architecture = architecture_of(index),
                               .wave_size = attribute(attribute_wave_size),
                               .compute_units = attribute(attribute_compute_units),
                               .lanes_per_unit = attribute(attribute_lanes_per_unit),
                               .shared_bytes = attribute(attribute_shared_bytes)};
    Target target = device_target(Backend::hip, facts);
    if (target.wave_size != facts.wave_size) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "hip:{} reports waves of {} lanes, but those of {} have {}",
             index, facts.wave_size, target.name, target.wave_size);
    }
    return target;
}

class HipDevice final : public GpuDevice {
public:
    explicit HipDevice(int index)
        : GpuDevice(runtime().driver, fmt::format("hip:{}", index), index, target_of(index)), index_(index) {}

    bool runs_binaries_of(std::string_view identity) const override {
        return compiles_for(identity, target());
    }

private:
    Entry enter() const noexcept override {
        Entry entry;
        entry.status = hip_.own.get_device(&entry.previous);
        entry.switched = entry.status == 0 && entry.previous != index_;
        if (entry.switched) entry.status = hip_.own.set_device(index_);
        return entry;
    }
    void leave(const Entry& entry) const noexcept override { succeeded(hip_.own.set_device(entry.previous)); }
    std::string explain(int status) const override { return hip_.explain(status); }
    bool succeeded(int status) const noexcept override {
        if (status != 0) hip_.own.take_last_error();
        return status == 0;
    }

    const Runtime& hip_ = runtime();
    int index_;
};

}  // namespace

int count_devices() {
    const Runtime& hip = runtime();
    int count = 0;
    int status = hip.driver.init(0);
    if (status == 0) status = hip.driver.count_devices(&count);
    if (status != 0 || count == 0) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "HIP finds no AMD GPU: {}. Install the amdgpu driver, and give this user or container access to "
             "/dev/kfd and /dev/dri",
             hip.explain(status));
    }
    return count;
}

int current_device() {
    count_devices();
    int index = 0;
    runtime().check(runtime().own.get_device(&index), "read the current device");
    return index;
}

int device_of_stream(void* stream) {
    constexpr const char* symbol = "hipStreamGetDevice";
    int index = current_device();
    if (stream == nullptr || !runtime().library.has(symbol)) return index;
    Call<GetStreamDevice> get_device = nullptr;
    runtime().library.bind(get_device, symbol);
    runtime().check(get_device(stream, &index), "find a stream's device");
    return index;
}

std::shared_ptr<Device> make_device(int index) { return std::make_shared<HipDevice>(index); }

std::string describe_runtime() {
    const std::string& path = runtime().library.path();
    return fmt::format("HIP {} ({})", format_version(rocm_version(path)), path);
}

}  // namespace hipfuse::hip
