#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "codegen/base/failure.hpp"
#include "src/inspect/code_object.hpp"
#include "tests/amd/stand_in/state.hpp"

// The numbers and offsets here are HIP's, and are written out so that they do not come from the code under
// test.
namespace hipfuse::stand_in {
namespace {

enum Status : std::uint16_t {
    invalid_value = 1,
    out_of_memory = 2,
    no_device = 100,
    invalid_device = 101,
    invalid_image = 200,
    no_binary_for_gpu = 209,
    invalid_handle = 400,
    not_found = 500,
    illegal_address = 700,
    capture_unsupported = 900,
};

struct Refusal {
    int status;
    std::string reason;
};

void require(bool holds, Status status, const char* reason) {
    if (!holds) throw Refusal{status, reason};
}

struct Module {
    int device;
    const char* image;
    std::string bytes;
    inspect::CodeObject object;
    bool is_running = false;
    bool is_captured = false;
};

bool has_shut_down = false;
thread_local int current_device = 0;
thread_local int capture_mode = 0;
thread_local int last_error = 0;  // outlasts later successes, as from HIP 7.0

struct Runtime : State {
    std::mutex mutex;
    std::list<Module> loaded;
    std::map<const char*, std::size_t, std::greater<>> memory;

    ~Runtime() { has_shut_down = true; }

    const Card& card(int device) const {
        require(device >= 0 && device < std::ssize(cards), invalid_device, "no such device");
        return cards[device];
    }

    Module& module(const void* handle) {
        const auto found =
            std::ranges::find(loaded, handle, [](const Module& each) -> const void* { return &each; });
        require(found != loaded.end(), invalid_handle, "no such module");
        require(found->device == current_device, invalid_device, "the module is another device's");
        return *found;
    }

    void check_stream(const Stream* stream) const {
        require(stream == nullptr || stream->device == current_device, invalid_handle,
                "the stream is another device's");
    }

    void check_memory(const void* start, std::size_t size) const {
        const auto* const first = static_cast<const char*>(start);
        const auto block = memory.lower_bound(first);
        require(block != memory.end() && first + size <= block->first + block->second, illegal_address,
                "not device memory");
    }

