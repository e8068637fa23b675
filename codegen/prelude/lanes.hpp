// How a kernel is declared and how its lanes find and reach one another.
#pragma once

#include "amd_lanes.hpp"
#include "core.hpp"

#if defined(HF_NVIDIA)

#define HF_KERNEL(lanes) extern "C" __global__ __launch_bounds__(lanes)
#define HF_CLUSTER(groups) __cluster_dims__(groups)
#define HF_SHARED(name, bytes) __shared__ __align__(16) hf::u8 name[bytes]
#define HF_GROUP_PARAMETER
#define HF_GROUP blockIdx.x
#define HF_HOST_ENTRY(name, ...)

namespace hf {
HF_FN u32 lane_id() { return threadIdx.x; }
HF_FN void barrier() { __syncthreads(); }
HF_FN u32 shuffle_xor(u32 bits, u32 mask) { return __shfl_xor_sync(~0U, bits, mask); }
HF_FN u32 shared_address(const void* pointer) { return static_cast<u32>(__cvta_generic_to_shared(pointer)); }
#if __CUDA_ARCH__ >= 900
HF_FN void wait_for_predecessor() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
#endif
}  // namespace hf

#elif defined(HF_AMD)

#define HF_KERNEL(lanes) extern "C" __attribute__((global, amdgpu_flat_work_group_size(lanes, lanes)))
#define HF_SHARED(name, bytes) __attribute__((shared, aligned(16))) hf::u8 name[bytes]
#define HF_GROUP_PARAMETER
#define HF_GROUP __builtin_amdgcn_workgroup_id_x()
#define HF_HOST_ENTRY(name, ...)

namespace hf {
HF_FN u32 lane_id() { return __builtin_amdgcn_workitem_id_x(); }
HF_FN void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
}  // namespace hf

#else

// On the host the kernel is a function of its group, and the entry unpacks the arguments for a range of
// groups.
#define HF_KERNEL(lanes) \
    namespace hf_host {  \
    HF_FN
#define HF_GROUP_PARAMETER , hf::i64 hf_group, bool hf_is_last
#define HF_GROUP hf_group
#define HF_ARGUMENT(type, offset) hf::argument<type>(packed, offset)
#define HF_HOST_ENTRY(name, ...)                                                      \
    }                                                                                 \
    extern "C" void name(const void* __restrict packed, hf::i64 first, hf::i64 end) { \
        for (hf::i64 group = first; group < end; ++group)                             \
            hf_host::name(__VA_ARGS__, group, group + 1 == end);                      \
    }

namespace hf {
template <class T>
HF_FN T argument(const void* packed, int offset) {
    T value;
    __builtin_memcpy(&value, static_cast<const u8*>(packed) + offset, sizeof value);
    return value;
}
}  // namespace hf

// With HF_WAVE defined this is GPU text, and a simulator supplies the rest of what the GPU branches define.

#endif
