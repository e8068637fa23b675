#include <numeric>

#include "src/backend/os/process.hpp"
#include "src/formats/graph_file.hpp"
#include "src/runtime/uid_plan.hpp"
#include "tests/cache/support.hpp"

// The command fills a folder, and this process stands for the server that uses it.
namespace hipfuse::testing {
namespace {

constexpr const char* row_sums = R"({
 "io_data_type": "float", "compute_data_type": "float", "intermediate_data_type": "float",
 "is_override_shape_enabled": true,
 "tensors": [{"uid": 1, "name": "layer::x", "dims": [100, 24], "strides": [24, 1], "virtual": false},
             {"uid": 2, "name": "sums", "dims": [100, 1], "strides": [1, 1], "virtual": false}],
 "nodes": [{"type": "ReductionAttributes", "mode": "add", "in_tensor_uid": 1, "out_tensor_uid": 2}]})";

void check_rows(const UidPlan& plan, std::int64_t rows) {
    std::vector<float> x(rows * 24);
    std::iota(x.begin(), x.end(), 0.0F);
    std::vector<float> sums(rows);
    std::vector<char> workspace(plan.workspace_bytes());
    const std::unordered_map<std::int64_t, void*> pointers = {{1, x.data()}, {2, sums.data()}};
    const Dims uids = {1, 2};
    const std::vector<Dims> dims = {{rows, 24}, {rows, 1}};
    const std::vector<Dims> strides = {{24, 1}, {1, 1}};
    plan.execute(PointerMap(pointers), workspace.data(), nullptr, {uids, dims, strides});

    std::vector<float> expected(rows);
    for (std::int64_t row = 0; row < rows; ++row) expected[row] = static_cast<float>(576 * row + 276);
    CHECK(sums == expected);
}

TEST_CASE("a folder warmed with --vary serves every length with no compile") {
    const TemporaryFolder root;
    const std::string path = root / "graph.json";
    write_bytes(path, row_sums);
    const ScopedVariable named("HIPFUSE_CACHE_DIR", (root / "cache").c_str());
    const ScopedVariable compile("HIPFUSE_COMPILE", nullptr);
    const auto serve = [&] {
        compile.set("never");
        const std::string failure = failure_of([&] {
            const UidPlan plan(read_graph_file(path), open_device("cpu"));
            for (std::int64_t rows = 0; rows <= 100; ++rows) check_rows(plan, rows);
        });
        compile.set(nullptr);
        return failure;
    };

    run_program({HIPFUSE_COMMAND, "cache", "warm", path, "--target", "cpu"});
    CHECK_THAT(serve(), mentions("HIPFUSE_COMPILE=never"));
    run_program({HIPFUSE_COMMAND, "cache", "warm", "--vary", "layer::x:0", path, "--target", "cpu"});
    CHECK(serve() == std::string());
}

}  // namespace
}  // namespace hipfuse::testing
