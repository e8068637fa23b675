#include "src/inspect/clang.hpp"

#include <fmt/ranges.h>

#include "codegen/base/failure.hpp"
#include "src/backend/hip/options.hpp"
#include "src/backend/os/process.hpp"

namespace hipfuse::inspect {
namespace {

class Clang final : public Compiler {
public:
    Clang(const std::string& path, const Target& target) : command_(hip::clang_options(target)) {
        const std::string version = run_program({path, "--version"});
        identity_ = fmt::format("{} {}", version.substr(0, version.find('\n')), fmt::join(command_, " "));
        command_.insert(command_.begin(), path);
        command_.insert(command_.end(), {"--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc",
                                         "-nogpulib", "-x", "hip", "-", "-o", "-"});
    }

    const std::string& identity() const override { return identity_; }
    std::string compile(const KernelSource& source) const override {
        return run_program(command_, source.text);
    }

private:
    std::vector<std::string> command_;
    std::string identity_;
};

}  // namespace

std::shared_ptr<const Compiler> open_clang(const std::string& program, const Target& target) {
    const std::string path = find_program({program});
    if (path.empty()) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "{} was not found: install clang and lld of one version, such as clang-22 and lld-22", program);
    }
    return std::make_shared<Clang>(path, target);
}

}  // namespace hipfuse::inspect
