#include <algorithm>

#include "bench/workload.hpp"
#include "codegen/compile.hpp"
#include "codegen/graph/builder.hpp"
#include "src/reference/graph_builder.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;
using reference::GraphBuilder;

Program compiled(const GraphBuilder& builder, std::string_view target = "gfx942") {
    return compile_graph(builder.graph(), gpu_target(target));
}

std::size_t count_parts(const Program& program) {
    std::size_t count = 0;
    for (const ProgramKernel& kernel : program.kernels)
        count += std::max<std::size_t>(kernel.parts.size(), 1);
    return count;
}

std::int64_t bytes_read(const Program& program) {
    std::int64_t bytes = 0;
    for (const ProgramKernel& kernel : program.kernels) bytes += kernel.report.bytes_read;
    return bytes;
}

int add_centred(GraphBuilder& builder, int x, const Dims& statistic) {
    return builder.apply(M::SUB, {x, builder.reduce(R::AVG, x, statistic)});
}

}  // namespace

TEST_CASE("each workload is one kernel, or two if it is a plain reduction") {
    for (const bench::Workload& workload : bench::standard_workloads()) {
        for (const char* target : {"gfx942", "gfx1100", "sm_90"}) {
            INFO(workload.graph.name << " on " << target);
            const Program program = compile_graph(workload.graph, gpu_target(target));
            CHECK(program.kernels.size() <= (workload.graph.name.starts_with("rd_") ? 2U : 1U));
            CHECK((program.workspace_bytes == 0) == (program.kernels.size() == 1));
        }
    }
}

TEST_CASE("a diamond with a dead node and outputs of two shapes is one kernel that reads each input once") {
    GraphBuilder builder;
    const int x = builder.input(T::FLOAT, {64, 100});
    const int bias = builder.output(builder.apply(M::EXP, {builder.input(T::FLOAT, {100})}));
    const int shifted = builder.apply(M::ADD, {x, bias});
    builder.apply(M::MUL, {shifted, builder.input(T::FLOAT, {64, 100})});
    builder.output(
        builder.apply(M::MUL, {builder.apply(M::SIN, {shifted}), builder.apply(M::ABS, {shifted})}));

    const Program program = compiled(builder);
    REQUIRE(program.kernels.size() == 1);
    CHECK(program.kernels[0].report.nodes == std::vector{0, 1, 3, 4, 5});
    CHECK(bytes_read(program) == 4 * (6400 + 100));
    CHECK(compile_graph(builder.graph(), gpu_target("gfx942"), {.fuse = false}).kernels.size() == 5);
}

TEST_CASE("a graph with too many inputs for one kernel is cut, and reuses its workspace") {
    GraphBuilder builder;
    int sum = builder.input(T::FLOAT, {1024});
    for (int count = 1; count < 1000; ++count)
        sum = builder.apply(M::ADD, {sum, builder.input(T::FLOAT, {1024})});
    builder.output(sum);

    const Program program = compiled(builder);
    CHECK(program.kernels.size() == 11);
    CHECK(program.workspace_bytes == 2 * 4096);
    CHECK(program.kernels.back().report.cut.find("limit") != std::string::npos);
    for (const ProgramKernel& kernel : program.kernels)
        CHECK(kernel.source.argument_bytes <= max_argument_bytes);
}

TEST_CASE("rounds of reductions over the same axes stay in one kernel, whichever they are") {
    for (const Dims& statistic : {Dims{1, 300, 64}, Dims{200, 1, 64}, Dims{200, 300, 1}, Dims{1, 300, 1}}) {
        GraphBuilder builder;
        int value = builder.input(T::HALF, {200, 300, 64});
        for (int round = 0; round < 3; ++round)
            value = builder.apply(M::TANH_FWD, {add_centred(builder, value, statistic)});
        builder.output(value);
        INFO(describe(statistic));
        CHECK(compiled(builder).kernels.size() == 1);
        CHECK(compiled(builder, "sm_90").kernels.size() == 1);
    }
}

TEST_CASE("one huge row is split, and its elements never pass through the workspace") {
    GraphBuilder builder;
    builder.output(add_centred(builder, builder.input(T::FLOAT, {1 << 26}), {1}));
    const Program program = compiled(builder);
    CHECK(program.kernels.size() == 3);
    CHECK(program.workspace_bytes < 1 << 20);
    CHECK(program.kernels[1].report.cut.find("split") != std::string::npos);
}

