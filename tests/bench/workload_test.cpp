#include <algorithm>
#include <map>
#include <set>

#include "bench/leading_dim.hpp"
#include "bench/statistics.hpp"
#include "bench/suites.hpp"
#include "bench/traffic.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/random.hpp"
#include "tests/catch.hpp"

using namespace hipfuse;
using namespace hipfuse::bench;

namespace {

const Workload& named(const std::vector<Workload>& workloads, const std::string& name) {
    const auto found =
        std::ranges::find(workloads, name, [](const Workload& each) { return each.graph.name; });
    REQUIRE(found != workloads.end());
    return *found;
}

/// The bytes that a tensor has in each sector.
std::map<std::int64_t, int> count_sectors(const TensorSpec& spec) {
    const reference::HostTensor tensor(spec);
    std::map<std::int64_t, int> sectors;
    for (std::int64_t i = 0; i < volume(spec.dims); ++i) {
        const std::int64_t byte =
            static_cast<std::int64_t>(tensor.origin()) + tensor.offset_of(i) * size_of(spec.type);
        sectors[byte / 32] += size_of(spec.type);
    }
    return sectors;
}

}  // namespace

TEST_CASE("the floor counts each element once") {
    const std::vector<Workload> workloads = standard_workloads();
    CHECK(workloads.size() == 30);
    CHECK(named(workloads, "pw_add").floor_bytes == 3LL * 4 * 67108864);
    CHECK(named(workloads, "pw_swiglu").floor_bytes == 3LL * 2 * 8192 * 11008);    // no padding
    CHECK(named(workloads, "bc_causal_mask").floor_bytes == 2LL * 2 * 134217728);  // no constants

    reference::GraphBuilder builder;
    builder.output(builder.apply(PointwiseMode::EXP, {builder.input(DataType::HALF, {10, 7}, {0, -3})}));
    CHECK(element_bytes(builder.graph()) == 7 * 2 + 70 * 4);
    CHECK(instruction_count(builder.graph()) == 70 * 7);
}

TEST_CASE("sectors agree with a count of every element's") {
    CHECK(sector_bytes({.type = DataType::FLOAT, .dims = {100, 1}, .strides = {64, 1}}) == 3200);
    CHECK(sector_bytes({.type = DataType::FLOAT, .dims = {100, 3}, .strides = {4, 1}}) == 1600);
    reference::Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
        TensorSpec spec{.type = random.pick(reference::element_types())};
        std::int64_t stride = random.pick({1, 1, 2, 9, 40});
        for (std::int64_t rank = random.between(1, 3); rank > 0; --rank) {
            spec.dims.push_back(random.pick({1, 2, 5, 7, 37}));
            spec.strides.push_back(random.chance(0.2) ? -stride : stride);
            stride *= spec.dims.back() + random.pick({0, 0, 1, 3, 50});
        }
        INFO(describe(spec.dims) << describe(spec.strides));
        const auto sectors = count_sectors(spec);
        CHECK(sector_bytes(spec) == 32 * std::ssize(sectors));
        CHECK(partial_sector_bytes(spec) ==
              32 * std::ranges::count_if(sectors, [](const auto& sector) { return sector.second < 32; }));
    }
}

