// The plans of norms and losses that sweep a row more than once.
#include <algorithm>

#include "codegen/compile.hpp"
#include "src/reference/cases.hpp"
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

TEST_CASE("a board takes nothing out of its norm's kernel") {
    GraphBuilder builder;
    const Dims dims{32, 1 << 20};
    const int sum =
        builder.apply(M::ADD, {builder.input(T::BFLOAT16, dims), builder.input(T::BFLOAT16, dims)});
    builder.output(builder.apply(M::IDENTITY, {sum}, T::BFLOAT16));
    builder.output(builder.apply(M::DIV, {sum, builder.reduce(R::NORM2, sum, {32, 1})}, T::BFLOAT16));
    const Program program = compiled(builder);
    REQUIRE(program.kernels.size() == 2);
    CHECK(program.kernels[0].report.bytes_read == 0);
    CHECK_THAT(program.kernels[1].report.schedule, Contains("lags"));
}

TEST_CASE("smaller shapes of a lagging norm lag too, with odd lengths as well") {
    GraphBuilder builder;
    const int x = builder.input(T::BFLOAT16, {64, 8, 40'000});
    builder.output(builder.apply(M::DIV, {x, builder.reduce(R::AMAX, x, {1, 8, 1})}, T::BFLOAT16));
    const GraphSpec graph = reference::with_smaller_shapes({builder.graph()}, 0).graph;
    const ShapeCompiler compiler(graph, gpu_target("sm_90"));
    for (const std::int64_t length : {32'000, 39'999}) {
        Dims values = compiler.matcher().declared().values;
        std::ranges::replace(values, std::int64_t{40'000}, length);
        const ShapedProgram program = compiler.program_for(compiler.matcher().at(values, false).value());
        CHECK_THAT(program.kernels.back().source->text, Contains("hf::await_entries<"));
    }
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

TEST_CASE("a CPU stores a residual sum in the first sweep, unless a later one reads an input") {
    const auto stores_early = [](bool reads_again) {
        GraphBuilder builder;
        const int x = builder.input(T::FLOAT, {64, 4096});
        const int sum = builder.output(builder.apply(M::ADD, {x, builder.input(T::FLOAT, {64, 4096})}));
        const int scaled = builder.apply(M::MUL, {sum, builder.reduce(R::AMAX, sum, {64, 1})});
        builder.output(builder.apply(M::SUB, {scaled, reads_again ? x : sum}));
        const std::string source = compile_graph(builder.graph(), cpu_target(32)).kernels.at(0).source.text;
        return source.find("hf::store_values(") < source.find("hf::combine_pack<");
    };
    CHECK(stores_early(false));
    CHECK_FALSE(stores_early(true));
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
