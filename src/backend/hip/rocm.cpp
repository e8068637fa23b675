#include "src/backend/hip/rocm.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/gpu/calls.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/library.hpp"

namespace hipfuse::hip {
namespace {

constexpr const char* runtime_stem = "libamdhip64";
constexpr const char* rtc_stem = "libhiprtc";
constexpr int major_unit = 10'000'000;
constexpr int minor_unit = 100'000;

Rocm rocm_in(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
        Rocm rocm{library_in({folder}, runtime_stem), library_in({folder}, rtc_stem)};
        if (rocm.rtc.empty()) rocm.rtc = rocm.runtime;
        if (!rocm.rtc.empty()) return rocm;
    }
    return {};
}

Rocm installed_rocm() {
    if (const std::string root = environment("ROCM_PATH"); !root.empty()) {
        Rocm rocm = rocm_in(folders_under(root));
        if (!rocm.rtc.empty()) return rocm;
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "ROCM_PATH={} holds neither {} nor {}: {}", root, runtime_stem,
             rtc_stem, how_to_install);
    }
    std::vector<std::string> folders = environment_folders("_rocm_sdk_core/lib");
    for (const char* pattern : {"/opt/rocm", "/opt/rocm-[0-9]*"}) {
        for (const std::string& root : matching_paths(pattern)) {
            std::ranges::move(folders_under(root), std::back_inserter(folders));
        }
    }
    if (Rocm rocm = rocm_in(folders); !rocm.rtc.empty()) return rocm;
    for (const char* stem : {rtc_stem, runtime_stem}) {
        const std::string path = system_library(stem, {10, 9, 8, 7, 6, 5});
        if (!path.empty()) return rocm_in({folder_of(path)});
    }
    fail(ErrorCode::HIPDNN_BACKEND_ERROR, "ROCm was not found: {}", how_to_install);
}

Rocm choose_rocm() {
    Rocm rocm{loaded_library(runtime_stem), loaded_library(rtc_stem)};
    if (rocm.runtime.empty() && rocm.rtc.empty()) return installed_rocm();
    if (rocm.runtime.empty()) rocm.runtime = library_in({folder_of(rocm.rtc)}, runtime_stem);
    if (rocm.rtc.empty()) rocm.rtc = library_in({folder_of(rocm.runtime)}, rtc_stem);
    if (rocm.rtc.empty() && Library(rocm.runtime).has("hiprtcCreateProgram")) rocm.rtc = rocm.runtime;
    return rocm;
}

}  // namespace

const Rocm& find_rocm() {
    static constinit Lasting<Rocm> rocm;
    return rocm.get(choose_rocm);
}

std::string find_hiprtc() {
    const std::string& beside_runtime = find_rocm().rtc;
    return beside_runtime.empty() ? installed_rocm().rtc : beside_runtime;
}

int rocm_version(const std::string& library) {
    // hiprtcVersion is no guide. The file's name needs nothing loaded, but wheels shorten it.
    std::error_code ignored;
    const std::string name = std::filesystem::canonical(library, ignored).filename();
    int major = 0;
    int minor = 0;
    int patch = 0;
    if (std::sscanf(name.c_str(), "%*[^.].so.%2d.%2d.%5d", &major, &minor, &patch) == 3) {
        return major * major_unit + minor * minor_unit + patch;
    }
    const std::string& runtime = find_rocm().runtime;
    if (runtime.empty()) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} has no {} beside it to tell its version: {}", library,
             runtime_stem, how_to_install);
    }
    DriverCalls calls;
    Library(runtime).bind(calls.version, "hipRuntimeGetVersion");
    int version = 0;
    calls.version(&version);
    return version;
}

std::string format_version(int version) {
    return fmt::format("{}.{}.{}", version / major_unit, version % major_unit / minor_unit,
                       version % minor_unit);
}

}  // namespace hipfuse::hip
