// Each pass alone, judged by the printed form of its result.
#include "codegen/base/text.hpp"
#include "codegen/fusion/lower.hpp"
#include "codegen/fusion/print.hpp"
#include "codegen/ir/build.hpp"
#include "codegen/ir/maker.hpp"
#include "codegen/ir/order.hpp"
#include "codegen/ir/print.hpp"
#include "codegen/kernel/print.hpp"
#include "codegen/program/binding.hpp"
#include "codegen/schedule/print.hpp"
#include "src/reference/graph_builder.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;
using reference::GraphBuilder;

// The expected texts start on a line of their own.
std::string printed(const ir::Graph& graph) { return '\n' + ir::print_graph(graph); }
std::string values_of(const GraphBuilder& builder) { return printed(ir::build_graph(builder.graph(), true)); }

GraphSpec softmax(const Dims& dims, T type = T::FLOAT) {
    GraphBuilder builder;
    const int x = builder.input(type, dims);
    const int e =
        builder.apply(M::EXP, {builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {dims[0], 1})})});
    builder.output(builder.apply(M::DIV, {e, builder.reduce(R::ADD, e, {dims[0], 1})}, type));
    return builder.graph();
}

Variant variant_of(const GraphSpec& graph, const Target& target) {
    const FusedGraph fused = fuse_graph(graph, target, {});
    Layouts layouts = declared_layouts(graph);
    return bind_kernels(fused, target, layouts).at(0).instance.variant;
}

}  // namespace

TEST_CASE("spelling out makes a value of each rounding, and none of a widening", "[passes]") {
    GraphBuilder builder("half", T::HALF);
    const int x = builder.input(T::HALF, {4, 8});
    builder.output(builder.apply(M::ADD, {x, builder.input(T::FLOAT, {8})}, T::FLOAT));
    CHECK(values_of(builder) == R"(
%0: float[i2<8] = load t1
%1: half[i2<8] = convert %0
%2: half[i1<4, i2<8] = load t0
%3: float[i1<4, i2<8] = add %2, %1
%4: half[i1<4, i2<8] = convert %3
store t2 = %4 over [i1<4, i2<8]
)");
}

TEST_CASE("equal values merge, and dead ones go", "[passes]") {
    GraphBuilder builder;
    const int x = builder.input(T::FLOAT, {8});
    builder.apply(M::SIN, {x});
    const int first = builder.apply(M::EXP, {x});
    builder.output(builder.apply(M::SUB, {first, builder.apply(M::EXP, {x})}));
    CHECK(values_of(builder) == R"(
%0: float[i1<8] = load t0
%1: float[i1<8] = exp %0
%2: float[i1<8] = sub %1, %1
store t4 = %2 over [i1<8]
)");
}

TEST_CASE("an average is a sum and a count", "[passes]") {
    GraphBuilder builder;
    builder.output(builder.reduce(R::AVG, builder.input(T::FLOAT, {4, 8}), {4, 1}));
    CHECK(values_of(builder) == R"(
%0: float[i1<4, i2<8] = load t0
%1: float = literal 0
%2: float[i1<4] = reduce add %0, %1 along i2 of [i1<4, i2<8]
%3: float = literal 8
%4: float[i1<4] = div %2, %3
store t1 = %4 over [i1<4]
)");
}

TEST_CASE("a view passes through arithmetic, and ends as the window of a load", "[passes]") {
    GraphBuilder builder;
    const int negated = builder.apply(M::NEG, {builder.input(T::FLOAT, {4, 8})});
    const int odd = builder.address(SliceOp{1, 1, 2}, {negated}, {4, 4});
    builder.output(builder.address(PermuteOp{{1, 0}}, {odd}, {4, 4}));
    CHECK(values_of(builder) == R"(
%0: float[i22<4, i23<4] = load t0[i22, 2*i23 + 1]
%1: float[i22<4, i23<4] = neg %0
store t3[i23, i22] = %1 over [i22<4, i23<4]
)");
}

TEST_CASE("a concatenation is a store for each piece", "[passes]") {
    GraphBuilder builder;
    const int first = builder.input(T::FLOAT, {3});
    builder.output(builder.address(ConcatOp{0}, {first, builder.input(T::FLOAT, {5})}, {8}));
    CHECK(values_of(builder) == R"(
%0: float[i23<3] = load t0
%1: float[i23<5] = load t1
store t2[i23] = %0 over [i23<3]
store t2[i23 + 3] = %1 over [i23<5]
)");
}

TEST_CASE("ordering puts the tallest operand first", "[passes]") {
    ir::ValueMaker make(1, true);
    const int one = make.literal(T::FLOAT, 1);
    const int two = make.literal(T::FLOAT, 2);
    make.apply(M::SIN, T::FLOAT, {two});
    const int sum = make.apply(M::SUB, T::FLOAT, {one, make.apply(M::EXP, T::FLOAT, {two})});
    ir::Graph& graph = make.graph();
    graph.outputs.push_back({0, sum});
    ir::keep_values(graph, ir::depth_first_order(graph));
    CHECK(printed(graph) == R"(
%0: float = literal 2
%1: float = exp %0
%2: float = literal 1
%3: float = sub %2, %1
store t0 = %3 over []
)");
}

