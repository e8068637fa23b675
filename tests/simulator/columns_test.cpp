// Reductions down wide columns, which a CPU reads row by row, in the simulator against the reference.
#include "codegen/compile.hpp"
#include "src/reference/graph_builder.hpp"
#include "tests/backend/support.hpp"
#include "tests/simulator/runners.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using namespace hipfuse::testing;

namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

Case reduced(const char* name, T type, const Dims& dims, const Dims& kept, const std::vector<R>& modes) {
    GraphBuilder builder(name, type == T::DOUBLE ? type : T::FLOAT);
    const int x = builder.input(type, dims);
    for (const R mode : modes)
        builder.output(builder.reduce(mode, x, kept, mode == R::ARGMAX ? T::INT32 : T::NOT_SET));
    return {builder.graph()};
}

/// Operands and outputs of each shape: whole, by row and by column.
Case beside_other_outputs() {
    GraphBuilder builder("beside_other_outputs");
    const int by_column = builder.output(builder.apply(M::ABS, {builder.input(T::FLOAT, {1, 1100})}));
    const int by_row = builder.input(T::FLOAT, {1001, 1});
    const int scaled = builder.apply(M::MUL, {builder.input(T::HALF, {1001, 1100}), by_column});
    const int whole = builder.output(builder.apply(M::ADD, {scaled, by_row}, T::BFLOAT16));
    builder.output(builder.reduce(R::ADD, whole, {1, 1100}));
    return {builder.graph()};
}

}  // namespace

TEST_CASE("wide columns on CPUs", "[columns][cpu]") {
    const std::vector<Case> cases{
        reduced("split_with_a_tail", T::BFLOAT16, {1021, 1031}, {1, 1031}, {R::ADD, R::AMAX}),
        reduced("whole_columns_of_few_rows", T::FLOAT, {17, 70'001}, {1, 70'001}, {R::AVG, R::ARGMAX}),
        reduced("several_rows_at_once", T::DOUBLE, {1803, 601}, {1, 601}, {R::VAR}),
        reduced("long_sums_of_a_batch", T::HALF, {33, 131, 300}, {33, 1, 300}, {R::ADD, R::NORM2}),
        with_smaller_shapes(beside_other_outputs(), 3)};
    const std::vector<Target> targets{cpu_target(64), cpu_target(32), cpu_target(16)};
    for (std::size_t id = 0; id < cases.size(); ++id) {
        CAPTURE(cases[id].graph.name);
        CHECK_THAT(compile_graph(cases[id].graph, targets[id % targets.size()]).kernels[0].source.text,
                   mentions("[bank]"));
    }
    check_cases(cases, simulating(targets));
}
