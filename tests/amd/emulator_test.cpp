#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "bench/suites.hpp"
#include "src/inspect/inspection.hpp"
#include "src/inspect/path.hpp"
#include "src/reference/random_inputs.hpp"
#include "src/reference/trial.hpp"
#include "tests/amd/emulator/device.hpp"
#include "tests/amd/support.hpp"

// Machine code, run in the checkout of tinygrad that TINYGRAD names.
using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

const std::shared_ptr<EmulatedDevice>& device() {
    static const std::shared_ptr<EmulatedDevice> opened = [] {
        const std::string checkout = environment("TINYGRAD");
        if (checkout.empty() || !std::filesystem::exists(checkout + "/test/mockgpu/amd/emu.py"))
            skip("set TINYGRAD to a checkout of tinygrad, as docs/amd.md describes");
        return open_emulator(checkout, amd_target(), amd_compiler());
    }();
    return opened;
}

/// EMULATOR_FILTER, if set, is a part of the names of the graphs to run.
bool is_chosen(const GraphSpec& graph) {
    return graph.name.find(environment("EMULATOR_FILTER")) != std::string::npos;
}

void check_cases(const std::vector<reference::Case>& cases) {
    for (const reference::Case& one : cases) {
        if (!is_chosen(one.graph)) continue;
        const reference::Trial trial = reference::run_trial(one, device());
        fmt::print("{:<6} {:<30} {:>8} elements\n", trial.fault.empty() ? "ok" : "FAILED", one.graph.name,
                   trial.verdict.checked);
        CHECK(trial.fault == "");
    }
}

std::vector<GraphSpec> small_workloads() {
    std::vector<GraphSpec> graphs;
    for (const bench::Workload& workload : bench::standard_workloads())
        graphs.push_back(bench::shrink(workload.graph, 100'000));
    return graphs;
}

}  // namespace

TEST_CASE("the instructions' edge cases are right in the emulator", "[.][emulator][edges]") {
    check_cases(reference::instruction_cases());
}

TEST_CASE("the modes and reductions in float are right in the emulator", "[.][emulator][modes]") {
    for (std::vector<reference::Case> cases : {reference::mode_cases(), reference::reduction_cases()}) {
        std::erase_if(cases,
                      [](const reference::Case& one) { return !one.graph.name.ends_with("_in_float"); });
        CHECK(cases.size() == 1);
        check_cases(cases);
    }
}

TEST_CASE("the schedules are right in the emulator", "[.][emulator][schedules]") {
    check_cases(reference::schedule_cases());
}

TEST_CASE("reducers and scans are right in the emulator", "[.][emulator][reducers]") {
    std::vector<reference::Case> cases = reference::reducer_cases();
    std::ranges::move(reference::scan_cases(), std::back_inserter(cases));
    std::ranges::move(reference::sharing_cases(), std::back_inserter(cases));
    std::erase_if(cases,
                  [](const reference::Case& one) { return !one.graph.name.ends_with("_of_odd_rows"); });
    CHECK(cases.size() == 2);
    check_cases(cases);
}

TEST_CASE("small workloads are right in the emulator, and issue what was counted", "[.][emulator][small]") {
    for (const GraphSpec& graph : small_workloads()) {
        if (!is_chosen(graph)) continue;
        CAPTURE(graph.name);
        check_cases({{graph}});

        const UidPlan plan(graph, device());
        double counted = 0;
        for (const ProgramKernel& kernel : plan.program().kernels) {
            const inspect::Inspection found = inspect_source(kernel);
            counted += inspect::count_issued(found.listing, found.object, kernel).total();
        }
        reference::HostTensors tensors = reference::random_inputs(graph, 0);
        const double before = device()->issued();
        reference::run_plan(plan, tensors);
        const double issued = device()->issued() - before;
        fmt::print("       counted {} instructions, and it issued {}\n", counted, issued);
        CHECK(counted >= 0.98 * issued);
        CHECK(counted <= 1.1 * issued);
    }
}
