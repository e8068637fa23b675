#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "src/backend/cuda/calls.hpp"
#include "src/backend/cuda/cuda.hpp"
#include "src/backend/gpu/binding.hpp"
#include "src/backend/os/environment.hpp"

namespace hipfuse::cuda {
namespace {

/// 12.0 rejects the asynchronous stores of clusters, and fp8's conversions on sm_89.
constexpr std::pair oldest_version(12, 1);
constexpr const char* architecture_option = "--gpu-architecture=";

std::string find_nvrtc() {
    constexpr const char* stem = "libnvrtc";
    if (std::string path = loaded_library(stem); !path.empty()) return path;
    std::vector<std::string> folders;
    const auto add = [&](const std::vector<std::string>& more) {
        std::ranges::copy(more, std::back_inserter(folders));
    };
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const std::string root = environment(variable); !root.empty()) add(folders_under(root));
    }
    add(environment_folders("nvidia/{cu[0-9]*,cuda_nvrtc}/lib"));
    for (const char* pattern : {"/usr/local/cuda", "/usr/local/cuda-[0-9]*", "/opt/cuda"}) {
        for (const std::string& root : matching_paths(pattern)) add(folders_under(root));
    }
    std::string path = library_in(folders, stem);
    if (path.empty()) path = system_library(stem, {14, 13, 12});
    if (path.empty()) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "NVRTC was not found: install the CUDA toolkit (12.1 or later) or pip's nvidia-cuda-nvrtc, and "
             "set "
             "CUDA_HOME if it is in an unusual place");
    }
    return path;
}

std::vector<std::string> list_targets(const Library& library) {
    Call<CountArchitectures> count_architectures = nullptr;
    Call<ListArchitectures> list_architectures = nullptr;
    library.bind(count_architectures, "nvrtcGetNumSupportedArchs");
    library.bind(list_architectures, "nvrtcGetSupportedArchs");
    int count = 0;
    count_architectures(&count);
    std::vector<int> numbers(count);
    list_architectures(numbers.data());
    std::vector<std::string> targets;
    for (const int number : numbers) targets.push_back(fmt::format("sm_{}", number));
    return targets;
}

struct Nvrtc {
    Library library{find_nvrtc()};
    RtcCalls calls = bind_rtc(library, Backend::cuda);
    std::pair<int, int> version;
    std::vector<std::string> targets;

    Nvrtc() {
        Call<RtcVersion> get_version = nullptr;
        library.bind(get_version, "nvrtcVersion");
        get_version(&version.first, &version.second);
        if (version < oldest_version) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR,
                 "NVRTC {}.{} ({}) is too old: install {}.{} or later, and set CUDA_HOME to it",
                 version.first, version.second, library.path(), oldest_version.first, oldest_version.second);
        }
        targets = list_targets(library);
        // NVRTC opens this by name alone, which fails in a folder that the loader does not search.
        const std::string builtins = library_in({folder_of(library.path())}, "libnvrtc-builtins");
        if (!builtins.empty()) Library{builtins};
    }
};

const Nvrtc& nvrtc() {
    static constinit Lasting<Nvrtc> loaded;
    return loaded.get();
}

class CudaCompiler final : public Compiler {
public:
    explicit CudaCompiler(const Target& target)
        : target_(target.name),
          options_{architecture_option + target.name,
                   "--std=c++17",
                   "--disable-warnings",
                   "--fmad=false",
                   "--ftz=false",
                   "--prec-div=true",
                   "--prec-sqrt=true"} {
        const auto version = nvrtc().version;
        if (version >= std::pair(12, 4)) options_.emplace_back("--minimal");
        // NVRTC's own cache would repeat ours, and starts the driver.
        if (version >= std::pair(12, 9)) options_.emplace_back("--no-cache");
        identity_ = fmt::format("nvrtc {}.{} {}", version.first, version.second, fmt::join(options_, " "));
    }

    const std::string& identity() const override { return identity_; }
    std::string compile(const KernelSource& source) const override {
        if (std::ranges::count(nvrtc().targets, target_) == 0) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR,
                 "{} cannot compile for {}, only for {}: install one that can, and set CUDA_HOME to it",
                 describe_compiler(), target_, fmt::join(nvrtc().targets, " "));
        }
        const InVendorCompiler scope;
        return compile_with(nvrtc().calls, source, options_);
    }

private:
    std::string target_;
    std::vector<std::string> options_;
    std::string identity_;
};

}  // namespace

std::shared_ptr<const Compiler> make_compiler(const Target& target) {
    return std::make_shared<CudaCompiler>(target);
}

bool compiles_for(std::string_view identity, const Target& target, int driver_major) {
    int major = 0;
    return std::sscanf(std::string(identity).c_str(), "nvrtc %3d.", &major) == 1 && major <= driver_major &&
           identity.find(fmt::format(" {}{} ", architecture_option, target.name)) != std::string_view::npos;
}

std::string describe_compiler() {
    return fmt::format("NVRTC {}.{} ({})", nvrtc().version.first, nvrtc().version.second,
                       nvrtc().library.path());
}

}  // namespace hipfuse::cuda
