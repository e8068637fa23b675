#include "tests/device/campaign/campaign.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "codegen/base/failure.hpp"
#include "src/backend/os/environment.hpp"
#include "src/formats/graph_file.hpp"
#include "src/reference/parallel.hpp"
#include "tests/catch.hpp"

namespace hipfuse::testing {
namespace {

using reference::Case;
using reference::Trial;

// After one bad access a GPU fails every call.
constexpr int most_failures = 25;
constexpr int most_extra_seeds = 4;

std::int64_t setting(const char* variable, std::int64_t usual) {
    const std::string text = environment(variable);
    if (text.empty()) return usual;
    if (text.size() > 18 || text.find_first_not_of("0123456789") != std::string::npos) {
        fail(ErrorCode::INVALID_VALUE, "{}={} is not a count", variable, text);
    }
    return std::stoll(text);
}

std::filesystem::path failure_folder() {
    std::string chosen = environment("HIPFUSE_TEST_FAILURE_DIR");
    if (!chosen.empty()) return chosen;
    return std::filesystem::temp_directory_path() / fmt::format("hipfuse-failures-{}", getpid());
}

struct Totals {
    reference::Verdict verdict;
    std::set<std::string> kinds;
    double undecided_shares = 0;  // each graph's share of its own elements, summed
    std::int64_t graphs = 0;
    std::int64_t decided_graphs = 0;  // with elements, of which nine in ten were decided
};

Totals run_campaign(std::int64_t first, std::int64_t count, const std::function<Case(std::int64_t)>& make,
                    const Runner& run) {
    const std::filesystem::path folder = failure_folder();
    const bool is_new_folder = std::filesystem::create_directories(folder);
    INFO("the graphs that failed, or were under way at a crash, are in " << folder.string());
    const std::int64_t shards = std::max<std::int64_t>(setting("HIPFUSE_TEST_SHARDS", 1), 1);
    const std::int64_t shard = setting("HIPFUSE_TEST_SHARD", 0);
    std::mutex mutex;
    Totals totals;
    std::atomic<int> failures = 0;
    const auto run_one = [&](std::int64_t index) {
        if (failures >= most_failures || index % shards != shard) return;
        const Case test_case = make(first + index);
        // Saved beforehand, so that a crash or a hang leaves it too.
        const std::filesystem::path path = folder / (test_case.graph.name + ".json");
        const bool failed_earlier = std::filesystem::exists(path);
        std::ofstream(path) << write_graph_json(test_case.graph);
        const Trial trial = run(test_case, first + index);

        const std::lock_guard lock(mutex);
        totals.verdict += trial.verdict;
        totals.kinds.insert(trial.kinds.begin(), trial.kinds.end());
        totals.undecided_shares += static_cast<double>(trial.verdict.undecided) /
                                   static_cast<double>(std::max<std::int64_t>(trial.verdict.checked, 1));
        ++totals.graphs;
        if (trial.verdict.undecided * 10 < trial.verdict.checked) ++totals.decided_graphs;
        if (trial.fault.empty()) {
            if (!failed_earlier) std::filesystem::remove(path);
            return;
        }
        ++failures;
        fmt::print("FAILED {} (seed {}, saved as {})\n{}\n", test_case.graph.name, test_case.seed,
                   path.string(), trial.fault);
        std::fflush(stdout);
    };
    reference::parallel_for(count, run_one, static_cast<int>(setting("HIPFUSE_TEST_THREADS", 0)));
    if (is_new_folder && std::filesystem::is_empty(folder)) std::filesystem::remove(folder);
    REQUIRE(failures.load() == 0);
    return totals;
}

}  // namespace

std::set<std::string> check_cases(const std::vector<Case>& cases, const Runner& run) {
    const Totals totals =
        run_campaign(0, std::ssize(cases), [&](std::int64_t index) { return cases[index]; }, run);
    CHECK(totals.verdict.checked > 0);
    return totals.kinds;
}

std::set<std::string> check_random_graphs(const reference::RandomGraphOptions& options, int usual_count,
                                          const Runner& run, int smaller_shapes) {
    const std::int64_t first = setting("HIPFUSE_TEST_SEED", 0);
    const std::int64_t count = setting("HIPFUSE_TEST_GRAPHS", usual_count);
    const auto make = [&](std::int64_t seed) {
        const Case plain = reference::random_case(seed, options);
        return smaller_shapes == 0 ? plain : reference::with_smaller_shapes(plain, smaller_shapes);
    };
    const Totals totals = run_campaign(first, count, make, run);
    fmt::print("{} random graphs {} from seed {}: {}\n", totals.graphs,
               options.views        ? "with views"
               : options.reductions ? "with reductions"
                                    : "without reductions",
               first, totals.verdict.summary());
    std::fflush(stdout);
    // The reference may be unable to judge the odd graph, but not many. Further seeds make up for those of a
    // short run, which would otherwise pass on next to nothing.
    CHECK(totals.undecided_shares <= 2 + 0.08 * static_cast<double>(totals.graphs));
    const std::int64_t wanted = (3 * totals.graphs + 3) / 4;
    std::int64_t decided = totals.decided_graphs;
    for (std::int64_t extra = 0; extra < most_extra_seeds && decided < wanted; ++extra)
        decided += run_campaign(first + count + extra, 1, make, run).decided_graphs;
    CHECK(decided >= std::max<std::int64_t>(wanted, 1));
    return totals.kinds;
}

void check_exact_graphs(const std::string& what, std::int64_t usual_count,
                        const std::function<Case(std::int64_t)>& make, const Runner& run) {
    const std::int64_t first = setting("HIPFUSE_TEST_SEED", 0);
    const Totals totals = run_campaign(first, setting("HIPFUSE_TEST_GRAPHS", usual_count), make, run);
    fmt::print("{} {} from seed {}: {}\n", totals.graphs, what, first, totals.verdict.summary());
    std::fflush(stdout);
    CHECK(totals.verdict.exact == totals.verdict.checked);
    CHECK(2 * totals.decided_graphs > totals.graphs);  // the others have no elements
}

}  // namespace hipfuse::testing
