#include "src/reference/selftest.hpp"

#include <fmt/core.h>

#include <mutex>

#include "src/reference/exact_cases.hpp"
#include "src/reference/parallel.hpp"
#include "src/reference/trial.hpp"

namespace hipfuse::reference {
namespace {

constexpr std::uint64_t random_seeds = 8;

std::string report_of(const Case& test_case, const Trial& trial) {
    std::string kinds;
    for (const std::string& kind : trial.kinds) kinds += (kinds.empty() ? "" : ", ") + kind;
    std::string text = fmt::format("{:<6} {:<30} {:>8} elements  {}\n", trial.fault.empty() ? "ok" : "FAILED",
                                   test_case.graph.name, trial.verdict.checked, kinds);
    if (!trial.fault.empty()) text += trial.fault + "\n";
    return text;
}

}  // namespace

std::vector<Case> selftest_cases(const Target& target) {
    std::vector<Case> cases;
    for (const auto& family :
         {mode_cases(), conversion_cases(), reduction_cases(), instruction_cases(), schedule_cases(),
          reducer_cases(), scan_cases(), sharing_cases(), slab_cases(target)}) {
        cases.insert(cases.end(), family.begin(), family.end());
    }
    for (std::uint64_t seed = 0; seed < random_seeds; ++seed) {
        cases.push_back(random_case(seed, {.reductions = false}));
        cases.push_back(random_case(seed, {.reductions = true}));
        cases.push_back(random_case(seed, {.reductions = true, .views = true, .max_elements = 100'000}));
    }
    for (const Case& known : compiler_fault_cases()) cases.push_back(known);
    for (std::uint64_t seed = 0; seed < random_seeds; ++seed) cases.push_back(exact_case(seed));
    for (std::uint64_t seed = 0; seed < 2; ++seed) {
        cases.push_back(with_smaller_shapes(random_case(seed, {.reductions = true, .max_nodes = 6}), 3));
    }
    return cases;
}

bool selftest(const std::shared_ptr<Device>& device, const std::vector<Case>& cases,
              const std::function<void(const std::string&)>& write) {
    const Target& target = device->target();
    write(fmt::format("device:   {} ({})\ntarget:   {}, wave of {}, {}-byte vectors\ncompiler: {}\n\n",
                      device->name(), device->model(), target.name, target.wave_size, target.vector_bytes,
                      device->compiler().identity()));
    std::mutex mutex;
    Verdict total;
    std::size_t failed = 0;
    parallel_for(std::ssize(cases), [&](std::int64_t index) {
        const Trial trial = run_trial(cases[index], device);
        const std::lock_guard lock(mutex);
        total += trial.verdict;
        if (!trial.fault.empty()) ++failed;
        write(report_of(cases[index], trial));
    });
    total.faults.clear();
    write(fmt::format("\n{}\n{}: {} of {} graphs passed\n", total.summary(),
                      failed == 0 ? "PASSED" : "FAILED", cases.size() - failed, cases.size()));
    return failed == 0;
}

}  // namespace hipfuse::reference
