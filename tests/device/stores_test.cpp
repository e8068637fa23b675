// Stores that take a quicker way than one element at a time.
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

Case negation(const std::string& name, DataType type, const Dims& dims, const Dims& strides = {}) {
    GraphBuilder builder(name);
    builder.output(builder.apply(M::NEG, {builder.input(type, dims, strides)}, type));
    return {builder.graph()};
}

}  // namespace

TEST_CASE("a lone value rounds to bfloat16 alike at each place of a vector", "[stores]") {
    const auto [value, rounded] = GENERATE(table<Real, Real>({{259, 260},
                                                              {-0x1.8p-133L, -0x1p-132L},
                                                              {0x1.02p-134L, 0x1p-133L},
                                                              {0x1.ffp-127L, 0x1p-126L},
                                                              {0x1.ffp127L, HUGE_VALL},
                                                              {std::nanl(""), std::nanl("")}}));
    constexpr int side = 64;
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {side, side});
    const int y = builder.output(builder.apply(M::IDENTITY, {x}, BFLOAT16));
    HostTensors tensors = allocate_tensors(builder.graph());
    const auto is_diagonal = [](int i) { return i % (side + 1) == 0; };
    for (int i = 0; i < side * side; ++i) tensors[x].set(i, is_diagonal(i) ? value : 257 + 4 * (i % side));
    run_graph(builder.graph(), tensors);

    int wrong = 0;
    for (int i = 0; i < side * side; ++i)
        wrong += is_near(tensors[y].get(i), is_diagonal(i) ? rounded : 256 + 4 * (i % side), 0) ? 0 : 1;
    CAPTURE(value);
    CHECK(wrong == 0);
}

TEST_CASE("outputs that are large enough to skip a CPU's caches", "[stores]") {
    check_cases({negation("streamed_bfloat16", BFLOAT16, {13'000'027}),
                 negation("streamed_rows_at_each_alignment", FLOAT, {6400, 1004}, {1005, 1}),
                 negation("streamed_transpose", FLOAT, {2563, 2576}, {1, 2563}),
                 negation("streamed_transpose_of_halves", HALF, {3603, 3616}, {1, 3603})},
                on_device());
}