TEST_CASE("with no clusters, a few long rows are shared out, and a softmax takes one round") {
    const auto softmax = [](DataType type, std::int64_t rows, std::int64_t length, R shift = R::MAX) {
        GraphBuilder builder;
        const int x = builder.input(type, {rows, length});
        const int powers =
            builder.apply(M::EXP, {builder.apply(M::SUB, {x, builder.reduce(shift, x, {rows, 1})})});
        builder.output(builder.apply(M::DIV, {powers, builder.reduce(R::ADD, powers, {rows, 1})}, type));
        return compiled(builder).kernels;
    };
    const DataType type = GENERATE(T::BFLOAT16, T::FLOAT);
    const std::vector<ProgramKernel> kernels = softmax(type, 1, 128'256);
    REQUIRE(kernels.size() == 3);
    CHECK(kernels.front().launch.groups >= 60);
    CHECK(kernels.back().launch.groups >= 60);
    CHECK(softmax(type, 1, 128'256, R::MIN).size() == 5);
    CHECK(softmax(type, 1, 16'384).size() == 1);
    CHECK(softmax(type, 256, 128'256).size() == 1);
}

TEST_CASE("a sum across the rows of a norm rides along in its kernel") {
    GraphBuilder builder;
    const int centred =
        builder.output(add_centred(builder, builder.input(T::FLOAT, {16384, 4096}), {16384, 1}));
    builder.output(builder.reduce(R::ADD, centred, {1, 4096}));
    const Program program = compiled(builder);
    CHECK(program.kernels.size() == 2);
    CHECK(bytes_read(program) < std::int64_t{16384} * 4096 * 4 * 11 / 10);
}

TEST_CASE("a sum that nothing waits for shares the pass of its later sibling") {
    GraphBuilder builder;
    const int x = builder.input(T::FLOAT, {512, 40000});
    const int dy = builder.input(T::FLOAT, {512, 40000});
    builder.output(builder.reduce(R::ADD, dy, {1, 40000}));
    const int product = builder.apply(M::MUL, {dy, add_centred(builder, x, {512, 1})});
    builder.output(builder.reduce(R::ADD, product, {1, 40000}));
    for (const Target& target : {cpu_target(32), gpu_target("gfx942")}) {
        int reads_of_dy = 0;
        for (const ProgramKernel& kernel : compile_graph(builder.graph(), target).kernels) {
            reads_of_dy += static_cast<int>(std::ranges::count(kernel.arguments, dy, &Argument::tensor));
        }
        CHECK(reads_of_dy == 1);
    }
}

TEST_CASE("limits cut between small kernels, and not through them") {
    GraphBuilder builder;
    for (std::int64_t width = 100; width < 164; ++width) {
        const int x = builder.input(T::FLOAT, {32, width});
        const int powers =
            builder.apply(M::EXP, {builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {32, 1})})});
        builder.output(builder.apply(M::DIV, {powers, builder.reduce(R::ADD, powers, {32, 1})}));
    }
    const Program program = compiled(builder);
    CHECK(count_parts(program) == 64);
    CHECK(program.workspace_bytes == 0);
}

TEST_CASE("unrelated norms share a kernel only if they are small") {
    const auto kernels = [](const Dims& dims) {
        GraphBuilder builder;
        for (int count = 0; count < 6; ++count)
            builder.output(add_centred(builder, builder.input(T::FLOAT, dims), {dims[0], 1}));
        const Program program = compiled(builder);
        CHECK(program.kernels.size() == 1);
        return count_parts(program);
    };
    CHECK(kernels({8, 64}) == 1);
    CHECK(kernels({4096, 4096}) == 6);
}

TEST_CASE("many tensors of many shapes share one text and a few launches") {
    GraphBuilder builder;
    const int rate = builder.apply(M::SQRT, {builder.runtime_scalar(T::FLOAT)});
    std::vector<int> scaled;
    for (std::int64_t id = 1; id <= 300; ++id) {
        const Dims dims = id % 2 == 0 ? Dims{64 * id} : Dims{id, 4096};
        scaled.push_back(builder.output(builder.apply(M::MUL, {builder.input(T::FLOAT, dims), rate})));
    }
    for (const int tensor : scaled) builder.output(builder.apply(M::EXP, {tensor}));

    const Program program = compiled(builder);
    CHECK(count_parts(program) == 300);
    CHECK(program.kernels.size() == 4);
    CHECK(program.workspace_bytes == 0);
    const Program serial = compile_graph(builder.graph(), cpu_target(32));
    for (const ProgramKernel& kernel : serial.kernels)
        CHECK(kernel.source.text == serial.kernels[0].source.text);
}

TEST_CASE("a counter that many tensors read is written after them, in a launch of its own") {
    GraphBuilder builder;
    const int step =
        builder.output(builder.apply(M::ADD, {builder.input(T::FLOAT, {1}), builder.constant(T::FLOAT, 1)}));
    const int rate = builder.apply(M::RSQRT, {step});
    for (int id = 0; id < 60; ++id)
        builder.output(builder.apply(M::MUL, {builder.input(T::FLOAT, {1000}), rate}));
    const Program program = compiled(builder);
    REQUIRE(program.kernels.size() == 2);
    CHECK(program.kernels[0].parts.size() == 60);
    CHECK(program.kernels[1].report.operands.back().tensor == step);
}

TEST_CASE("a sum about the mean of other elements keeps its own round") {
    GraphBuilder builder;
    const int x = builder.input(T::FLOAT, {1 << 26});
    const int scaled = builder.apply(M::MUL, {x, builder.runtime_scalar(T::FLOAT)});  // which may be NaN
    builder.output(
        builder.reduce(R::ADD, builder.apply(M::SUB, {scaled, builder.reduce(R::AVG, x, {1})}), {1}));
    CHECK(compiled(builder).kernels.size() == 4);
}

TEST_CASE("a variance in two rounds reads a long row once") {
    GraphBuilder builder;
    const int centred = add_centred(builder, builder.input(T::FLOAT, {1 << 26}), {1});
    builder.output(builder.reduce(R::AVG, builder.apply(M::MUL, {centred, centred}), {1}));
    for (const char* target : {"gfx942", "sm_90"})
        CHECK(bytes_read(compiled(builder, target)) < (4 << 26) * 1.01);
}

TEST_CASE("a short sum within a sum over pairs needs no workspace") {
    GraphBuilder builder;
    const int apart =
        builder.apply(M::SUB, {builder.input(T::FLOAT, {8192, 1, 3}), builder.input(T::FLOAT, {1, 8192, 3})});
    const int distances = builder.reduce(R::NORM1, apart, {8192, 8192, 1});
    builder.output(builder.reduce(R::MIN, distances, {8192, 1, 1}));
    const Program program = compiled(builder);
    CHECK((program.kernels.size() == 1 && program.workspace_bytes == 0));
}

TEST_CASE("what follows from equal literals is computed once") {
    Builder builder;
    const Builder::Value x = builder.input("x", T::FLOAT, {1000});
    const auto term = [&] {
        const Builder::Value twice =
            builder.pointwise({M::MUL}, {x, builder.literal(2.0, T::FLOAT)}, T::FLOAT, T::FLOAT);
        return builder.pointwise({M::EXP}, {twice}, T::FLOAT, T::FLOAT);
    };
    builder.output(builder.pointwise({M::ADD}, {term(), term()}, T::FLOAT, T::FLOAT), "y", T::FLOAT);
    const FusedGraph fused = fuse_graph(builder.finish(), gpu_target("gfx942"), {});
    CHECK(std::ranges::count(fused.graph.values, M::EXP, &ir::Value::mode) == 1);
}

TEST_CASE("a count of elements that tiles could overflow is refused") {
    GraphBuilder builder;
    builder.output(builder.reduce(R::ADD, builder.input(T::FLOAT, {INT64_MAX}, {0}), {1}));
    CHECK_THROWS_WITH(compiled(builder), "tensor \"t0\" (uid 1) has more than 2^62 elements");
}

TEST_CASE("names, uids and scalar values do not reach the source") {
    const auto source = [](const std::string& name, std::int64_t uid, double scale) {
        GraphBuilder builder(name);
        const int x = builder.input(T::HALF, {33, 7});
        builder.tensor(x).name = name;
        builder.tensor(x).uid = uid;
        builder.output(builder.apply(M::MUL, {x, builder.constant(T::FLOAT, scale)}));
        return compiled(builder).kernels.at(0).source.text;
    };
    CHECK(source("x", 100, 1) == source("*/ #error", 200, 0.5));
}

}  // namespace hipfuse
