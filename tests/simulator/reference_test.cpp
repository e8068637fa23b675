// Emitted text, run in the simulator against the reference.
#include <algorithm>

#include "src/reference/graph_builder.hpp"
#include "tests/backend/support.hpp"
#include "tests/device/campaign/campaign.hpp"
#include "tests/device/campaign/edited_device.hpp"
#include "tests/device/campaign/invariance.hpp"
#include "tests/simulator/runners.hpp"
#include "tests/views/examples/examples.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using namespace hipfuse::testing;

namespace {

Runner wave_32() { return simulating({gpu_target("sm_90"), shrunk("sm_90"), shrunk("gfx1100")}); }
Runner wave_64() { return simulating({gpu_target("gfx942"), shrunk("gfx942")}); }
/// A real CPU has only one of these widths, and shows no stray read.
Runner cpus() { return simulating({cpu_target(16), cpu_target(32), cpu_target(64)}); }

}  // namespace

TEST_CASE("every kind of schedule in the simulator", "[schedules]") {
    for (const char* name : {"sm_90", "gfx942"}) {
        const std::set<std::string> kinds = check_cases(schedule_cases(), simulating({gpu_target(name)}));
        for (const char* kind : {"pointwise", "transpose", "row", "column"}) {
            CAPTURE(name, kind);
            CHECK(kinds.contains(kind));
        }
    }
}

TEST_CASE("slabs in the simulator", "[schedules][slabs]") {
    for (const Target& target : {shrunk("sm_90"), shrunk("gfx942")}) {
        for (const Case& one : slab_cases(target)) {
            CAPTURE(target.name, one.graph.name);
            const bool needs_clusters = one.graph.name == "softmax_over_a_batch";
            if (needs_clusters && target.max_cluster == 1) continue;
            CHECK(check_cases({one}, simulating({target})).contains("slab"));
        }
    }
}

TEST_CASE("shared loads, launches and sweeps in the simulator", "[sharing]") {
    const std::set<std::string> kinds = check_cases(sharing_cases(), simulating({shrunk("sm_90", 1 << 20)}));
    CHECK((kinds.contains("joint") && kinds.contains("pairs")));
}

TEST_CASE("shared loads, launches and sweeps on more machines and at smaller shapes",
          "[.thorough][sharing_shapes]") {
    std::vector<Case> cases = sharing_cases();
    for (const Target& target : {gpu_target("sm_90"), shrunk("gfx942"), cpu_target(32)})
        check_cases(cases, simulating({target}));
    for (Case& one : cases) one = with_smaller_shapes(one, 2);
    check_cases(cases, simulating({shrunk("sm_90", 1 << 20), gpu_target("gfx942")}));
}

TEST_CASE("parts of a launch take turns where one writes what an earlier one reads", "[sharing]") {
    constexpr int count = 10;
    constexpr std::int64_t length = 3000;
    GraphBuilder builder;
    for (int id = 0; id < count; ++id)
        builder.output(builder.apply(id % 2 == 0 ? PointwiseMode::NEG : PointwiseMode::ABS,
                                     {builder.input(DataType::FLOAT, {length})}));
    for (const int order : {0, 1, 2}) {
        const auto device = simulator::make_device(gpu_target("sm_90"), static_cast<simulator::Order>(order));
        const Plan plan(builder.graph(), device);
        REQUIRE(plan.program().kernels.at(0).parts.size() == count);

        // Input i is in row i + 1, and its result goes to row i.
        auto* const rows = static_cast<float*>(device->allocate((count + 1) * length * sizeof(float)));
        for (std::int64_t i = 0; i < (count + 1) * length; ++i) rows[i] = static_cast<float>(i);
        std::vector<void*> pointers;
        for (const int tensor : plan.signature().tensors)
            pointers.push_back(rows + (tensor / 2 + 1 - tensor % 2) * length);
        plan.declared().run(pointers, nullptr, {});
        std::int64_t wrong = 0;
        for (std::int64_t i = 0; i < count * length; ++i)
            wrong += rows[i] == static_cast<float>((i / length % 2 == 0 ? -1 : 1) * (i + length)) ? 0 : 1;
        CHECK(wrong == 0);
        device->release(rows);
    }
}

TEST_CASE("graphs that outgrow the cache in the simulator", "[schedules][cache_sized]") {
    check_cases(cache_cases(shrunk("sm_90")), simulating({shrunk("sm_90")}));
}

TEST_CASE("every kind of schedule on a small machine", "[.thorough][schedules_shrunk]") {
    for (const char* name : {"sm_90", "gfx942", "gfx1100"})
        check_cases(schedule_cases(), simulating({shrunk(name)}));
}

TEST_CASE("every mode and conversion in the simulator", "[.thorough][modes]") {
    check_cases(mode_cases(), wave_64());
    check_cases(conversion_cases(), wave_32());
}

TEST_CASE("every reduction in the simulator", "[reductions]") {
    for (const Runner& runner : {wave_32(), wave_64()}) check_cases(reduction_cases(), runner);
}

