#pragma once

#include <vector>

#include "tests/backend/support.hpp"
#include "tests/device/campaign/campaign.hpp"
#include "tests/simulator/gpu/device.hpp"

namespace hipfuse::testing {

/// On a machine this small, small graphs get the schedules of large ones, and need several launches.
inline Target shrunk(const char* name, std::int64_t max_groups = 64) {
    Target target = gpu_target(name);
    target.name += " (shrunk)";
    target.compute_units = 2;
    target.max_groups = max_groups;
    return target;
}

/// Cases take the targets and the orders of lanes by turns.
inline Runner simulating(std::vector<Target> targets) {
    return [targets = std::move(targets)](const reference::Case& test_case, std::uint64_t index) {
        const Target& target = targets[index % targets.size()];
        const auto order = static_cast<simulator::Order>(index / targets.size() % 3);
        reference::Trial trial =
            run_trial(test_case, simulator::make_device(target, order), {.guard_bytes = 0});
        if (!trial.fault.empty()) {
            trial.fault =
                fmt::format("on {} with {}-byte vectors, {}", target.name, target.vector_bytes, trial.fault);
        }
        return trial;
    };
}

}  // namespace hipfuse::testing
