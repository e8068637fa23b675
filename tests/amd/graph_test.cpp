#include <algorithm>
#include <set>

#include "bench/suites.hpp"
#include "bench/timing.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/compile.hpp"
#include "src/backend/hip/rocm.hpp"
#include "src/inspect/budget.hpp"
#include "src/reference/cases.hpp"
#include "tests/amd/support.hpp"
#include "tests/views/examples/examples.hpp"

// Real graphs through real hipRTC, or the clang that AMD_CLANG names, for the architecture that AMD_TARGET
// names.
using namespace hipfuse;
using namespace hipfuse::testing;
using enum DataType;

namespace {

/// No kernel may have a fault.
std::vector<inspect::Inspection> inspect_graph(const GraphSpec& graph) {
    const Program program = compile_graph(graph, amd_target());
    std::vector<inspect::Inspection> inspections;
    for (const ProgramKernel& kernel : program.kernels) {
        inspections.push_back(inspect_source(kernel));
        CHECK(inspections.back().faults == std::vector<std::string>{});
    }
    REQUIRE_FALSE(inspections.empty());
    return inspections;
}

/// Older compilers must be right, but are not held to the schedule's speed.
bool is_current() {
    return !environment("AMD_CLANG").empty() || hip::rocm_version(hip::find_rocm().rtc) >= 60'300'000;
}

/// Older compilers take five times as long, so a target in waves of 32 and one in waves of 64 take turns.
std::vector<bench::Workload> share_of(std::vector<bench::Workload> workloads) {
    if (is_current()) return workloads;
    std::vector<bench::Workload> share;
    for (std::size_t id = amd_target().wave_size / 64; id < workloads.size(); id += 2)
        share.push_back(std::move(workloads[id]));
    return share;
}

std::vector<inspect::Inspection> check_no_waste(const GraphSpec& graph) {
    std::vector<inspect::Inspection> inspections = inspect_graph(graph);
    for (const inspect::Inspection& inspection : inspections) {
        if (is_current()) CHECK(inspection.waste == std::vector<std::string>{});
    }
    return inspections;
}

/// Checks the waste too.
double slots_per_byte(const bench::Workload& workload) {
    const std::vector<inspect::Inspection> found = check_no_waste(workload.graph);
    const Program program = compile_graph(workload.graph, amd_target());
    double slots = 0;
    for (std::size_t id = 0; id < found.size(); ++id)
        slots += inspect::slots_of(
            inspect::count_issued(found[id].listing, found[id].object, program.kernels[id]), amd_target());
    return slots / static_cast<double>(workload.floor_bytes);
}

struct Builder {
    GraphSpec graph;

    int tensor(DataType type, const Dims& dims = {8, 1024}, bool is_virtual = false) {
        const int index = static_cast<int>(graph.tensors.size());
        graph.tensors.push_back(
            {index + 1, fmt::format("t{}", index), type, dims, packed_strides(dims), is_virtual});
        return index;
    }
    int node(DataType compute, const decltype(NodeSpec::op)& op, const std::vector<int>& inputs, int output) {
        graph.nodes.push_back({"node", compute, op, inputs, output});
        return output;
    }
};

}  // namespace

TEST_CASE("every workload passes the inspection, within the budget", "[.][graphs]") {
    const std::optional<double> budget = inspect::slots_per_byte(amd_target());
    const std::vector<bench::Workload> workloads = bench::standard_workloads();
    CHECK(workloads.size() >= 30);
    for (const bench::Workload& workload : share_of(workloads)) {
        CAPTURE(workload.graph.name);
        const double slots = slots_per_byte(workload);
        CHECK(slots > 0);
        if (budget && is_current() && workload.floor_bytes >= bench::small_graph_bytes)
            CHECK(slots <= *budget);
    }
}

TEST_CASE("every inference kernel passes the inspection", "[.][graphs]") {
    for (const bench::Workload& kernel : share_of(bench::inference_workloads(16384))) {
        CAPTURE(kernel.graph.name);
        check_no_waste(kernel.graph);
    }
}

TEST_CASE("slabs pass the inspection", "[.][graphs]") {
    for (const reference::Case& one : reference::slab_cases(amd_target())) {
        CAPTURE(one.graph.name);
        check_no_waste(one.graph);
    }
}

