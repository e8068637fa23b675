// The plans of norms and losses whose rows do not stay on chip.
#include <algorithm>

#include "codegen/compile.hpp"
#include "src/reference/graph_builder.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;
using Catch::Contains;
using reference::GraphBuilder;

int add_shifted(GraphBuilder& builder, const Dims& dims) {
    const int x = builder.input(T::BFLOAT16, dims);
    return builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {dims[0], 1})});
}

Program compiled(const GraphBuilder& builder, std::string_view target = "sm_90") {
    return compile_graph(builder.graph(), gpu_target(target));
}

bool lags(const Dims& dims, std::string_view target = "sm_90") {
    GraphBuilder builder;
    builder.output(add_shifted(builder, dims));
    return Contains("lags").match(compiled(builder, target).kernels.back().report.schedule);
}

}  // namespace

TEST_CASE("a second sweep lags only where the cache keeps a row, but not all rows") {
    CHECK(lags({64, 1 << 20}));
    CHECK(lags({100, 700'001}));
    CHECK_FALSE(lags({8192, 8192}));
    CHECK_FALSE(lags({8, 1 << 20}));
    CHECK_FALSE(lags({4, 1 << 24}));
    CHECK_FALSE(lags({64, 1 << 20}, "gfx942"));
}

TEST_CASE("beside a lagging sweep, a row's result may replace only what that sweep does not read") {
    const auto replaces_weight = [](bool weighs_elements) {
        GraphBuilder builder;
        const int x = builder.input(T::FLOAT, {64, 1 << 20});
        const int weight = builder.input(T::FLOAT, {64, 1});
        const int total = builder.reduce(R::ADD, x, {64, 1});
        const int weighed = builder.output(builder.apply(M::MUL, {total, weight}));
        builder.output(builder.apply(M::DIV, {x, weighs_elements ? weighed : total}));
        const ProgramKernel kernel = compiled(builder).kernels.back();
        REQUIRE_THAT(kernel.report.schedule, Contains("lags"));
        const auto store = std::ranges::find(kernel.arguments, weighed, &Argument::tensor);
        REQUIRE(store != kernel.arguments.end());
        return std::ranges::count(store->read_elsewhere, weight) == 0;
    };
    CHECK(replaces_weight(false));
    CHECK_FALSE(replaces_weight(true));
}

TEST_CASE("only the last sweep over a long row lets the cache drop it") {
    GraphBuilder builder;
    builder.output(builder.reduce(R::NORM1, add_shifted(builder, {1024, 1 << 20}), {1024, 1}));
    const std::string source = compiled(builder).kernels.at(0).source.text;
    CHECK(source.rfind("hf::load<8>(") < source.find("hf::load<8, true>("));
    CHECK_THAT(source, Contains("hf::load<8, true>("));
}

TEST_CASE("an exponential is rough only if nothing but its sum needs it") {
    const auto source = [](bool divides) {
        GraphBuilder builder;
        const int terms = builder.apply(M::EXP, {add_shifted(builder, {1024, 1024})});
        const int total = builder.reduce(R::ADD, terms, {1024, 1});
        builder.output(divides ? builder.apply(M::DIV, {terms, total}) : total);
        return compiled(builder).kernels.at(0).source.text;
    };
    CHECK_THAT(source(false), Contains("hf::math::rough_exp(") && !Contains("hf::op::exp("));
    CHECK_THAT(source(true), !Contains("hf::math::rough_exp(") && Contains("hf::op::exp("));
}

}  // namespace hipfuse
