#pragma once

#include <string>
#include <vector>

#include "codegen/base/target.hpp"

namespace hipfuse::hip {

inline constexpr const char* architecture_option = "--offload-arch=";
inline constexpr const char* wide_waves_option = "-mwavefrontsize64";

/// The options that make clang, inside hipRTC or not, compile our source as it is meant.
inline std::vector<std::string> clang_options(const Target& target) {
    std::vector<std::string> options = {architecture_option + target.name,
                                        "-O3",
                                        "-std=c++17",
                                        "-w",
                                        "-ffp-contract=off",
                                        "-fno-strict-aliasing",
                                        "-fno-gpu-flush-denormals-to-zero",
                                        "-fhip-fp32-correctly-rounded-divide-sqrt",
                                        "-fuse-cuid=none"};
    if (target.wave_size == 64) options.emplace_back(wide_waves_option);
    return options;
}

}  // namespace hipfuse::hip
