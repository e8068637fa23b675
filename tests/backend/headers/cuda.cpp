// Compiling this file compares our declarations with CUDA's.
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>

#include "src/backend/cuda/calls.hpp"
#include "tests/backend/same_abi.hpp"

using namespace hipfuse;
using namespace hipfuse::cuda;
using testing::same_abi;

// A name that the header redefines has a newer symbol, which is the one to bind.
#define QUOTE(name) #name
#define CHECK_OWN(member, name, signature) \
    static_assert(same_abi<signature, decltype(name)> && sizeof(#name) == sizeof(QUOTE(name)));
#define CHECK_SHARED(member, hip_name, name, signature) \
    static_assert(same_abi<signature, decltype(name)> && sizeof(#name) == sizeof(QUOTE(name)));
HIPFUSE_RTC_CALLS(CHECK_SHARED)
HIPFUSE_DRIVER_CALLS(CHECK_SHARED)
HIPFUSE_CUDA_CALLS(CHECK_OWN)
static_assert(same_abi<RtcVersion, decltype(nvrtcVersion)>);
static_assert(same_abi<CountArchitectures, decltype(nvrtcGetNumSupportedArchs)>);
static_assert(same_abi<ListArchitectures, decltype(nvrtcGetSupportedArchs)>);

static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(LaunchAttribute, value) ==
              offsetof(CUlaunchAttribute, value.programmaticStreamSerializationAllowed));
static_assert(sizeof(LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(LaunchConfig, groups) == offsetof(CUlaunchConfig, gridDimX));
static_assert(offsetof(LaunchConfig, lanes) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));

static_assert(status_invalid_image == CUDA_ERROR_INVALID_IMAGE);
static_assert(status_no_binary_for_gpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(launch_attribute_early == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(capture_status_none == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(host_register_mapped == CU_MEMHOSTREGISTER_DEVICEMAP);
static_assert(capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(attribute_shared_bytes == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
static_assert(attribute_wave_size == CU_DEVICE_ATTRIBUTE_WARP_SIZE);
static_assert(attribute_compute_units == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(attribute_lanes_per_unit == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
static_assert(attribute_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(attribute_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
