#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "codegen/base/target.hpp"
#include "src/reference/host_tensor.hpp"
#include "src/reference/random_graph.hpp"

// The graphs that prove a device. Compiling is the slow part, so each packs many checks into its outputs.
namespace hipfuse::reference {

struct Case {
    GraphSpec graph;
    std::function<void(HostTensors&)> prepare;  // if set, replaces some of the random inputs
    std::uint64_t seed = 0;                     // of the inputs
    double max_undecided_share = 0.05;          // of any one output
    bool must_run_in_place = false;             // if it is one kernel; other graphs may refuse to
    std::vector<GraphSpec> smaller;             // the same graph at shapes that are given at run time
};

/// Every pointwise mode in each compute type, with and without parameters, over special and ordinary values.
std::vector<Case> mode_cases();
/// From every type to every type: all codes of the narrow ones, and ties and limits of the wide ones.
std::vector<Case> conversion_cases();
/// Every reduction in each compute type, over special values and over no elements.
std::vector<Case> reduction_cases();
/// The values at which a GPU's special instructions could differ from the rules: conversions, maxima, packed
/// arithmetic, division and exchanges between lanes.
std::vector<Case> instruction_cases();
/// Shapes and layouts that call for each kind of schedule.
std::vector<Case> schedule_cases();
/// The reducers with several fields, in each kind of schedule.
std::vector<Case> reducer_cases();
/// Scans along rows and columns, short and long.
std::vector<Case> scan_cases();

/// Windows that share their loads, kernels that share a launch, and reductions that share a kernel or a
/// sweep.
std::vector<Case> sharing_cases();

/// Layouts that call for slabs, and graphs that outgrow the cache. Each is just large enough for the target.
std::vector<Case> slab_cases(const Target& target);
std::vector<Case> cache_cases(const Target& target);

/// One random graph may be left undecided, so the caller bounds that share over all of them.
Case random_case(std::uint64_t seed, const RandomGraphOptions& options);

/// The case with shape override enabled, and this many smaller shapes: lengths from 0 up, with strides that
/// are declared, packed or neither.
Case with_smaller_shapes(Case test_case, int count);

}  // namespace hipfuse::reference
