#pragma once

#include <cstddef>

#include "src/backend/gpu/calls.hpp"

// What HIP does not share with CUDA. Tests compare all of it with ROCm's headers.

// X(member, name, signature)
#define HIPFUSE_HIP_CALLS(X)                   \
    X(get_device, hipGetDevice, int(int*))     \
    X(set_device, hipSetDevice, int(int))      \
    X(take_last_error, hipGetLastError, int()) \
    X(error_name, hipGetErrorName, const char*(int))

namespace hipfuse::hip {

struct Calls {
#define HIPFUSE_DECLARE_CALL(member, name, signature) Call<signature> member = nullptr;
    HIPFUSE_HIP_CALLS(HIPFUSE_DECLARE_CALL)
#undef HIPFUSE_DECLARE_CALL
};

using GetProperties = int(void* properties, int device);
using GetStreamDevice = int(void* stream, int* device);        // hipStreamGetDevice, which 5.2 lacks
using CountArchitectures = int(std::size_t*);                  // amd_comgr_get_isa_count
using NameArchitecture = int(std::size_t, const char** name);  // amd_comgr_get_isa_name

/// A version of hipDeviceProp_t, and the function that fills it.
struct PropertyLayout {
    const char* symbol;
    std::size_t bytes;
    std::size_t architecture_offset;  // of gcnArchName
};
inline constexpr PropertyLayout properties_since_6 = {"hipGetDevicePropertiesR0600", 1472, 1160};
inline constexpr PropertyLayout properties_before_6 = {"hipGetDeviceProperties", 792, 396};

inline constexpr int attribute_lanes_per_unit = 57;
inline constexpr int attribute_compute_units = 63;
inline constexpr int attribute_shared_bytes = 74;
inline constexpr int attribute_wave_size = 87;

}  // namespace hipfuse::hip
