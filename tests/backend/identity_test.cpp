#include "src/backend/cpu/platform.hpp"
#include "src/backend/cuda/cuda.hpp"
#include "src/backend/hip/hip.hpp"
#include "tests/backend/support.hpp"

// Which stored binaries suit a device, as told from their compilers' identities alone.
using namespace hipfuse;

TEST_CASE("a CPU runs the binaries of machines that it covers") {
    constexpr const char* own = "glibc 2.36 x86-64 f0:3";
    CHECK(cpu::platform_covers(own, "c++ 12.2.0 glibc 2.36 x86-64 f0:3 features 12 -O2"));
    CHECK(cpu::platform_covers(own, "c++ Clang 19 glibc 2.4 x86-64 30:0 features 12 -O2"));
    for (const char* other : {"glibc 2.39 x86-64 f0:3", "glibc 2.36 x86-64 f0:7", "glibc 2.36 x86-64 f1:3",
                              "glibc 2.36 aarch64 f0:3", "glibc 2.36 x86-64 f0:3:0",
                              "glibc 2.36 x86-64 f0:", "glibc 2.36 features 00000000000000f0 -O2", ""}) {
        CAPTURE(other);
        CHECK_FALSE(cpu::platform_covers(own, other));
    }
    const auto device = open_device("cpu");
    CHECK(device->runs_binaries_of(device->compiler().identity()));
}

TEST_CASE("a GPU runs the binaries of any version for its architecture") {
    constexpr const char* nvrtc = "nvrtc 13.0 --gpu-architecture=sm_90 --std=c++17";
    CHECK(cuda::compiles_for(nvrtc, gpu_target("sm_90"), 13));
    CHECK_FALSE(cuda::compiles_for(nvrtc, gpu_target("sm_90"), 12));
    CHECK_FALSE(cuda::compiles_for(nvrtc, gpu_target("sm_89"), 13));

    constexpr const char* hiprtc = "hiprtc 6.3.42134 --offload-arch=gfx90a -O3 -mwavefrontsize64";
    CHECK(hip::compiles_for(hiprtc, gpu_target("gfx90a")));
    CHECK_FALSE(hip::compiles_for(hiprtc, gpu_target("gfx942")));
    CHECK_FALSE(hip::compiles_for("hiprtc 6.3.1 --offload-arch=gfx90a:xnack+ -mwavefrontsize64",
                                  gpu_target("gfx90a")));
    CHECK_FALSE(
        hip::compiles_for("hiprtc 6.3.1 --offload-arch=gfx1030 -mwavefrontsize64", gpu_target("gfx1030")));
    CHECK_FALSE(hip::compiles_for(nvrtc, gpu_target("gfx90a")));
}
