#pragma once

#include <string>

namespace hipfuse::hip {

/// The libraries of one ROCm. Those of two versions crash when they meet, so a process chooses once.
struct Rocm {
    std::string runtime;
    std::string rtc;  // before ROCm 5.3 or so, the runtime itself; empty if a loaded runtime came without one
};

/// The ROCm that is loaded already, else that of ROCM_PATH, else one from the usual places. Fails if there is
/// none.
const Rocm& find_rocm();

/// Fails if there is none, which leaves the runtime usable.
std::string find_hiprtc();

/// The numbers of a version like 6.3.42134, as major * 10^7 + minor * 10^5 + patch.
int rocm_version(const std::string& library);
std::string format_version(int version);

inline constexpr const char* how_to_install =
    "install ROCm, Debian's or Ubuntu's libamdhip64-dev, or conda-forge's hip-runtime-amd, and set ROCM_PATH "
    "if it "
    "is in an unusual place";

}  // namespace hipfuse::hip
