#pragma once

#include "src/backend/os/environment.hpp"
#include "src/inspect/clang.hpp"
#include "src/inspect/inspection.hpp"
#include "src/runtime/kernel_store.hpp"
#include "tests/backend/support.hpp"

namespace hipfuse::testing {

/// The architecture that AMD_TARGET names.
inline const Target& amd_target() {
    static const Target named = open_or_skip([] { return gpu_target(environment("AMD_TARGET")); });
    return named;
}

/// hipRTC, or the clang that AMD_CLANG names. The run is skipped if its code cannot be made and read.
inline const std::shared_ptr<const Compiler>& amd_compiler() {
    static const std::shared_ptr<const Compiler> compiler = open_or_skip([] {
        const std::string clang = environment("AMD_CLANG");
        auto opened = clang.empty() ? open_compiler(amd_target()) : inspect::open_clang(clang, amd_target());
        inspect::disassemble(opened->compile(sample_kernel()));
        return opened;
    });
    return compiler;
}

inline inspect::Inspection inspect_source(const ProgramKernel& kernel) {
    return inspect::inspect_kernel(kernel, amd_target(),
                                   *obtain_binaries(*amd_compiler(), std::array{&kernel.source})[0]);
}

}  // namespace hipfuse::testing
