// Shapes that are given at run time, and batch invariance.
#include "src/model/resolve.hpp"
#include "src/reference/random_inputs.hpp"
#include "tests/device/campaign/invariance.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

TEST_CASE("random pointwise graphs at smaller shapes", "[shapes][random_shapes]") {
    check_random_graphs({.reductions = false, .max_nodes = 6}, 4, on_device(), 3);
}

TEST_CASE("random graphs with reductions at smaller shapes", "[shapes][random_shapes]") {
    check_random_graphs({.reductions = true, .max_nodes = 6}, 6, on_device(), 3);
}

TEST_CASE("a batch-invariant row has the same bits in any batch", "[shapes][invariance]") {
    for (const Batches& batches : {Batches{1031, 300}, {96, 700, true}}) {
        CAPTURE(batches.length, batches.rows_are_columns);
        CHECK(first_variance(device(), batches) == "");
    }
}

TEST_CASE("rows of many lengths have the same bits in any batch", "[.thorough][invariance_lengths]") {
    for (const std::int64_t length : {2, 7, 40, 256, 4096, 50'257, 300'001}) {
        for (const bool rows_are_columns : {false, true}) {
            CAPTURE(length, rows_are_columns);
            CHECK(first_variance(device(), {length, std::min<std::int64_t>(2'000'000 / length, 5000),
                                            rows_are_columns}) == "");
        }
    }
}

TEST_CASE("shapes that do not fit the graph are refused before anything is written", "[shapes]") {
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {8, 16});                                // uid 1
    const int sum = builder.apply(M::ADD, {x, builder.input(FLOAT, {1, 16})});  // uids 2 and 3
    const int y = builder.output(builder.apply(M::NEG, {sum}));                 // uid 4
    GraphSpec graph = builder.graph();
    const UidPlan fixed(graph, device());
    graph.override_shape_enabled = true;
    const UidPlan plan(resolve_graph(graph), device());
    HostTensors tensors = random_inputs(graph, 0);
    const DeviceRun run(plan, tensors);
    const auto refusal = [&](const Dims& uids, const std::vector<Dims>& dims,
                             const std::vector<Dims>& strides, const UidPlan* other = nullptr) {
        return failure_of([&] {
            (other != nullptr ? *other : plan)
                .execute(PointerMap(run.pointers()), run.workspace(), nullptr, {uids, dims, strides});
        });
    };
    const Dims rows{16, 1};
    CHECK_THAT(refusal({1, 4}, {{4, 16}, {4, 16}}, {rows, rows}, &fixed), mentions("has fixed shapes"));
    CHECK_THAT(refusal({1, 4}, {{4, 16}}, {rows, rows}), mentions("must be equal"));
    CHECK_THAT(refusal({9}, {{4, 16}}, {rows}), mentions("uid 9"));
    CHECK_THAT(refusal({3}, {{4, 16}}, {rows}), mentions("(uid 3) is virtual"));
    CHECK_THAT(refusal({1, 1}, {{8, 16}, {8, 16}}, {rows, rows}), mentions("given twice"));
    CHECK_THAT(refusal({1, 4}, {{9, 16}, {9, 16}}, {rows, rows}),
               mentions("(uid 1) cannot have dims [9, 16]"));
    CHECK_THAT(refusal({1}, {{128}}, {{1}}), mentions("(uid 1) cannot have dims"));
    CHECK_THAT(refusal({2}, {{8, 16}}, {rows}), mentions("(uid 2) cannot have dims"));
    CHECK_THAT(refusal({1, 4}, {{-1, 16}, {-1, 16}}, {rows, rows}), mentions("(uid 1)"));
    CHECK_THAT(refusal({1}, {{8, 16}}, {{1}}), mentions("(uid 1)"));
    CHECK_THAT(refusal({1}, {{8, 16}}, {{INT64_MAX, 1}}), mentions("(uid 1)"));
    CHECK_THAT(refusal({1}, {{4, 16}}, {rows}), mentions("must have length 4"));
    CHECK_THAT(refusal({1}, {{1, 16}}, {rows}),
               mentions("must have length 1"));  // it does not begin to broadcast
    CHECK_THAT(refusal({4}, {{8, 16}}, {{8, 1}}), mentions("(uid 4)") && mentions("overlap"));
    for (const VaryingDim dim : {VaryingDim{1, 0}, {0, 2}, {0, -1}}) {
        CHECK_THAT(failure_of([&] { plan.prepare_shapes({&dim, 1}); }), mentions("cannot vary"));
    }
    run.collect();
    for (int i = 0; i < 8 * 16; ++i) REQUIRE(tensors[y].bits_at(i) == 0xFFFF'FFFF);
}
