#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

#include "codegen/base/failure.hpp"
#include "src/backend/cpu/cpu.hpp"
#include "src/backend/cpu/platform.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/process.hpp"

namespace hipfuse::cpu {
namespace {

std::string find_compiler() {
    if (const std::string chosen = environment("HIPFUSE_CXX"); !chosen.empty()) {
        std::string path = find_program({chosen});
        if (!path.empty()) return path;
        fail(ErrorCode::INVALID_VALUE,
             "HIPFUSE_CXX={} is not a program: name g++ or clang++, with no options", chosen);
    }
    std::string path = find_program({"c++", "g++", "clang++"});
    if (!path.empty()) return path;
    fail(ErrorCode::HIPDNN_BACKEND_ERROR,
         "no C++ compiler is on PATH: install g++ or clang, or name one with HIPFUSE_CXX");
}

/// What a compiler's predefined macros say of it and of this machine.
struct Dialect {
    std::string version;
    std::set<std::string>
        features;  // every switch in capitals, which takes in each extension of the instruction set
};

Dialect read_dialect(const std::string& compiler) {
    std::istringstream lines(run_program({compiler, "-march=native", "-x", "c++", "-dM", "-E", "-"}));
    Dialect dialect;
    for (std::string directive, name, value; lines >> directive >> name && std::getline(lines, value);) {
        if (name == "__VERSION__") std::istringstream(value) >> std::quoted(dialect.version);
        if (value == " 1" && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) {
            dialect.features.insert(name);
        }
    }
    return dialect;
}

class CpuCompiler final : public Compiler {
public:
    CpuCompiler() {
        const Dialect dialect = read_dialect(path_);
        // Compilers tuned for some AVX-512 machines would split the text's 64-byte vectors.
        if (dialect.features.contains("__AVX512F__")) options_.emplace_back("-mprefer-vector-width=512");
        const std::string features = fmt::format("{}", fmt::join(dialect.features, " "));
        identity_ = fmt::format("c++ {} {} features {:016x} {}", dialect.version, describe_platform(),
                                XXH3_64bits(features.data(), features.size()), fmt::join(options_, " "));
    }

    const std::string& identity() const override { return identity_; }

    std::string compile(const KernelSource& source) const override {
        const ScratchFolder folder;
        const std::string output = folder.path() + "/kernel.so";
        std::vector<std::string> command = options_;
        command.insert(command.begin(), path_);
        command.insert(command.end(), {"-x", "c++", "-", "-o", output, "-lm", "-lgcc"});
        folder.run_program(command, source.text);

        std::ostringstream binary;
        if (!(binary << std::ifstream(output, std::ios::binary).rdbuf())) {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR, "{} wrote no binary for {}", path_, source.entry);
        }
        return binary.str();
    }

private:
    std::string path_ = find_compiler();
    std::vector<std::string> options_ = {"-std=c++17",
                                         "-O2",
                                         "-march=native",
                                         "-ffp-contract=off",
                                         "-fno-math-errno",
                                         "-fno-strict-aliasing",
                                         "-fwrapv",
                                         "-fno-exceptions",
                                         "-fno-stack-protector",
                                         "-w",
                                         "-Wno-psabi",
                                         "-pipe",
                                         "-fPIC",
                                         "-shared",
                                         "-nostdlib"};
    std::string identity_;
};

}  // namespace

Target host_target() {
#if defined(__x86_64__)
    // The first AVX-512 machines lack the byte and word instructions that narrow types need.
    if (__builtin_cpu_supports("avx512bw")) return cpu_target(64);
    if (__builtin_cpu_supports("avx2")) return cpu_target(32);
#endif
    return cpu_target(16);
}

std::shared_ptr<const Compiler> make_compiler(const Target& /*target*/) {
    return std::make_shared<CpuCompiler>();
}

std::string describe_compiler() {
    const std::string path = find_compiler();
    return fmt::format("C++ {} ({})", read_dialect(path).version, path);
}

}  // namespace hipfuse::cpu
