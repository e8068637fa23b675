#include "src/reference/selftest.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <optional>

#include "codegen/base/failure.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/device_report.hpp"

namespace hipfuse::cli {
namespace {

std::vector<reference::Case> chosen_cases(const Target& target, const std::string& filter) {
    std::vector<reference::Case> cases = reference::selftest_cases(target);
    std::erase_if(
        cases, [&](const reference::Case& one) { return one.graph.name.find(filter) == std::string::npos; });
    if (cases.empty()) fail(ErrorCode::INVALID_VALUE, "no graph's name has the text of --filter");
    return cases;
}

int run_selftest(const std::string& device_name, const std::string& filter, const std::string& report_path) {
    const auto device = open_device(device_name);
    const std::vector<reference::Case> cases = chosen_cases(device->target(), filter);
    std::optional<DeviceReport> report;
    if (!report_path.empty()) report.emplace(report_path);
    const auto write = [&](const std::string& text) {
        fmt::print("{}", text);
        std::fflush(stdout);
        if (report) report->add(text);
    };

    write(fmt::format("hipfuse {} selftest\n", HIPFUSE_VERSION));
    if (report) write(describe_versions(*device));
    const bool passed = reference::selftest(device, cases, write);
    if (!report) return passed ? 0 : 1;

    write("\nThe workloads, timed against a copy\n\n");
    const Timings timings = time_workloads(*device, filter);
    write(timings.text);
    report->close();
    return passed && timings.is_success ? 0 : 1;
}

}  // namespace

void add_selftest(Command& hipfuse) {
    Command& command =
        hipfuse.subcommand("selftest", "Check every mode, type and kind of schedule on a device");
    const auto& device_name = command.option("--device", "D", "hip, cuda or cpu, with an optional :N");
    const auto& filter = command.option("--filter", "TEXT", "Only the graphs whose names have this text");
    const auto& report_path = command.option(
        "--report", "FILE", "Time the workloads too, and write the versions and results to a file to share");
    command.on_run([&] { return run_selftest(device_name, filter, report_path); });
}

}  // namespace hipfuse::cli
