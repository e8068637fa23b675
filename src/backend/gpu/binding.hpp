#pragma once

#include <string>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"
#include "src/backend/gpu/calls.hpp"
#include "src/backend/os/exit_hold.hpp"
#include "src/backend/os/library.hpp"

namespace hipfuse {

RtcCalls bind_rtc(const Library& library, Backend backend);
DriverCalls bind_driver(const Library& library, Backend backend);

/// The scope of a call into hipRTC or NVRTC. Fails in a child that was forked during another, since the locks
/// of that compiler may then be held for ever.
class InVendorCompiler {
public:
    InVendorCompiler();
    ~InVendorCompiler();
    InVendorCompiler(const InVendorCompiler&) = delete;
    InVendorCompiler& operator=(const InVendorCompiler&) = delete;

private:
    ExitHold hold_;
};

/// One compile by hipRTC or NVRTC. Fails with the compiler's log.
std::string compile_with(const RtcCalls& rtc, const KernelSource& source,
                         const std::vector<std::string>& options);

}  // namespace hipfuse
