#include <cstdio>
#include <set>

#include "bench/options.hpp"
#include "bench/reports.hpp"
#include "bench/suites.hpp"
#include "codegen/base/failure.hpp"
#include "codegen/base/text.hpp"
#include "src/cli/files.hpp"
#include "src/formats/graph_file.hpp"

namespace hipfuse::bench {
namespace {

std::vector<Workload> chosen_suite(const Options& options) {
    if (options.kernels && options.tokens > 0) return inference_workloads(options.tokens);
    if (options.kernels) return options.replay ? decoding_workloads() : inference_workloads(16384);
    if (options.sums) return sum_workloads();
    if (options.sweep) return sweep_workloads(options.seed);
    if (options.corners) return corner_workloads();
    return options.graphs.empty() ? standard_workloads() : read_workloads(options.graphs);
}

std::vector<Workload> chosen_workloads(const Options& options) {
    std::vector<Workload> workloads = chosen_suite(options);
    if (options.replay && !options.kernels) workloads = shrink_workloads(workloads);
    std::erase_if(workloads, [&](const Workload& workload) {
        return workload.refusal.empty() && workload.graph.name.find(options.filter) == std::string::npos;
    });
    if (workloads.empty()) fail(ErrorCode::INVALID_VALUE, "no graph's name has the text of --filter");
    return workloads;
}

void save(const std::vector<Workload>& workloads, const std::string& folder) {
    std::set<std::string> names;
    cli::OutputFiles files(folder);
    for (const Workload& workload : workloads) {
        const std::string& name = workload.graph.name;
        if (!workload.refusal.empty()) throw Failure(ErrorCode::INVALID_VALUE, workload.refusal);
        if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos || !names.insert(name).second)
            fail(ErrorCode::INVALID_VALUE, "graph \"{}\" needs a name of its own that a file can have",
                 printable(name));
        files.add(name + ".json", write_graph_json(workload.graph));
    }
    files.publish();
}

Report run(const Options& options) {
    if (options.growth) {
        return growth_report(
            options.target.empty() ? open_device(options.device)->target() : resolve_target(options.target),
            options.filter);
    }
    const std::vector<Workload> workloads = chosen_workloads(options);
    if (!options.save.empty()) {
        save(workloads, options.save);
        return {};
    }
    if (!options.target.empty())
        return static_report(workloads, resolve_target(options.target), options.clang);
    return speed_report(workloads, open_device(options.device),
                        {.is_quick = options.quick,
                         .is_replayed = options.replay,
                         .overrides_shape = options.override_shape});
}

}  // namespace
}  // namespace hipfuse::bench

int main(int argc, char** argv) try {
    using namespace hipfuse::bench;
    const auto parsed = parse_options(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    const auto& options = std::get<Options>(parsed);

    const Report report = run(options);
    fmt::print("{}", options.json ? table_as_json(report.rows) : table_as_text(report.rows));
    if (!report.summary.empty()) fmt::print(options.json ? stderr : stdout, "\n{}", report.summary);
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return report.is_success ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "bench_fusion: {}\n", error.what());
    return 1;
}
