#include "src/reference/selftest.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "src/cli/commands.hpp"

namespace hipfuse::cli {

void add_selftest(Command& hipfuse) {
    Command& command =
        hipfuse.subcommand("selftest", "Check every mode, type and kind of schedule on a device");
    const auto& device_name = command.option("--device", "D", "hip, cuda or cpu, with an optional :N");
    command.on_run([&] {
        const auto device = open_device(device_name);
        fmt::print("hipfuse {} selftest\n", HIPFUSE_VERSION);
        const bool passed = reference::selftest(device, reference::selftest_cases(device->target()),
                                                [](const std::string& text) {
                                                    fmt::print("{}", text);
                                                    std::fflush(stdout);
                                                });
        return passed ? 0 : 1;
    });
}

}  // namespace hipfuse::cli
