#pragma once

#include <cstddef>

// hipRTC mirrors NVRTC, and HIP's module API mirrors CUDA's driver API, so one declaration serves both.
// Statuses and enumerations are ints and handles are pointers. Tests compare each row with the vendors'
// headers.

// X(member, hipRTC's name, NVRTC's name, signature)
#define HIPFUSE_RTC_CALLS(X)                                                                           \
    X(create, hiprtcCreateProgram, nvrtcCreateProgram,                                                 \
      int(void** program, const char* text, const char* name, int headers, const char** texts,         \
          const char** names))                                                                         \
    X(compile, hiprtcCompileProgram, nvrtcCompileProgram, int(void*, int count, const char** options)) \
    X(log_size, hiprtcGetProgramLogSize, nvrtcGetProgramLogSize, int(void*, std::size_t*))             \
    X(log, hiprtcGetProgramLog, nvrtcGetProgramLog, int(void*, char*))                                 \
    X(binary_size, hiprtcGetCodeSize, nvrtcGetCUBINSize, int(void*, std::size_t*))                     \
    X(binary, hiprtcGetCode, nvrtcGetCUBIN, int(void*, char*))                                         \
    X(destroy, hiprtcDestroyProgram, nvrtcDestroyProgram, int(void** program))                         \
    X(error_name, hiprtcGetErrorString, nvrtcGetErrorString, const char*(int))

// X(member, HIP's name, CUDA's name, signature)
#define HIPFUSE_DRIVER_CALLS(X)                                                                             \
    X(init, hipInit, cuInit, int(unsigned flags))                                                           \
    X(version, hipRuntimeGetVersion, cuDriverGetVersion, int(int*))                                         \
    X(count_devices, hipGetDeviceCount, cuDeviceGetCount, int(int*))                                        \
    X(device_name, hipDeviceGetName, cuDeviceGetName, int(char*, int size, int device))                     \
    X(attribute, hipDeviceGetAttribute, cuDeviceGetAttribute, int(int*, int attribute, int device))         \
    X(load_module, hipModuleLoadData, cuModuleLoadData, int(void** module, const void* image))              \
    X(unload_module, hipModuleUnload, cuModuleUnload, int(void* module))                                    \
    X(find_function, hipModuleGetFunction, cuModuleGetFunction, int(void**, void* module, const char*))     \
    X(launch, hipModuleLaunchKernel, cuLaunchKernel,                                                        \
      int(void* function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned lanes_x,        \
          unsigned lanes_y, unsigned lanes_z, unsigned shared_bytes, void* stream, void** parameters,       \
          void** extra))                                                                                    \
    X(allocate, hipMalloc, cuMemAlloc_v2, int(void**, std::size_t))                                         \
    X(free, hipFree, cuMemFree_v2, int(void*))                                                              \
    X(register_host, hipHostRegister, cuMemHostRegister_v2, int(void*, std::size_t, unsigned flags))        \
    X(mapped_address, hipHostGetDevicePointer, cuMemHostGetDevicePointer_v2, int(void**, void*, unsigned))  \
    X(upload, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, int(void*, const void*, std::size_t, void* stream)) \
    X(download, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2,                                                   \
      int(void*, const void*, std::size_t, void* stream))                                                   \
    X(copy, hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, int(void*, const void*, std::size_t, void* stream))   \
    X(synchronize, hipStreamSynchronize, cuStreamSynchronize, int(void* stream))                            \
    X(capture_status, hipStreamIsCapturing, cuStreamIsCapturing, int(void* stream, int* status))            \
    X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, int(int*))

namespace hipfuse {

template <class Signature>
using Call = Signature*;

#define HIPFUSE_DECLARE_CALL(member, hip_name, cuda_name, signature) Call<signature> member = nullptr;
struct RtcCalls {
    HIPFUSE_RTC_CALLS(HIPFUSE_DECLARE_CALL)
};
struct DriverCalls {
    HIPFUSE_DRIVER_CALLS(HIPFUSE_DECLARE_CALL)
};
#undef HIPFUSE_DECLARE_CALL

inline constexpr int capture_status_none = 0;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr unsigned host_register_mapped = 2;

}  // namespace hipfuse
