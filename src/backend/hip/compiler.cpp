#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/gpu/binding.hpp"
#include "src/backend/hip/calls.hpp"
#include "src/backend/hip/hip.hpp"
#include "src/backend/hip/options.hpp"
#include "src/backend/hip/rocm.hpp"
#include "src/backend/os/environment.hpp"

namespace hipfuse::hip {
namespace {

/// The first version that takes the option below. hipRTC's source says that a later one may drop it.
constexpr int version_without_header = 60'300'000;
constexpr const char* no_header_option = "--hiprtc-no-builtin-header";
/// Without its own header hipRTC lets clang include others, which a machine may not have.
constexpr std::array options_without_header = {no_header_option, "-nogpuinc", "-nogpulib"};

/// clang quotes an option that it does not know.
bool rejects(std::string_view log, std::string_view option) {
    return log.find(fmt::format("'{}'", option)) != std::string_view::npos;
}

/// The code object manager is the compiler behind hipRTC, which then finds this copy loaded.
Library open_comgr(const std::string& rtc_path) {
    constexpr const char* stem = "libamd_comgr";
    std::string path = loaded_library(stem);
    if (path.empty()) path = library_in({folder_of(rtc_path)}, stem);
    if (path.empty()) path = system_library(stem, {4, 3, 2});
    if (path.empty()) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} needs {}, which was not found: {}", rtc_path, stem,
             how_to_install);
    }
    return Library(path);
}

std::vector<std::string> list_architectures(const Library& comgr) {
    Call<CountArchitectures> count_architectures = nullptr;
    Call<NameArchitecture> name_architecture = nullptr;
    comgr.bind(count_architectures, "amd_comgr_get_isa_count");
    comgr.bind(name_architecture, "amd_comgr_get_isa_name");
    std::size_t count = 0;
    count_architectures(&count);
    std::vector<std::string> architectures;
    for (std::size_t i = 0; i < count; ++i) {
        const char* name = "";
        name_architecture(i, &name);
        const std::string_view triple = name;  // like "amdgcn-amd-amdhsa--gfx90a"
        if (const auto at = triple.find("gfx"); at != std::string_view::npos) {
            architectures.emplace_back(triple.substr(at));
        }
    }
    return architectures;
}

class HipRtc {
public:
    static HipRtc& get() {
        static constinit Lasting<HipRtc> rtc;
        return rtc.get([] { return HipRtc(); });
    }

    int version() const { return version_; }
    const std::string& path() const { return library_.path(); }

    /// Loads all of LLVM, so it is kept off the path of a cache hit.
    bool knows(const std::string& target) const {
        static constinit Lasting<std::vector<std::string>> listed;
        const auto& known = listed.get([&] { return list_architectures(open_comgr(path())); });
        return std::ranges::count(known, target.substr(0, target.find(':'))) > 0;
    }

    std::string compile(const KernelSource& source, std::vector<std::string> options) {
        const InVendorCompiler scope;
        // Version 5 crashes when two threads compile, and version 6 takes them in turn anyway.
        const std::lock_guard lock(mutex_);
        if (takes_no_header_option_) {
            try {
                return compile_with(calls_, source, options);
            } catch (const Failure& failure) {
                if (!rejects(failure.what(), no_header_option)) throw;
                takes_no_header_option_ = false;
            }
        }
        std::erase_if(options, [](const std::string& option) {
            return std::ranges::count(options_without_header, option) > 0;
        });
        return compile_with(calls_, source, options);
    }

private:
    HipRtc() = default;

    Library library_{find_hiprtc()};
    RtcCalls calls_ = bind_rtc(library_, Backend::hip);
    int version_ = rocm_version(library_.path());
    std::mutex mutex_;  // a child that was forked while it was held never asks for it
    bool takes_no_header_option_ = true;
};

class HipCompiler final : public Compiler {
public:
    explicit HipCompiler(const Target& target) : target_(target.name), options_(clang_options(target)) {
        if (rtc_.version() >= version_without_header) {
            options_.insert(options_.end(), options_without_header.begin(), options_without_header.end());
        }
        identity_ = fmt::format("hiprtc {} {}", format_version(rtc_.version()), fmt::join(options_, " "));
        for (const char* variable : {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND",
                                     "AMD_COMGR_DRIVER_OPTIONS_APPEND"}) {
            const std::string value = environment(variable);
            if (!value.empty()) identity_ += fmt::format(" {}={}", variable, value);
        }
    }

    const std::string& identity() const override { return identity_; }

    std::string compile(const KernelSource& source) const override {
        // hipRTC ends the process when it is given an architecture that it does not know.
        if (!rtc_.knows(target_)) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR,
                 "hipRTC {} ({}) cannot compile for {}: install a newer ROCm and set ROCM_PATH to it",
                 format_version(rtc_.version()), rtc_.path(), target_);
        }
        return rtc_.compile(source, options_);
    }

private:
    HipRtc& rtc_ = HipRtc::get();
    std::string target_;
    std::vector<std::string> options_;
    std::string identity_;
};

}  // namespace

std::shared_ptr<const Compiler> make_compiler(const Target& target) {
    return std::make_shared<HipCompiler>(target);
}

bool compiles_for(std::string_view identity, const Target& target) {
    const auto mentions = [&](const std::string& text) {
        return identity.find(text) != std::string_view::npos;
    };
    return identity.starts_with("hiprtc ") &&
           mentions(fmt::format(" {}{} ", architecture_option, target.name)) &&
           mentions(wide_waves_option) == (target.wave_size == 64);
}

std::string describe_compiler() {
    const HipRtc& rtc = HipRtc::get();
    std::vector<std::string_view> targets;
    for (const Target& target : gpu_targets()) {
        if (rtc.knows(target.name)) targets.emplace_back(target.name);
    }
    return fmt::format("hipRTC {} ({}), for {}", format_version(rtc.version()), rtc.path(),
                       fmt::join(targets, " "));
}

}  // namespace hipfuse::hip