TEST_CASE("reducers, scans, padded loads and atomic scatters pass the inspection", "[.][graphs]") {
    std::set<std::string> wanted = {"reducers_of_odd_rows", "scan_of_one_long_row", "a padded pool",
                                    "a pool with a mirror", "sums by an index",     "a histogram",
                                    "maxima by an index"};
    for (const auto& family :
         {reference::reducer_cases(), reference::scan_cases(), reference::sharing_cases(), view_cases()}) {
        for (const reference::Case& one : family) {
            CAPTURE(one.graph.name);
            if (wanted.erase(one.graph.name) == 0) continue;
            // Five reducers in one kernel can spill from one kind of register to another.
            for (const inspect::Inspection& found : inspect_graph(one.graph))
                CHECK((found.object.scratch_bytes == 0 || !is_current()));
        }
    }
    CHECK(wanted.empty());
}

TEST_CASE("64-bit indices pass the inspection", "[.][graphs]") {
    Builder builder;
    const Dims dims = {70'001, 13, 5003};
    const std::vector inputs = {builder.tensor(HALF, dims), builder.tensor(HALF, {13, 1})};
    builder.node(FLOAT, PointwiseOp{PointwiseMode::ADD}, inputs, builder.tensor(HALF, dims));
    REQUIRE(compile_graph(builder.graph, amd_target()).kernels.at(0).report.index_bits == 64);
    check_no_waste(builder.graph);
}

TEST_CASE("every mode compiles in every compute type", "[.][graphs]") {
    const DataType type = GENERATE(FLOAT, DOUBLE, HALF, BFLOAT16, INT32, INT64, UINT32, UINT64, BOOLEAN);
    CAPTURE(find_type(type)->name);
    Builder builder;
    const Dims dims = {
        1, 1};  // a lane repeats each formula for each of its elements, and that takes long to compile
    const std::vector inputs = {builder.tensor(type, dims), builder.tensor(type, dims),
                                builder.tensor(type, dims)};
    for (const ModeInfo& mode : pointwise_modes()) {
        if (!allows_compute_type(mode.domain, type)) continue;
        const std::vector operands(inputs.begin(), inputs.begin() + mode.arity);
        builder.node(type, PointwiseOp{.mode = mode.mode, .axis = 1}, operands, builder.tensor(type, dims));
        if (mode.parameters == ParameterSet::none || !is_floating(type)) continue;
        builder.node(type, PointwiseOp{mode.mode, -1, 6, 0.5F, 2, 2, 2}, operands,
                     builder.tensor(type, dims));
    }
    const int rows = builder.tensor(type, {3, 2});
    for (const ReductionInfo& mode : reduction_modes()) {
        if (!allows_compute_type(mode.domain, type)) continue;
        builder.node(type, ReductionOp{mode.mode}, {rows}, builder.tensor(type, {3, 1}));
    }
    inspect_graph(builder.graph);
}

TEST_CASE("every type converts from and to every kind of register", "[.][graphs]") {
    const DataType wide = GENERATE(FLOAT, DOUBLE, INT32, INT64, UINT32, UINT64);
    Builder builder;
    const Dims dims = {3};
    const int source = builder.tensor(wide, dims);
    for (const TypeInfo& type : data_types()) {
        if (type.bytes == 0) continue;
        const PointwiseOp identity{PointwiseMode::IDENTITY};
        builder.node(FLOAT, identity, {source}, builder.tensor(type.type, dims));
        const int narrow = builder.tensor(type.type, dims);
        builder.node(FLOAT, identity, {narrow}, builder.tensor(wide, dims));
    }
    inspect_graph(builder.graph);
}

TEST_CASE("no multiply-add joins two nodes", "[.][graphs]") {
    Builder builder;
    for (const auto& [stored, compute] :
         {std::pair(FLOAT, FLOAT), {DOUBLE, DOUBLE}, {HALF, HALF}, {HALF, FLOAT}, {BFLOAT16, FLOAT}}) {
        const std::vector inputs = {builder.tensor(stored), builder.tensor(stored)};
        const int product = builder.node(compute, PointwiseOp{PointwiseMode::MUL}, inputs,
                                         builder.tensor(compute, {8, 1024}, true));
        builder.node(compute, PointwiseOp{PointwiseMode::ADD}, {product, inputs[0]}, builder.tensor(stored));
        builder.node(compute, PointwiseOp{PointwiseMode::MUL}, {product, inputs[1]}, builder.tensor(stored));
        builder.node(compute, ReductionOp{ReductionMode::ADD}, {product}, builder.tensor(stored, {8, 1}));
    }
    for (const auto& inspection : inspect_graph(builder.graph))
        CHECK(inspection.instructions.multiply_adds == 0);
}