    void check_outside_capture() {
        constexpr int relaxed = 2;
        for (Stream* stream : streams) {
            if (!stream->is_capturing || capture_mode == relaxed) continue;
            stream->is_capture_spoiled = true;
            throw Refusal{capture_unsupported, "a stream is being captured"};
        }
    }
};

Runtime runtime;

template <class Body>
int serve(const char* function, Body body) {
    if (has_shut_down) {
        std::fprintf(stderr, "%s was called after the runtime shut down\n", function);
        std::abort();
    }
    const std::lock_guard lock(runtime.mutex);
    try {
        if (const auto planted = runtime.next_status.extract(function)) return last_error = planted.mapped();
        body();
        return 0;
    } catch (const Refusal& refusal) {
        runtime.complaints.push_back(fmt::format("{}: {}", function, refusal.reason));
        return last_error = refusal.status;
    }
}

int fill_properties(void* properties, int device, std::size_t size, std::size_t name_offset) {
    return serve("hipGetDeviceProperties", [&] {
        const std::string& name = runtime.card(device).architecture;
        std::memset(properties, 0x5A, size);
        std::memcpy(static_cast<char*>(properties) + name_offset, name.c_str(), name.size() + 1);
    });
}

Module load(const void* image) {
    const auto* const bytes = static_cast<const char*>(image);
    require(std::strncmp(bytes, ELFMAG, SELFMAG) == 0, invalid_image, "not an ELF file");
    const auto& header = *static_cast<const Elf64_Ehdr*>(image);
    const std::string copy(bytes, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize);
    const inspect::CodeObject object = inspect::read_code_object(copy);
    const Card& card = runtime.card(current_device);
    require(card.architecture == object.target || card.architecture.starts_with(object.target + ':'),
            no_binary_for_gpu, "the code is for another architecture");
    require(object.wave_size == card.wave_size, no_binary_for_gpu, "the code has the wrong wave size");
    require(object.shared_bytes <= 65536, invalid_image, "too much LDS");
    return {current_device, bytes, copy, object};
}

/// hipfuse points into one packed buffer, so the pointers also show the layout that it believes in.
std::string gather_arguments(const inspect::CodeObject& object, void** parameters) {
    std::string arguments;
    for (std::size_t i = 0; i < object.parameters.size(); ++i) {
        const ParameterSlot& slot = object.parameters[i];
        const auto* const value = static_cast<const char*>(parameters[i]);
        require(value - static_cast<const char*>(parameters[0]) == slot.offset, invalid_value,
                "an argument is at the wrong offset");
        arguments.resize(slot.offset);
        arguments.append(value, slot.size);
        if (!slot.is_pointer) continue;
        const void* pointer = *static_cast<void**>(parameters[i]);
        if (pointer != nullptr) runtime.check_memory(pointer, 0);
    }
    return arguments;
}

int copy(const char* function, void* to, const void* from, std::size_t size, const Stream* stream,
         std::initializer_list<const void*> on_device) {
    return serve(function, [&] {
        runtime.check_stream(stream);
        for (const void* start : on_device) runtime.check_memory(start, size);
        std::memcpy(to, from, size);
    });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

State* stand_in_state() { return &runtime; }

int hipInit(unsigned flags) {
    return serve(__func__, [&] { require(flags == 0 && !runtime.cards.empty(), no_device, "no device"); });
}
int hipRuntimeGetVersion(int* version) {
    return serve(__func__, [&] { *version = HIP_MAJOR * 10'000'000; });
}
int hipGetLastError() { return std::exchange(last_error, 0); }
const char* hipGetErrorName(int status) {
    return status == out_of_memory ? "hipErrorOutOfMemory" : "hipErrorUnknown";
}

int hipGetDeviceCount(int* count) {
    return serve(__func__, [&] { *count = static_cast<int>(runtime.cards.size()); });
}
int hipGetDevice(int* device) {
    return serve(__func__, [&] { *device = current_device; });
}
int hipSetDevice(int device) {
    return serve(__func__, [&] {
        runtime.card(device);
        current_device = device;
    });
}
int hipDeviceGetName(char* name, int size, int device) {
    return serve(__func__, [&] { std::snprintf(name, size, "Stand-in %d", device); });
}
int hipDeviceGetAttribute(int* value, int attribute, int device) {
    return serve(__func__, [&] {
        const std::map<int, int> values = {
            {57, 2048}, {63, 20}, {74, 65536}, {87, runtime.card(device).wave_size}};
        require(values.contains(attribute), invalid_value, "unknown attribute");
        *value = values.at(attribute);
    });
}
#if HIP_MAJOR >= 6
int hipGetDevicePropertiesR0600(void* properties, int device) {
    return fill_properties(properties, device, 1472, 1160);
}
int hipStreamGetDevice(Stream* stream, int* device) {
    return serve(__func__, [&] { *device = stream == nullptr ? current_device : stream->device; });
}
#endif
int hipGetDeviceProperties(void* properties, int device) {
    return fill_properties(properties, device, 792, 396);
}

int hipModuleLoadData(void** module, const void* image) {
    return serve(__func__, [&] {
        *module = &runtime.loaded.emplace_back(load(image));
        ++runtime.modules;
    });
}
int hipModuleGetFunction(void** function, void* module, const char* name) {
    return serve(__func__, [&] {
        require(runtime.module(module).object.entry == name, not_found, "no such kernel");
        *function = module;
    });
}
int hipModuleUnload(void* module) {
    return serve(__func__, [&] {
        runtime.check_outside_capture();
        require(!runtime.module(module).is_running, illegal_address, "the module's kernel may be running");
        require(!runtime.module(module).is_captured, illegal_address, "a captured graph needs the module");
        runtime.loaded.remove_if([&](const Module& each) { return &each == module; });
        --runtime.modules;
    });
}
int hipModuleLaunchKernel(void* function, unsigned groups, unsigned groups_y, unsigned groups_z,
                          unsigned lanes, unsigned lanes_y, unsigned lanes_z, unsigned shared_bytes,
                          Stream* stream, void** parameters, void** extra) {
    return serve(__func__, [&] {
        Module& module = runtime.module(function);
        runtime.check_stream(stream);
        require(module.bytes == std::string_view(module.image, module.bytes.size()), invalid_image,
                "the image changed");
        require(groups_y * groups_z * lanes_y * lanes_z == 1 && shared_bytes == 0, invalid_value,
                "not one-dimensional");
        require(groups > 0 && std::uint64_t{groups} * lanes < (1ULL << 32), invalid_value,
                "the grid is out of range");
        require(lanes > 0 && std::cmp_less_equal(lanes, std::min(module.object.max_lanes, 1024)),
                invalid_value, "the group is beyond the kernel's bounds");
        require(parameters != nullptr && extra == nullptr, invalid_value, "give kernelParams alone");
        runtime.launches.push_back(
            {current_device, stream, groups, lanes, gather_arguments(module.object, parameters)});
        (stream != nullptr && stream->is_capturing ? module.is_captured : module.is_running) = true;
    });
}

int hipMalloc(void** pointer, std::size_t size) {
    return serve(__func__, [&] {
        runtime.check_outside_capture();
        *pointer = std::malloc(size);
        require(*pointer != nullptr, out_of_memory, "out of memory");
        runtime.memory.emplace(static_cast<const char*>(*pointer), size);
        ++runtime.allocations;
    });
}
int hipFree(void* pointer) {
    return serve(__func__, [&] {
        runtime.check_outside_capture();
        require(runtime.memory.erase(static_cast<const char*>(pointer)) == 1, invalid_value, "not allocated");
        std::free(pointer);
        --runtime.allocations;
        for (Module& module : runtime.loaded) module.is_running &= module.device != current_device;
    });
}
int hipHostRegister(void* host, std::size_t size, unsigned flags) {
    return serve(__func__, [&] {
        runtime.check_outside_capture();
        require((flags & 2) != 0, invalid_value, "the memory is not to be mapped");
        require(runtime.memory.emplace(static_cast<const char*>(host), size).second, invalid_value,
                "already registered");
    });
}
int hipHostGetDevicePointer(void** pointer, void* host, unsigned flags) {
    return serve(__func__, [&] {
        require(flags == 0, invalid_value, "the flags must be 0");
        runtime.check_memory(host, 1);
        *pointer = host;
    });
}
int hipMemcpyHtoDAsync(void* to, const void* from, std::size_t size, Stream* stream) {
    return copy(__func__, to, from, size, stream, {to});
}
int hipMemcpyDtoHAsync(void* to, const void* from, std::size_t size, Stream* stream) {
    return copy(__func__, to, from, size, stream, {from});
}
int hipMemcpyDtoDAsync(void* to, const void* from, std::size_t size, Stream* stream) {
    return copy(__func__, to, from, size, stream, {to, from});
}

int hipStreamSynchronize(Stream* stream) {
    return serve(__func__, [&] {
        require(stream == nullptr || !stream->is_capturing, capture_unsupported,
                "the stream is being captured");
    });
}
int hipStreamIsCapturing(Stream* stream, int* status) {
    return serve(__func__, [&] { *status = stream != nullptr && stream->is_capturing ? 1 : 0; });
}
int hipThreadExchangeStreamCaptureMode(int* mode) {
    return serve(__func__, [&] { std::swap(*mode, capture_mode); });
}
}
#pragma GCC visibility pop

}  // namespace hipfuse::stand_in