TEST_CASE("random pointwise graphs in waves of 32", "[random][random_pointwise][wave32]") {
    check_random_graphs({.reductions = false}, 9, wave_32());
}

TEST_CASE("random pointwise graphs in waves of 64", "[random][random_pointwise][wave64]") {
    check_random_graphs({.reductions = false}, 9, wave_64());
}

TEST_CASE("random graphs with reductions in waves of 32", "[random][random_reductions][wave32]") {
    check_random_graphs({.reductions = true}, 12, wave_32());
}

TEST_CASE("random graphs with reductions in waves of 64", "[random][random_reductions][wave64]") {
    check_random_graphs({.reductions = true}, 12, wave_64());
}

TEST_CASE("the examples of views in the simulator", "[views]") {
    check_cases(view_cases(), simulating({gpu_target("sm_90"), gpu_target("gfx942")}));
}

TEST_CASE("random graphs with views, gathers and scatters in the simulator", "[random_views]") {
    const Runner runner = simulating(
        {gpu_target("sm_90"), gpu_target("gfx942"), shrunk("sm_90"), shrunk("gfx942"), cpu_target(32)});
    check_random_graphs({.reductions = true, .views = true, .max_elements = 100'000}, 15, runner);
}

TEST_CASE("every kind of CPU schedule in the simulator", "[schedules][cpu]") {
    check_cases(schedule_cases(), cpus());
}

TEST_CASE("random pointwise graphs for CPUs", "[random][random_pointwise][cpu]") {
    check_random_graphs({.reductions = false}, 6, cpus());
}

TEST_CASE("random graphs with reductions for CPUs", "[random][random_reductions][cpu]") {
    check_random_graphs({.reductions = true}, 9, cpus());
}

TEST_CASE("the simulator finds faults planted in emitted text", "[planted]") {
    const std::vector<Case> cases = schedule_cases();
    const auto fault_with = [&](const std::string& name, const char* right, const char* wrong) {
        const auto found = std::ranges::find(cases, name, [](const Case& other) { return other.graph.name; });
        REQUIRE(found != cases.end());
        const auto device =
            std::make_shared<EditedDevice>(simulator::make_device(gpu_target("sm_90")), right, wrong);
        return run_trial(*found, device, {.guard_bytes = 0}).fault;
    };
    CHECK_THAT(fault_with("transpose", "barrier();", "lane_id();"), mentions("in a race"));
    CHECK_THAT(fault_with("softmax_in_a_group", "barrier();", "lane_id();"), mentions("in a race"));
    CHECK_THAT(fault_with("softmax_of_long_rows", "cluster_wait();", "barrier();"),
               mentions("without waiting"));
    CHECK_THAT(fault_with("dense_with_tail", "wait_for_predecessor();", "lane_id();"),
               mentions("before it waits"));
    CHECK_THAT(fault_with("dense_with_tail", "% (Count * sizeof(T))", "% sizeof(T)"), mentions("misaligned"));
    CHECK_THAT(fault_with("dense_with_tail", "is_live ? *pointer : 0", "*pointer"),
               mentions("outside every buffer"));
}

TEST_CASE("random graphs of many nodes", "[.thorough][many_nodes]") {
    const Runner runner = simulating({shrunk("sm_90"), shrunk("gfx942"), cpu_target(32)});
    check_random_graphs({.reductions = true, .max_nodes = 60, .max_elements = 20'000}, 6, runner);
}

TEST_CASE("random graphs at smaller shapes in the simulator", "[shapes][random_shapes]") {
    const Runner runner = simulating(
        {gpu_target("sm_90"), gpu_target("gfx942"), shrunk("sm_90"), shrunk("gfx942"), cpu_target(64)});
    for (const bool reductions : {false, true})
        check_random_graphs({.reductions = reductions, .max_nodes = 6}, 5, runner, 3);
}

TEST_CASE("every kind of schedule at smaller shapes", "[.thorough][schedule_shapes]") {
    std::vector<Case> cases = schedule_cases();
    std::ranges::copy(slab_cases(shrunk("sm_90")), std::back_inserter(cases));
    for (Case& one : cases) one = with_smaller_shapes(one, 4);
    for (const Runner& runner : {wave_32(), wave_64(), cpus()}) check_cases(cases, runner);
}

TEST_CASE("batch invariance in the simulator", "[shapes][invariance]") {
    for (const Target& target : {shrunk("sm_90"), gpu_target("gfx942")}) {
        CAPTURE(target.name);
        CHECK(first_variance(simulator::make_device(target), {1031, 70}) == "");
        CHECK(first_variance(simulator::make_device(target), {96, 70, true}) == "");
    }
    const Batches unasked{.length = 1031, .most_rows = 70, .is_invariant = false};
    CHECK_THAT(first_variance(simulator::make_device(shrunk("sm_90")), unasked), mentions("differs"));
}
