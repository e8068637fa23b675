#pragma once

#include <array>

#include "src/backend/gpu/calls.hpp"

// What CUDA does not share with HIP. Tests compare all of it with CUDA's headers.

// X(member, name, signature)
#define HIPFUSE_CUDA_CALLS(X)                                                                     \
    X(device_handle, cuDeviceGet, int(int* device, int index))                                    \
    X(retain_context, cuDevicePrimaryCtxRetain, int(void** context, int device))                  \
    X(current_context, cuCtxGetCurrent, int(void** context))                                      \
    X(current_device, cuCtxGetDevice, int(int* device))                                           \
    X(push_context, cuCtxPushCurrent_v2, int(void* context))                                      \
    X(pop_context, cuCtxPopCurrent_v2, int(void** context))                                       \
    X(launch, cuLaunchKernelEx,                                                                   \
      int(const ::hipfuse::cuda::LaunchConfig*, void* function, void** parameters, void** extra)) \
    X(error_text, cuGetErrorString, int(int, const char**))

namespace hipfuse::cuda {

struct LaunchAttribute {
    int id;
    alignas(8) std::array<int, 16> value;
};

struct LaunchConfig {
    std::array<unsigned, 3> groups;
    std::array<unsigned, 3> lanes;
    unsigned shared_bytes;
    void* stream;
    LaunchAttribute* attributes;
    unsigned attribute_count;
};

struct Calls {
#define HIPFUSE_DECLARE_CALL(member, name, signature) Call<signature> member = nullptr;
    HIPFUSE_CUDA_CALLS(HIPFUSE_DECLARE_CALL)
#undef HIPFUSE_DECLARE_CALL
};

using RtcVersion = int(int* major, int* minor);  // nvrtcVersion
using CountArchitectures = int(int*);            // nvrtcGetNumSupportedArchs
using ListArchitectures = int(int*);             // nvrtcGetSupportedArchs

inline constexpr int status_invalid_image = 200;
inline constexpr int status_no_binary_for_gpu = 209;

inline constexpr int launch_attribute_early = 6;  // programmatic stream serialisation

inline constexpr int attribute_shared_bytes = 8;
inline constexpr int attribute_wave_size = 10;
inline constexpr int attribute_compute_units = 16;
inline constexpr int attribute_lanes_per_unit = 39;
inline constexpr int attribute_major = 75;
inline constexpr int attribute_minor = 76;

}  // namespace hipfuse::cuda
