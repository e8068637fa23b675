#include <cmath>

#include "tests/api/expression_bench.hpp"

namespace hipfuse::testing {
namespace {

TEST_CASE("Expressions infer their types", "[expressions]") {
    Graph graph;
    const auto of = [&](DataType type) { return input(graph, "x", type, {2}); };
    for (const auto& [a, b, common] : {std::array{HALF, BFLOAT16, FLOAT},
                                       {BFLOAT16, FLOAT, FLOAT},
                                       {FP8_E4M3, BFLOAT16, BFLOAT16},
                                       {INT64, HALF, HALF},
                                       {INT8, UINT8, INT32},
                                       {BOOLEAN, UINT8, UINT8},
                                       {INT32, INT64, INT64},
                                       {FLOAT, DOUBLE, DOUBLE}}) {
        CHECK((of(a) + of(b)).type() == common);
        CHECK((of(b) * of(a)).type() == common);
    }
    const Expr rate = runtime_scalar(graph, "rate", DOUBLE);
    CHECK((of(HALF) * (1 - rate) + 0.5).type() == HALF);
    CHECK((of(HALF) * constant(graph, 1, DOUBLE)).type() == DOUBLE);
    CHECK((of(INT8) + 1).type() == INT8);
    CHECK((of(INT8) * rate).type() == FLOAT);
    CHECK(exp(of(INT32)).type() == FLOAT);
    CHECK((of(HALF) < 1).type() == BOOLEAN);
    CHECK(where(of(BOOLEAN), 1.0, 0).type() == FLOAT);
    CHECK(sum(of(BOOLEAN)).type() == INT64);
    CHECK(mean(of(UINT8)).type() == FLOAT);
    CHECK(max(of(INT8)).type() == INT8);
    CHECK(output(sum(of(BFLOAT16)), "y")->get_data_type() == BFLOAT16);
    succeeds(graph.validate());
}

TEST_CASE("A gradient is an expression", "[expressions]") {
    Bench bench;
    const Expr x = bench.given(BFLOAT16, {2, 2},
                               std::vector{bfloat16(1.0F), bfloat16(3.0F), bfloat16(3.0F), bfloat16(3.0F)});
    const Expr w = bench.floats({2}, {2, -1});
    const Expr unused = bench.floats({1}, {5});
    const std::vector<Expr> first = grad(sum(x * x * w) + sum(max(x, 1)), {x, w, unused});
    CHECK(first[0].type() == BFLOAT16);
    bench.expect(first[0], {2, 2}, {4, -5, 12.5, -5.5});
    bench.expect(first[1], {2}, {10, 18});
    bench.expect(first[2] + unused, {1}, {5});
    bench.expect(grad(first[1], {x}, {.seed = w})[0], {2, 2}, {4, -6, 12, -6});
    bench.expect(grad(sum(w * stop_gradient(w)), {w})[0], {2}, {2, -1});
    CHECK_THROWS_AS(grad(x, {x}), std::invalid_argument);
    CHECK_THROWS_AS(grad(sum(x), {x > 0}), std::invalid_argument);
    bench.check();

    bench.graph.pointwise(w.tensor(), PointwiseAttributes().set_mode(PointwiseMode::EXP));
    CHECK_THROWS_AS(grad(sum(w), {w}), std::invalid_argument);
}

TEST_CASE("Expressions compute narrow floats in float, and wrap bytes", "[expressions]") {
    Bench bench;
    const Expr h = bench.given(BFLOAT16, {2}, std::vector{bfloat16(256.0F), bfloat16(1.0F)});
    bench.expect(h + 1 - h, {2}, {1, 1});
    bench.expect(cast(h + 1, BFLOAT16) - h, {2}, {0, 1});
    bench.expect(bitcast(bitcast(cast(h, FLOAT), INT32) + (1 << 23), FLOAT), {2}, {512, 2});
    double rate = 0.25;
    bench.expect(h * (1 - bench.scalar(DOUBLE, &rate)), {2}, {192, 0.75});

    const Expr u = bench.given(UINT8, {2}, std::vector<std::uint8_t>{250, 7});
    const Expr s = bench.given(INT8, {2}, std::vector<std::int8_t>{-128, -7});
    bench.expect(u + 10, {2}, {4, 17});
    bench.expect(~u, {2}, {5, 248});
    bench.expect((u << 4) | (u >> 4), {2}, {175, 112});
    bench.expect(s - 1, {2}, {127, -8});
    bench.expect(s / 2 + s % 2, {2}, {-64, -4});
    bench.expect(u + s, {2}, {122, 0});
    bench.expect((u < 1000) ^ ~(u == 7), {2}, {0, 1});
    bench.expect(where(u > 7, s, 0.5), {2}, {-128, 0.5});
    bench.expect(round(u / 4.0), {2}, {62, 2});
    bench.expect(clip(s, -100, -10), {2}, {-100, -10});
    bench.expect(
        pointwise(PointwiseAttributes().set_mode(PointwiseMode::RELU_FWD).set_relu_upper_clip(7.5), {u}), {2},
        {7.5, 7});
    bench.check();
}

TEST_CASE("Each named function is the mode that its name says", "[expressions]") {
    const std::vector<std::pair<Expr (*)(const Expr&), std::string>> functions{
        {ops::abs, "abs"},   {ops::ceil, "ceil"},   {ops::floor, "floor"},   {ops::round, "round"},
        {ops::sqrt, "sqrt"}, {ops::rsqrt, "rsqrt"}, {ops::exp, "exp"},       {ops::expm1, "expm1"},
        {ops::log, "log"},   {ops::log1p, "log1p"}, {ops::sin, "sin"},       {ops::cos, "cos"},
        {ops::tan, "tan"},   {ops::erf, "erf"},     {ops::tanh, "tanh_fwd"}, {relu, "relu_fwd"},
        {silu, "swish_fwd"}, {gelu, "gelu_fwd"},    {sigmoid, "sigmoid_fwd"}};
    for (const auto& [function, mode] : functions) {
        Graph graph;
        output(function(input(graph, "x", FLOAT, {2})), "y");
        check_words(graph.to_json().first, {R"("operation": ")" + mode + '"'});
    }
}

TEST_CASE("Expressions reduce, and take views", "[expressions]") {
    Bench bench;
    const Expr x = bench.floats({2, 3}, counting(6));
    bench.expect(sum(x), {}, {15});
    bench.expect(sum(x, 0), {3}, {3, 5, 7});
    bench.expect(mean(x, -1, keepdims), {2, 1}, {1, 4});
    bench.expect(x - max(x, {0, 1}) + min(x, 0), {2, 3}, {-5, -3, -1, -2, 0, 2});
    bench.expect(indices(x, -1), {2, 3}, {0, 1, 2, 0, 1, 2});
    bench.expect(reshape(permute(x + 1, {-1, 0}), {-1}), {6}, {1, 4, 2, 5, 3, 6});
    bench.expect(slice(x, 1, {}, {}, -2), {2, 2}, {2, 0, 5, 3});
    bench.expect(slice(x, -1, -2, 100), {2, 2}, {1, 2, 4, 5});
    bench.expect(slice(x, 1, 1, -100, INT64_MIN), {2, 1}, {1, 4});
    bench.expect(concat({halves(x, 0).second, slice(x, 0, 1, 1), -x}, 0), {3, 3},
                 {3, 4, 5, 0, -1, -2, -3, -4, -5});
    bench.expect(broadcast_to(sum(x), {2}), {2}, {15, 15});
    bench.expect(bench.given(FLOAT, {2, 2}, counting(4), {1, 2}), {2, 2}, {0, 2, 1, 3});
    bench.expect_memory(output(x, "padded", {1, 3}), {0, 3, -9, 1, 4, -9, 2, 5});
    bench.check();
}

TEST_CASE("Expressions gather and scatter", "[expressions]") {
    Bench bench;
    const Expr x = bench.floats({2, 3}, counting(6, 1));
    const Expr line = bench.given(INT64, {4}, std::vector<std::int64_t>{2, -1, 0, 3});
    const Expr each = bench.given(INT32, {2, 1}, std::vector{2, 0});
    bench.expect(gather(x, line, -1, OutOfRange::SKIP), {2, 4}, {3, 0, 1, 0, 6, 0, 4, 0});
    bench.expect(gather(x, each, 1), {2, 1}, {3, 4});
    bench.expect(gather(x, 1, 0), {3}, {4, 5, 6});
    bench.expect(gather(reshape(x, {6}), each, 0), {2, 1}, {3, 1});
    bench.expect_memory(
        scatter(bench.floats({4, 2}, counting(8)), line, 0, "rows", {3, 2}, {}, {OutOfRange::SKIP}),
        {4, 5, -9, -9, 0, 1});
    bench.expect_memory(scatter(sum(x), each, 1, "elements", {2, 3}), {-9, -9, 21, 21, -9, -9});
    bench.check();
}

TEST_CASE("A graph of expressions survives its files, and is plain hipDNN if it can be", "[expressions]") {
    Graph graph;
    const Expr x = input(graph, "x", HALF, {4, 6});
    output(x / sum(x, -1, keepdims) + sum(input(graph, "v", HALF, {3})), "y");
    CHECK(graph.to_json().first.find("hipfuse") == std::string::npos);

    output(concat({permute(x, {1, 0}), reshape(x, {6, 4})}, 0), "z");
    Graph copy;
    succeeds(copy.deserialize(graph.to_binary().first));
    CHECK(copy.to_json().first == graph.to_json().first);
    CHECK(copy.getTensorsByName().at("z")->get_dim() == Shape{12, 4});
}

TEST_CASE("A mistake in an expression names its cause, and leaves the graph valid", "[expressions]") {
    Graph graph;
    Graph other;
    const Expr x = input(graph, "x", FLOAT, {2, 3});
    const Expr n = input(graph, "n", INT8, {4});
    rejected([&] { x + n; }, {"add", "[2, 3] and [4]"});
    rejected([&] { x* input(other, "y", FLOAT, {1}); }, {"different graphs"});
    rejected([&] { ops::exp(2); }, {"exp", "numbers"});
    rejected([&] { x & 1; }, {"bitwise_and", "integers"});
    rejected([&] { n + 200; }, {"200", "int8"});
    rejected([&] { pointwise(PointwiseMode::ADD, {x}); }, {"2 operands"});
    rejected([&] { pointwise(PointwiseMode::NOT_SET, {x}); }, {"not a mode"});
    rejected([&] { cast(x, INT4); }, {"int4", "not supported"});
    rejected([&] { bitcast(x, HALF); }, {"differ in size"});
    rejected([&] { sum(x, 2); }, {"axis 2", "[2, 3]"});
    rejected([&] { sum(x, {1, -1}); }, {"twice"});
    rejected([&] { reshape(x, {4, -1}); }, {"6 elements", "[4, -1]"});
    rejected([&] { reshape(x, {-1, -1}); }, {"one -1"});
    rejected([&] { reshape(x, {INT64_MAX, 2}); }, {"too large"});
    rejected([&] { permute(x, {0}); }, {"leaves out"});
    rejected([&] { slice(x, 0, 0, 1, 0); }, {"step"});
    rejected([&] { halves(x, 1); }, {"odd"});
    rejected([&] { broadcast_to(x, {3}); }, {"larger"});
    rejected([&] { concat({x, n}, 0); }, {"only on axis 0"});
    rejected([&] { gather(x, n, 0); }, {"int32 or int64"});
    rejected([&] { scatter(x, cast(x, INT32), 0, "y", {5, 4}); }, {"scatter", "[5, 4]"});
    rejected([&] { input(graph, "y", FLOAT, {2, -3}); }, {"negative"});
    rejected([&] { output(x, "y", {1}); }, {"strides"});
    rejected([&] { output(x, "y", {1, 1}); }, {"overlaps"});
    succeeds(graph.validate());
}

}  // namespace
}  // namespace hipfuse::testing
