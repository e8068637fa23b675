#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "src/reference/graph_builder.hpp"
#include "src/reference/interval.hpp"
#include "tests/backend/support.hpp"
#include "tests/device/campaign/campaign.hpp"

namespace hipfuse::testing {

using namespace reference;
using enum DataType;
using M = PointwiseMode;
using R = ReductionMode;

/// The device that HIPFUSE_DEVICE names. Without it the whole run is skipped.
inline std::shared_ptr<Device> device() {
    return open_or_skip([] { return open_device(); });
}

inline Runner on_device(const TrialOptions& options = {}) {
    return [options, chosen = device()](const Case& test_case, std::uint64_t /*index*/) {
        return run_trial(test_case, chosen, options);
    };
}

inline void run_graph(const GraphSpec& graph, HostTensors& tensors) {
    run_plan(UidPlan(graph, device()), tensors);
}

inline void fill(HostTensor& tensor, const std::vector<Real>& values) {
    for (int i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
}

inline std::vector<Real> values_of(const HostTensor& tensor) {
    std::vector<Real> values(volume(tensor.dims()));
    for (int i = 0; i < std::ssize(values); ++i) values[i] = tensor.get(i);
    return values;
}

inline bool is_near(Real value, Real expected, Real tolerance) {
    if (std::isnan(expected)) return std::isnan(value);
    return value == expected ||
           (std::isfinite(expected) && std::fabs(value - expected) <= tolerance * std::fabs(expected));
}

}  // namespace hipfuse::testing
