#include "codegen/graph/builder.hpp"

#include "codegen/graph/print.hpp"
#include "codegen/graph/verify.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using enum DataType;
using M = PointwiseMode;
using Value = Builder::Value;

struct Building {
    Builder builder;

    /// Each dim is a symbol of its own.
    Value input(const Dims& hints) {
        Extents shape;
        for (const std::int64_t hint : hints) shape.push_back(builder.symbols().add({hint}));
        return builder.input("x", FLOAT, shape);
    }
    std::string shape(Value x) const {
        std::string text;
        for (const Extent& extent : builder.shape(x)) text += (text.empty() ? "" : ", ") + to_text(extent);
        return text;
    }
    std::string printed(Value x) {
        builder.output(x, "y", FLOAT);
        const GraphSpec graph = builder.finish(true);
        verify_graph(graph);
        return print_graph(graph);
    }
};

TEST_CASE_METHOD(Building, "A difference of neighbours is one shorter, under a guard") {
    const Value x = input({10});
    const Value y =
        builder.pointwise({M::SUB}, {builder.slice(x, 0, 1, {}), builder.slice(x, 0, {}, -1)}, FLOAT, FLOAT);
    CHECK(printed(y) == R"(s0 = 10
guard s0 - 1 >= 0
t0: float[s0] = input "x" strides [1]
t1: float[s0 - 1] = slice axis=0 start=1 step=1 t0
t2: float[s0 - 1] = slice axis=0 start=0 step=1 t0
t3: float[s0 - 1] = pointwise sub t1, t2 in float
t4: float[s0 - 1] = pointwise identity t3 in float -> output "y" strides [1]
)");
}

TEST_CASE_METHOD(Building, "A size is a value that follows the shape") {
    const Value x = input({6, 3});
    const Value sum = builder.reduce({ReductionMode::ADD}, x, {0}, true, FLOAT, FLOAT);
    CHECK(printed(builder.pointwise({M::DIV}, {sum, builder.size(builder.shape(x)[0])}, FLOAT, FLOAT)) ==
          R"(s0 = 6
s1 = 3
t0: float[s0, s1] = input "x" strides [3, 1]
t2: int64[1] = size s0
t1: float[1, s1] = reduction add t0 in float
t3: float[1, s1] = pointwise div t1, t2 in float
t4: float[1, s1] = pointwise identity t3 in float -> output "y" strides [3, 1]
)");
}

TEST_CASE_METHOD(Building, "Views give formulas of their sources' extents") {
    const Value x = input({4, 10, 6});
    CHECK(shape(builder.concat({x, input({4, 3, 6})}, -2, FLOAT)) == "s0, s1 + s4, s2");
    CHECK(shape(builder.slice(x, 1, {}, {}, -3)) == "s0, div(s1 + 2, 3), s2");
    CHECK(shape(builder.slice(x, 1, -4, {})) == "s0, 4, s2");
    CHECK(shape(builder.slice(x, 1, {}, 64)) == "s0, s1, s2");
    CHECK(shape(builder.reshape(x, {-1})) == "s0*s1*s2");
    CHECK(shape(builder.reshape(x, {-1, 6})) == "s0*s1, 6");
    CHECK(shape(builder.reshape(x, {builder.shape(x)[0], -1, 2, 6})) == "s0, s6, 2, 6");
    CHECK(shape(x) == "s0, 2*s6, 6");
}

TEST_CASE_METHOD(Building, "An extent that is 1 only at its hint stays 1 if it broadcasts") {
    const Value x = input({2});
    const Value rest = builder.slice(x, 0, 1, {});
    CHECK(shape(builder.pointwise({M::ADD}, {rest, input({5})}, FLOAT, FLOAT)) == "s1");
    CHECK(shape(x) == "2");
}

TEST_CASE_METHOD(Building, "A refused node leaves nothing behind") {
    const Value x = input({2, 3});
    const Value other = input({4});
    const GraphSpec before = builder.finish(true);
    check_refused([&] { builder.pointwise({M::ADD}, {x, other}, FLOAT, FLOAT); }, ErrorCode::INVALID_VALUE,
                  {"[2, 3] and [4] do not broadcast"});
    CHECK((builder.finish(true) == before));
}

TEST_CASE_METHOD(Building, "The verifier finds a missing guard, a wrong extent and a wrong order") {
    builder.output(builder.slice(input({10}), 0, 2, {}), "y", FLOAT);
    const GraphSpec sound = builder.finish(true);
    const auto refused = [&](auto spoil, Words words) {
        GraphSpec graph = sound;
        spoil(graph);
        check_refused([&] { verify_graph(graph); }, ErrorCode::INVALID_VALUE, words);
    };
    refused([](GraphSpec& graph) { graph.guards.clear(); }, {"lacks extents or guards"});
    refused([](GraphSpec& graph) { graph.tensors[2].extents = {8}; }, {"lacks extents or guards"});
    refused([](GraphSpec& graph) { std::swap(graph.nodes[0], graph.nodes[1]); }, {"not yet made"});
}

TEST_CASE("Random graphs verify, and their dims tell their extents") {
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        GraphSpec graph = reference::random_graph(seed, {.reductions = true, .views = true});
        graph.override_shape_enabled = seed % 4 != 0;
        graph = resolve_graph(graph);
        REQUIRE_NOTHROW(verify_graph(graph));
        REQUIRE(dims_tell_extents(graph));
    }
}

}  // namespace
}  // namespace hipfuse::testing