TEST_CASE("a cut saves a reduction's result, and computes cheap values again", "[passes]") {
    GraphBuilder builder;
    const int e = builder.apply(M::EXP, {builder.input(T::FLOAT, {32, 16})});
    const int by_rows = builder.apply(M::DIV, {e, builder.reduce(R::ADD, e, {32, 1})});
    builder.output(builder.reduce(R::MAX, by_rows, {1, 16}));
    // On a GPU the maximum would ride along with the rows.
    const FusedGraph fused = fuse_graph(builder.graph(), cpu_target(32), {});
    CHECK('\n' + print_groups(fused.graph, fused.groups) == R"(
stage 0 over [i1<32, i2<16]; computes %0-%3; saves %3
stage 1 over [i1<32, i2<16]; reloads %3; computes %0-%1 %4-%6; stores %6
)");
}

TEST_CASE("a split is a partial and a reduction of its results", "[passes]") {
    GraphBuilder builder;
    builder.output(builder.reduce(R::ADD, builder.input(T::FLOAT, {1 << 24}), {1}));
    const FusedGraph fused = fuse_graph(builder.graph(), gpu_target("gfx942"), {});
    CHECK(printed(fused.graph) == R"(
%0: float[i1<16777216] = load t0
%1: float = literal 0
%2: float[i0<partials0] = partial add %0, %1 along i1 of [i1<16777216]
%3: float = reduce add %2, %1 along i0 of [i0<partials0]
store t1 = %3 over []
)");
}

TEST_CASE("lowering numbers the sweeps, and leaves the last rounding to the store", "[passes]") {
    const FusedGraph fused = fuse_graph(softmax({4, 8}, T::HALF), gpu_target("gfx942"), {});
    CHECK('\n' + print_kernel(fused.kernels.at(0)) == R"(
over [i1<4, i2<8], rows along i2
p0: half[i1, i2] = read t0
p1: half[i1, i2] = write t5
%0: half[i1, i2] = load p0
%1: float = literal -inf
%2: float[i1] = reduce max %0, %1 along i2, from sweep 1
%3: float[i1, i2] = sub %0, %2, from sweep 1
%4: float[i1, i2] = exp %3, from sweep 1
%5: float = literal 0
%6: float[i1] = reduce add %4, %5 along i2, from sweep 2
%7: float[i1, i2] = div %4, %6, from sweep 2
%8: half[i1, i2] = convert %7, from sweep 2
store p1 = %7
)");
}

TEST_CASE("binding merges the axes that every operand walks as one", "[passes]") {
    GraphBuilder builder;
    const int x = builder.input(T::FLOAT, {2, 3, 5});
    builder.output(builder.apply(M::ADD, {x, builder.input(T::FLOAT, {5})}));
    const FusedGraph fused = fuse_graph(builder.graph(), gpu_target("gfx942"), {});
    Layouts layouts = declared_layouts(builder.graph());
    CHECK('\n' + print_geometry(bind_geometry(fused.kernels.at(0), layouts)) == R"(
axis of 6 from [i1, i2]
axis of 5 from [i3]
p0: strides [5, 1]
p1: strides [0, 1]
p2: strides [5, 1]
)");
}

TEST_CASE("a variant says which quotients share a reciprocal", "[passes]") {
    const Variant shared = variant_of(softmax({4096, 2048}), gpu_target("sm_90"));
    REQUIRE(shared.divisions.size() == 1);
    CHECK(shared.divisions[0].step == 7);
    CHECK(shared.divisions[0].shares.at(1) == Division::Share{0, 8, 8});
    CHECK(shared.stash.step == -1);

    GraphBuilder builder;
    const int x = builder.input(T::HALF, {1 << 24});
    builder.output(builder.apply(M::DIV, {x, builder.input(T::HALF, {1 << 24})}));
    CHECK(variant_of(builder.graph(), gpu_target("sm_90")).divisions.at(0).shares.empty());
}

TEST_CASE("a CPU's variant says what is stashed, and which stores pair their packs", "[passes]") {
    const Variant variant = variant_of(softmax({4096, 2048}), cpu_target(32));
    CHECK(print_variant(variant).ends_with("\n%4: stashed in sweep 1\n"));
    CHECK(variant.divisions.empty());
    CHECK_FALSE(variant.accesses[0].pairs_packs);
    CHECK(variant.accesses[1].pairs_packs);
}

TEST_CASE("a transpose whose wide elements are stored one at a time is staged", "[passes]") {
    GraphBuilder builder;
    builder.output(builder.apply(M::IDENTITY, {builder.input(T::INT64, {80, 64}, {1, 80})}, T::INT64),
                   {67, 1});
    CHECK(variant_of(builder.graph(), gpu_target("gfx1100")).stagings.size() == 1);
}

TEST_CASE("a name cannot steer a terminal", "[passes]") {
    CHECK(printable("gr\xc3\xb6\xc3\x9f"
                    "e \xe2\x82\xac \xf0\x9f\x99\x82") ==
          "gr\xc3\xb6\xc3\x9f"
          "e \xe2\x82\xac \xf0\x9f\x99\x82");
    CHECK(printable("\x1b[\x7f\n", "\n") == "\\x1b[\\x7f\n");
    CHECK(printable("\xc2\x9b|\x9b|\xc0\x9b|\xe2\x80\xae|\xe2\x80") ==
          R"(\xc2\x9b|\x9b|\xc0\x9b|\xe2\x80\xae|\xe2\x80)");
}

}  // namespace hipfuse
