#include <malloc.h>

#include <thread>

#include "src/runtime/uid_plan.hpp"
#include "tests/cache/support.hpp"

// Whole graphs through the cache, with the CPU's real compiler and loader.
namespace hipfuse::testing {
namespace {

/// Each length is another kernel.
UidPlan negation(std::int64_t length) {
    GraphSpec graph;
    for (const int uid : {0, 1}) {
        graph.tensors.push_back({.uid = uid, .type = DataType::FLOAT, .dims = {length}, .strides = {1}});
    }
    graph.nodes.push_back({.compute_type = DataType::FLOAT,
                           .op = PointwiseOp{.mode = PointwiseMode::NEG},
                           .inputs = {0},
                           .output = 1});
    return {graph, open_device("cpu")};
}

/// The kernel of another length would write too little or too much.
bool runs_right(const UidPlan& plan, float value = 1) {
    const auto length = static_cast<std::size_t>(plan.graph().tensors[0].dims[0]);
    std::vector<float> in(length + 32, value);
    std::vector<float> out(in.size());
    const std::unordered_map<std::int64_t, void*> pointers = {{0, in.data()}, {1, out.data()}};
    plan.execute(PointerMap(pointers), nullptr, nullptr);
    std::vector<float> expected(length, -value);
    expected.resize(out.size());
    return out == expected;
}

bool builds_and_runs(int number) { return runs_right(negation(number + 2)); }

TEST_CASE("threads execute one plan while they build and free others") {
    const TemporaryFolder root;
    const ScopedVariable named("HIPFUSE_CACHE_DIR", root.path().c_str());
    const UidPlan shared = negation(1 << 20);  // long enough for the pool
    const KernelCounts before = process_kernel_store().counts();
    std::atomic<int> right = 0;
    in_threads(4, [&](int thread) {
        for (int round = 0; round < 4; ++round) {
            right += runs_right(shared, static_cast<float>(thread + 1)) && builds_and_runs(100 + round % 2)
                         ? 1
                         : 0;
        }
    });
    CHECK(right == 16);
    CHECK(process_kernel_store().counts().compiles == before.compiles + 2);
}

TEST_CASE("32 processes build 20 graphs in one folder, while it is cleared and some are killed", "[fork]") {
    constexpr int graphs = 20;
    const TemporaryFolder root;
    const cache::Folder folder(root / "cache");
    const ScopedVariable named("HIPFUSE_CACHE_DIR", folder.path().c_str());
    const ScopedVariable litter("TMPDIR", root.path().c_str());        // for what the killed compiles leave
    REQUIRE_FALSE(open_device("cpu")->compiler().identity().empty());  // found once, for all the children

    std::vector<pid_t> children(32);
    for (int rank = 0; rank < 32; ++rank) {
        children[rank] = start_child([&] {
            bool is_right = true;
            for (int i = 0; i < graphs; ++i) is_right &= builds_and_runs((rank + i) % graphs);
            return is_right;
        });
    }

    // The first entry appears long before the last graph is compiled, so this falls in the thick of the work.
    for (int waits = 0; waits < 60'000 && folder.list().size() < 4; ++waits) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    for (int rank = 0; rank < 32; rank += 4) kill(children[rank], SIGKILL);
    CHECK(folder.clear().files > 0);

    int killed = 0;
    for (int rank = 0; rank < 32; ++rank) {
        const int status = status_of(children[rank]);
        killed += status == SIGKILL ? 1 : 0;
        CHECK((status == 0 || (rank % 4 == 0 && status == SIGKILL)));
    }
    CHECK(killed > 0);
    CHECK(folder.list().size() > graphs / 2);
    CHECK(folder.remove_unsound().files == 0);
}

TEST_CASE("building and freeing plans leaves nothing loaded or allocated", "[heap]") {
    const ScratchCache scratch;
    const auto usage_after = [](int builds) {
        int right = 0;
        for (int i = 0; i < builds; ++i) right += builds_and_runs(i % 2) ? 1 : 0;
        CHECK(right == builds);
        return std::tuple(count_lines(read_bytes("/proc/self/maps")), count_files("/proc/self/fd"),
                          mallinfo2().uordblks);
    };
    const auto [mappings, descriptors, heap] = usage_after(50);
    const auto [later_mappings, later_descriptors, later_heap] = usage_after(500);
    CHECK(later_mappings <= mappings + 2);
    CHECK(later_descriptors == descriptors);
    CHECK(later_heap <= heap + 20'000);
}

}  // namespace
}  // namespace hipfuse::testing
