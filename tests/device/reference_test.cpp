// The device against the reference. Each trial also checks guards, moved pointers and running in place.
#include "tests/device/campaign/lagged_cases.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

TEST_CASE("every mode in every compute type", "[modes]") { check_cases(mode_cases(), on_device()); }

TEST_CASE("every conversion", "[conversions]") { check_cases(conversion_cases(), on_device()); }

TEST_CASE("every reduction in every compute type", "[reductions]") {
    check_cases(reduction_cases(), on_device());
}

TEST_CASE("every kind of schedule", "[schedules]") { check_cases(schedule_cases(), on_device()); }

TEST_CASE("shared loads, launches and sweeps", "[sharing]") { check_cases(sharing_cases(), on_device()); }

TEST_CASE("layouts that call for slabs", "[schedules][slabs]") {
    check_cases(slab_cases(device()->target()), on_device());
}

TEST_CASE("graphs that outgrow the cache", "[cache_sized]") {
    check_cases(cache_cases(device()->target()), on_device());
}

TEST_CASE("rows that groups share through a board", "[lagged]") {
    if (device()->target().max_cluster == 1) {
        WARN("skipped: only the schedules of a GPU with clusters lag");
        return;
    }
    check_cases(lagged_cases(device()->target()), on_device());
}

TEST_CASE("random pointwise graphs", "[random][random_pointwise]") {
    check_random_graphs({.reductions = false}, 16, on_device());
}

TEST_CASE("random graphs with reductions", "[random][random_reductions]") {
    check_random_graphs({.reductions = true}, 16, on_device());
}

TEST_CASE("random graphs with views, gathers and scatters", "[random_views]") {
    check_random_graphs({.reductions = true, .views = true, .max_elements = 100'000}, 16, on_device());
}

TEST_CASE("random graphs give the same bits fused and unfused", "[unfused]") {
    check_random_graphs({.max_nodes = 6, .max_elements = 20'000}, 6, on_device({.compare_unfused = true}));
}

TEST_CASE("a stray store is noticed") {
    GraphBuilder builder;
    const int x = builder.input(INT8, {2, 3});
    const int y = builder.output(builder.apply(M::IDENTITY, {x}, INT8), {4, 1});
    const UidPlan plan(builder.graph(), device());
    const auto fault_after_store = [&](int tensor, int offset) {
        HostTensors tensors = allocate_tensors(plan.graph());
        const DeviceRun run(plan, tensors);
        run.execute();
        const char stray = 7;
        char* const pointer = static_cast<char*>(run.pointers().at(builder.tensor(tensor).uid));
        plan.device().upload(pointer + offset, &stray, 1, nullptr);
        return failure_of([&] { run.collect(); });
    };
    CHECK(fault_after_store(y, 6) == "");
    CHECK_THAT(fault_after_store(y, -1), mentions("bytes beside"));
    CHECK_THAT(fault_after_store(y, 7), mentions("bytes beside"));
    CHECK_THAT(fault_after_store(y, 3), mentions("padding"));
    CHECK_THAT(fault_after_store(x, 5), mentions("the input"));
}
