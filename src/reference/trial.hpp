#pragma once

#include <memory>
#include <set>
#include <string>

#include "src/backend/backend.hpp"
#include "src/reference/cases.hpp"
#include "src/reference/checker.hpp"
#include "src/reference/device_run.hpp"

namespace hipfuse::reference {

struct TrialOptions {
    std::size_t guard_bytes = RunOptions().guard_bytes;
    bool compare_unfused = false;  // for graphs with no reduction
    bool repeats = true;           // with moved pointers and in place
};

struct Trial {
    Verdict verdict;
    std::string fault;            // empty if the case passed
    std::set<std::string> kinds;  // of its kernels
};

/// Builds and runs a case, checks every output, and runs it again with moved pointers and in place, which
/// must give the same bits. An exception on the way becomes the fault.
Trial run_trial(const Case& test_case, const std::shared_ptr<Device>& device,
                const TrialOptions& options = {});

/// The first output element that differs between two runs, or an empty string. One NaN is as good as another.
/// Scatters are left out, since another of the duplicate indices may win.
std::string first_difference(const GraphSpec& graph, const HostTensors& first, const HostTensors& second);

}  // namespace hipfuse::reference
