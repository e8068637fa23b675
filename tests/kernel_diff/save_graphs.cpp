// Writes the graphs whose kernels scripts/kernel_diff.py compares, as JSON files in a folder.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "bench/suites.hpp"
#include "src/formats/graph_file.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/views/examples/examples.hpp"

namespace {

using namespace hipfuse;

void save(const std::filesystem::path& folder, const std::string& name, const GraphSpec& graph) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(folder / (name + ".json"));
    file << write_graph_json(graph);
    file.close();
}

void save_all(const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder);
    for (const bench::Workload& each : bench::standard_workloads())
        save(folder, "workload_" + each.graph.name, each.graph);
    for (const int tokens : {1, 16384}) {
        for (const bench::Workload& each : bench::inference_workloads(tokens))
            save(folder, fmt::format("inference_{}_{}", each.graph.name, tokens), each.graph);
    }
    int number = 0;
    for (const testing::ViewExample& each : testing::view_examples())
        save(folder, fmt::format("view_{:02}", number++), each.graph);
    for (int seed = 0; seed < 30; ++seed) {
        save(folder, fmt::format("random_{:02}", seed),
             reference::random_graph(seed, {.reductions = seed % 3 > 0, .views = seed % 3 > 1}));
    }
    const std::vector<bench::Workload> large = bench::sweep_workloads();
    for (std::size_t id = 0; id < large.size(); id += 10)
        save(folder, fmt::format("large_{:03}", id), large[id].graph);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("usage: save_graphs FOLDER");
    save_all(argv[1]);
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
