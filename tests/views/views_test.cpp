// What views cost, when they may run in place, and which of their dims may vary.
#include "tests/views/examples/examples.hpp"

#include <algorithm>

#include "codegen/compile.hpp"
#include "codegen/graph/shapes.hpp"
#include "src/reference/random_inputs.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

GraphSpec example(std::string_view name) {
    for (const ViewExample& own : view_examples()) {
        if (own.graph.name == name) return own.graph;
    }
    throw std::logic_error("no such example");
}

/// The message of what `action` throws.
template <class Action>
std::string refusal(Action action) {
    try {
        action();
    } catch (const Failure& failure) {
        return failure.what();
    }
    return "no refusal";
}

/// Runs a graph with its output on its input, which must be refused with no byte written.
std::string refusal_in_place(const GraphSpec& graph) {
    const UidPlan plan(graph, device());
    HostTensors tensors = random_inputs(graph, 1);
    const DeviceRun run(plan, tensors, {.in_place = true});
    REQUIRE(run.is_in_place());
    std::string message = refusal([&] { run.execute(); });
    run.collect();
    CHECK(std::ranges::equal(tensors[graph.nodes.back().output].bytes(), tensors[0].bytes()));
    return message;
}

}  // namespace

TEST_CASE("views take the stated launches, and each cut is named", "[views]") {
    for (const Target& target : {gpu_target("sm_90"), gpu_target("gfx942"), cpu_target(32)}) {
        for (const ViewExample& own : view_examples()) {
            const Program program = compile_graph(own.graph, target);
            CAPTURE(target.name, own.graph.name, program.kernels.back().report.cut);
            const KernelReport& last = program.kernels.back().report;
            if (!last.parts.empty()) {  // pieces of unequal shapes
                CHECK((program.kernels.size() == 1 && std::ssize(last.parts) == own.launches));
                continue;
            }
            CHECK(std::ssize(program.kernels) == own.launches);
            CHECK(program.kernels.back().report.cut.find(own.cut) != std::string::npos);
            if (own.launches == 1) {
                CHECK(program.workspace_bytes == 0);
                CHECK(program.kernels[0].report.nodes.size() == own.graph.nodes.size());
            }
        }
    }
}

TEST_CASE("halves, pairs and gathered rows keep their wide accesses", "[views]") {
    for (const ViewExample& own : view_examples()) {
        for (const ProgramKernel& kernel : compile_graph(own.graph, gpu_target("sm_90")).kernels) {
            for (const KernelReport::Operand& operand : kernel.report.operands) {
                CAPTURE(own.graph.name, operand.tensor, kernel.report.schedule);
                if (operand.in_workspace) continue;
                if (operand.tensor == 0 || operand.tensor == own.graph.nodes.back().output)
                    CHECK(operand.access_bytes >= own.narrowest_access);
            }
        }
    }
}

TEST_CASE("views agree with the reference", "[views]") { check_cases(view_cases(), on_device()); }

TEST_CASE("random views give the same bits fused and unfused", "[random_unfused]") {
    check_random_graphs({.views = true, .max_nodes = 6, .max_elements = 5'000}, 6,
                        on_device({.compare_unfused = true}));
}

TEST_CASE("random views at shapes given at run time", "[random_shapes]") {
    check_random_graphs({.reductions = true, .views = true, .max_nodes = 8, .max_elements = 5'000}, 6,
                        on_device(), 2);
}

TEST_CASE("long chains of random views", "[random_chains]") {
    check_random_graphs({.reductions = true, .views = true, .max_nodes = 40, .max_elements = 600}, 3,
                        on_device());
}

TEST_CASE("an infinity of E5M2 saturates where a view says so, and not in the workspace", "[views]") {
    GraphBuilder g;
    const int x = g.input(FP8_E5M2, {2, 3}, {4, 1});
    const int wide = g.output(g.address(ReshapeOp{}, {x}, {3, 2}, FLOAT));
    const int narrow = g.output(g.apply(M::IDENTITY, {g.address(SliceOp{1, 0, 1}, {x}, {2, 1})}, FLOAT));
    HostTensors tensors = allocate_tensors(g.graph());
    std::ranges::fill(tensors[x].bytes(), std::byte{0x7C});
    run_graph(g.graph(), tensors);
    CHECK(values_of(tensors[wide]) == std::vector<Real>(6, INFINITY));
    CHECK(values_of(tensors[narrow]) == std::vector<Real>{57344, 57344});
}

TEST_CASE("an output cannot replace an input whose elements move", "[views]") {
    const auto moved = [](GraphBuilder::Op op, const Dims& index = {}) {
        GraphBuilder g;
        std::vector inputs{g.input(FLOAT, {40, 40})};
        if (!index.empty()) inputs.push_back(g.input(INT64, index));
        g.output(g.address(std::move(op), inputs, {40, 40}));
        return g.graph();
    };
    for (const GraphSpec& graph :
         {moved(PermuteOp{{1, 0}}), moved(SliceOp{1, 39, -1}), moved(GatherOp{0}, {40, 1}),
          moved(GatherOp{1}, {40, 40}), example("a matrix plus its transpose")}) {
        CHECK(refusal_in_place(graph).find("moves elements of that input") != std::string::npos);
    }
}

TEST_CASE("dims that pass through views may vary, and others may not", "[views]") {
    std::vector<Case> cases;
    for (const char* name : {"the product of two halves, scaled in groups", "a norm, then rotary by pairs",
                             "two scatters by one index", "a reshape across packed rows"}) {
        cases.push_back(with_smaller_shapes({example(name)}, 3));
    }
    check_cases(cases, on_device());

    const GraphSpec& graph = cases[0].graph;
    const ShapeMatcher matcher(graph);
    CHECK(matcher.symbols_of(std::vector<VaryingDim>{{0, 0}}).size() == 1);
    const std::string fixed = "axis 1 of tensor \"t0\" (uid 1) must keep its declared length 768";
    CHECK(refusal([&] { matcher.symbols_of(std::vector<VaryingDim>{{0, 1}}); }).starts_with(fixed));
    const Dims dims{37, 512};
    std::vector<std::optional<GivenLayout>> given(matcher.parameters().size());
    given[0] = {dims, {}};
    CHECK(refusal([&] { matcher.match(given); }).starts_with(fixed));
}
