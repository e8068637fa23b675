// Compiling this file compares our declarations with ROCm's.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__  // templates that overload the C functions
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstddef>

#include "src/backend/hip/calls.hpp"
#include "tests/backend/same_abi.hpp"

using namespace hipfuse;
using namespace hipfuse::hip;
using testing::same_abi;

// A name that the header redefines has a newer symbol, which is the one to bind.
#define QUOTE(name) #name
#define CHECK_OWN(member, name, signature) \
    static_assert(same_abi<signature, decltype(name)> && sizeof(#name) == sizeof(QUOTE(name)));
#define CHECK_SHARED(member, name, cuda_name, signature) \
    static_assert(same_abi<signature, decltype(name)> && sizeof(#name) == sizeof(QUOTE(name)));
HIPFUSE_RTC_CALLS(CHECK_SHARED)
HIPFUSE_DRIVER_CALLS(CHECK_SHARED)
HIPFUSE_HIP_CALLS(CHECK_OWN)

static_assert(same_abi<GetProperties, decltype(hipGetDeviceProperties)>);
constexpr PropertyLayout layout = HIP_VERSION_MAJOR >= 6 ? properties_since_6 : properties_before_6;
static_assert(layout.bytes == sizeof(hipDeviceProp_t));
static_assert(layout.architecture_offset == offsetof(hipDeviceProp_t, gcnArchName));

static_assert(capture_status_none == hipStreamCaptureStatusNone);
static_assert(capture_mode_relaxed == hipStreamCaptureModeRelaxed);
static_assert(host_register_mapped == hipHostRegisterMapped);
static_assert(attribute_lanes_per_unit == hipDeviceAttributeMaxThreadsPerMultiProcessor);
static_assert(attribute_compute_units == hipDeviceAttributeMultiprocessorCount);
static_assert(attribute_shared_bytes == hipDeviceAttributeMaxSharedMemoryPerBlock);
static_assert(attribute_wave_size == hipDeviceAttributeWarpSize);

#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif
static_assert(same_abi<CountArchitectures, decltype(amd_comgr_get_isa_count)>);
static_assert(same_abi<NameArchitecture, decltype(amd_comgr_get_isa_name)>);