TEST_CASE("the sweep has 200 valid large graphs of every kind") {
    const std::vector<Workload> sweep = sweep_workloads();
    REQUIRE(sweep.size() == 200);
    int short_rows = 0;
    int with_views = 0;
    int above_elements = 0;
    for (const Workload& workload : sweep) {
        INFO(workload.graph.name);
        CHECK_NOTHROW(resolve_graph(workload.graph));
        const std::int64_t bytes = element_bytes(workload.graph);
        CHECK(bytes >= 100'000'000);
        CHECK(workload.floor_bytes >= bytes);
        CHECK(workload.floor_bytes < 1'000'000'000);
        const TensorSpec& first = workload.graph.tensors[0];
        short_rows += first.dims.back() <= 7 ? 1 : 0;
        with_views += first.strides != packed_strides(first.dims) ? 1 : 0;
        above_elements += workload.floor_bytes > bytes + bytes / 20 ? 1 : 0;
    }
    CHECK(short_rows >= 30);
    CHECK(with_views >= 30);
    CHECK(above_elements >= 10);
}

TEST_CASE("shrunk workloads keep their layouts and lie between 1 and 30 MB") {
    const std::vector<Workload> shrunk = shrink_workloads(standard_workloads());
    CHECK(shrunk.size() == 28 * 3 + 2);
    for (const Workload& workload : shrunk) {
        INFO(workload.graph.name);
        CHECK_NOTHROW(resolve_graph(workload.graph));
        CHECK((workload.floor_bytes >= 1'000'000 || workload.graph.name.starts_with("sm_")));
        CHECK(workload.floor_bytes <= 30'000'000);
    }
    const TensorSpec& transposed = named(shrunk, "ly_add_transposed_30mb").graph.tensors[1];
    CHECK(transposed.dims == Dims{256, 8192});
    CHECK(transposed.strides == Dims{1, 256});
}

TEST_CASE("each workload can be declared twice as long") {
    const std::vector<Workload> workloads = standard_workloads();
    for (const Workload& workload : workloads)
        CHECK_NOTHROW(resolve_graph(LeadingDim(workload.graph).declared()));
    const LeadingDim rows(named(workloads, "ly_add_transposed").graph);
    CHECK(rows.declared().tensors[1].dims == Dims{16384, 8192});
    CHECK(rows.declared().tensors[1].strides == Dims{1, 16384});
    CHECK(rows.at(5).dims == std::vector(3, Dims{5, 8192}));
    CHECK(rows.at(5).strides[1] == Dims{1, 8192});
}

TEST_CASE("the sums cover both axes of every split") {
    const std::vector<Workload> sums = sum_workloads();
    CHECK(sums.size() == 54);
    CHECK(named(sums, "sum_axis0_k03").graph.tensors[0].dims == Dims{8, 1 << 23});
    CHECK(named(sums, "sum_axis0_k03").graph.tensors[1].dims == Dims{1, 1 << 23});
    CHECK(named(sums, "sum_axis1_k26").floor_bytes == 2LL * 4 << 26);
}

TEST_CASE("the corners mask and scale the logits") {
    const std::vector<Workload> corners = corner_workloads();
    reference::HostTensors tensors{{DataType::BFLOAT16, {2, 5}, {5, 1}}};
    for (int i = 0; i < 10; ++i) tensors[0].set(i, i);
    named(corners, "nm_softmax_vocab_scaled").adjust_inputs(tensors);
    named(corners, "nm_softmax_masked").adjust_inputs(tensors);
    const reference::Real masked = -std::numeric_limits<reference::Real>::infinity();
    const std::vector<reference::Real> expected{0, 20, 40, masked, masked, 100, 120, 140, masked, masked};
    for (int i = 0; i < 10; ++i) CHECK(tensors[0].get(i) == expected[i]);
}

TEST_CASE("the median and the geometric mean") {
    CHECK(median({9, 1, 4}) == 4);
    CHECK(median({9, 1, 4, 2}) == 3);
    CHECK(std::abs(geometric_mean({1, 4, 16}) - 4) < 1e-12);
}

TEST_CASE("the inference kernels' floors count only the rows that their indices name") {
    const std::vector<Workload> workloads = inference_workloads(64);
    CHECK(named(workloads, "silu_mul").floor_bytes == 64L * 3 * 14336 * 2);
    CHECK(named(workloads, "add_rms_norm").is_in_place);

    const Workload& cache = named(workloads, "write_kv_cache");
    reference::HostTensors tensors = reference::allocate_tensors(cache.graph);
    cache.adjust_inputs(tensors);
    const auto slots = std::ranges::find(cache.graph.tensors, "slots", &TensorSpec::name);
    std::set<reference::Real> named_slots;
    for (int token = 0; token < 64; ++token)
        named_slots.insert(tensors[slots - cache.graph.tensors.begin()].get(token));
    CHECK(named_slots.size() == 62 + 1);
    CHECK(*named_slots.begin() == -1);
    CHECK(*named_slots.rbegin() < 32768);
    CHECK(cache.floor_bytes == 62L * 4 * 8 * 128 * 2 + 64L * 8);
}
