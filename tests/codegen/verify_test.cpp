#include "codegen/ir/verify.hpp"

#include <array>
#include <functional>

#include "bench/workload.hpp"
#include "codegen/forms.hpp"
#include "codegen/fusion/fuse.hpp"
#include "codegen/kernel/verify.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

/// %0 loads x, %2 sums its rows, %3 subtracts that, and %4 is the output.
FusedGraph centred() {
    reference::GraphBuilder builder;
    const int x = builder.input(DataType::FLOAT, {4, 8});
    const int sums = builder.reduce(ReductionMode::ADD, x, {4, 1});
    builder.output(builder.apply(PointwiseMode::SUB, {x, sums}, DataType::INT32));
    return fuse_graph(builder.graph(), gpu_target("gfx942"), {});
}

}  // namespace

TEST_CASE("the verifier names each fault that is planted in a graph", "[verify]") {
    const auto fault = [](const std::function<void(ir::Graph&)>& plant) {
        ir::Graph graph = centred().graph;
        plant(graph);
        return ir::find_fault(graph);
    };
    using G = ir::Graph&;
    CHECK(fault([](G) {}) == "");
    CHECK(fault([](G g) { g.values[3].operands[1] = 4; }) == "%3 uses a value that does not come before it");
    CHECK(fault([](G g) { g.values[3].operands.pop_back(); }) == "%3 has the wrong number of operands");
    CHECK(fault([](G g) { g.values[0].type = DataType::INT32; }) == "%2 lacks a conversion");
    CHECK(fault([](G g) { g.values[3].type = DataType::DOUBLE; }) == "%3 lacks a conversion");
    CHECK(fault([](G g) { g.values[3].shape = g.values[2].shape; }) ==
          "%3 has an operand that varies along other axes");
    CHECK(fault([](G g) { g.values[2].reduced = 2; }) == "%2 has the wrong shape for its reduction");
    CHECK(fault([](G g) { g.values[2].op = ir::Op::partial; }) == "%3 uses partial results unfinished");
    CHECK(fault([](G g) { g.values[0].buffer = 3; }) == "%0 names no buffer");
    CHECK(fault([](G g) { g.values[0].window = g.intern(ir::Window{ir::Affine::along(0)}); }) ==
          "%0 has a window that names an axis or an index that it lacks");
    CHECK(fault([](G g) { g.outputs[0].shape = 0; }) ==
          "output 0 stores a value that varies along other axes");
}

TEST_CASE("the verifier names each fault that is planted in a kernel", "[verify]") {
    const auto fault = [](const std::function<void(Kernel&)>& plant) {
        std::vector<Kernel> kernels = centred().kernels;
        plant(kernels.at(0));
        return find_fault(kernels, 3);
    };
    using K = Kernel&;
    CHECK(fault([](K) {}) == "");
    CHECK(fault([](K k) { k.body[3].sweep = 0; }) == "kernel 0: %3 is in the wrong sweep");
    CHECK(fault([](K k) { k.row_axes = 2; }) == "kernel 0: %2 reduces other axes than the row");
    CHECK(fault([](K k) { k.body[0].source = 1; }) == "kernel 0: %0 does not match its operand");
    CHECK(fault([](K k) { k.body[4].axes |= 1U; }) == "kernel 0: %4 varies outside the domain");
    CHECK(fault([](K k) { k.stores[0].step = 3; }) == "kernel 0: store 0 lacks a conversion");
    CHECK(fault([](K k) { k.operands[1].axes = 2; }) ==
          "kernel 0: store 0 writes several values to one place");
    CHECK(fault([](K k) { k.stores.push_back(k.stores[0]); }) ==
          "kernel 0: p1 does not have exactly one load or store");
    CHECK(fault([](K k) { k.operands[0].buffer = 7; }) == "kernel 0: no kernel before it writes t7");
}

TEST_CASE("every form of the workloads and of random graphs is sound", "[verify]") {
    const std::array targets{gpu_target("sm_90"), gpu_target("gfx942"), gpu_target("gfx1100"),
                             cpu_target(64)};
    for (const bench::Workload& workload : bench::standard_workloads()) {
        INFO(workload.graph.name);
        CHECK(find_fault_in_forms(workload.graph, targets[0]) == "");
    }
    for (int seed = 0; seed < 600; ++seed) {
        const GraphSpec graph = reference::random_graph(
            seed,
            {.reductions = seed % 3 > 0, .views = seed % 3 > 1, .max_nodes = 24, .max_elements = 1 << 24});
        INFO("seed " << seed);
        CHECK(find_fault_in_forms(graph, targets[seed % 4], {.fuse = seed % 7 > 0}) == "");
    }
}

}  // namespace hipfuse
