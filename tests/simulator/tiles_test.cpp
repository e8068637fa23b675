// Long ragged rows, whose whole tiles a GPU reads without checks, in the simulator against the reference.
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

/// The terms are small integers, so that a lost or repeated one shows.
Case reduced(const char* name, T type, const Dims& dims, const std::vector<R>& modes) {
    GraphBuilder builder(name);
    const int x = builder.apply(M::CEIL, {builder.input(type, dims)});
    for (const R mode : modes)
        builder.output(builder.reduce(mode, x, {dims[0], 1}, mode == R::ARGMAX ? T::INT32 : T::NOT_SET));
    return {builder.graph()};
}

Case in_two_sweeps(const Dims& dims) {
    GraphBuilder builder("in_two_sweeps");
    const int x = builder.apply(M::CEIL, {builder.input(T::HALF, dims)});
    const int is_greatest = builder.apply(M::CMP_EQ, {x, builder.reduce(R::MAX, x, {dims[0], 1})});
    builder.output(builder.reduce(R::ADD, is_greatest, {dims[0], 1}));
    return {builder.graph()};
}

}  // namespace

TEST_CASE("whole tiles of peeled rows have no checks", "[schedules][tiles]") {
    const std::vector<Case> cases{
        reduced("in_a_loop", T::BFLOAT16, {9, 40'003}, {R::ADD}),
        reduced("split", T::HALF, {3, 200'001}, {R::ADD, R::NORM2}),
        reduced("by_a_part_of_a_wave", T::BFLOAT16, {130, 2051}, {R::ADD, R::VAR, R::ARGMAX}),
        with_smaller_shapes(reduced("of_varying_lengths", T::HALF, {9, 40'003}, {R::ADD}), 3)};
    const std::vector<Target> targets{shrunk("sm_90"), shrunk("gfx942")};
    for (std::size_t id = 0; id < cases.size(); ++id) {
        CAPTURE(cases[id].graph.name);
        CHECK_THAT(compile_graph(cases[id].graph, targets[id % targets.size()]).kernels[0].source.text,
                   mentions(" >= 1 && "));
    }
    check_cases(cases, simulating(targets));
}

TEST_CASE("a cluster reads the whole tiles of a row twice without checks", "[schedules][tiles]") {
    const Case sweeps = in_two_sweeps({3, 700'001});
    const Program program = compile_graph(sweeps.graph, shrunk("sm_90"));
    CHECK_THAT(program.kernels[0].report.schedule, mentions("clusters"));
    CHECK_THAT(program.kernels[0].source.text, mentions(" >= 1 && "));
    check_cases({sweeps}, simulating({shrunk("sm_90")}));
}
