#include "bench/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace hipfuse::bench {

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    Options options;
    CLI::App app("Times fused graphs against the memory floor, and checks their results.", "bench_fusion");
    app.set_version_flag("--version", "bench_fusion " HIPFUSE_VERSION);

    auto* graphs =
        app.add_option("GRAPH", options.graphs, "Graph files; by default, the 30 built-in workloads");
    graphs->type_name("");
    auto* device =
        app.add_option("--device", options.device, "hip, cuda or cpu, with an optional :N")->type_name("D");
    auto* json = app.add_flag("--json", options.json, "Print a list of objects");
    app.add_option("--filter", options.filter, "Only the graphs whose names have this text")
        ->type_name("TEXT");
    auto* quick = app.add_flag("--quick", options.quick, "Skip the unfused runs and the build times");
    auto* sums =
        app.add_flag("--sums", options.sums, "Instead: float sums over [2^k, 2^(26-k)], along each axis");
    auto* sweep =
        app.add_flag("--sweep", options.sweep, "Instead: 200 seeded random graphs of 100 MB or more");
    app.add_option("--seed", options.seed, "Which 200 graphs --sweep takes; no two seeds share one")
        ->type_name("N")
        ->check(CLI::Range(0, 1'000'000))
        ->needs(sweep);
    auto* corners = app.add_flag("--corners", options.corners,
                                 "Instead: softmax on masked and scaled data, and the overhead of a call");
    auto* kernels =
        app.add_flag("--kernels", options.kernels,
                     "Instead: an 8B model's inference kernels; with --replay, at 1, 16 and 256 tokens");
    app.add_option("--tokens", options.tokens, "The tokens of --kernels; by default, 16384")
        ->type_name("N")
        ->check(CLI::Range(1, 1 << 24))
        ->needs(kernels);
    auto* replay =
        app.add_flag("--replay", options.replay,
                     "Cut the graphs to 1 to 30 MB, and on a GPU replay them from a captured graph");
    auto* override_shape = app.add_flag("--override", options.override_shape,
                                        "Give the leading dim at run time, and compare with the fixed shape");
    auto* growth = app.add_flag("--growth", options.growth, "Time the planning of 1,000 and 10,000 nodes");
    auto* target = app.add_option(
        "--target", options.target,
        "Run nothing: inspect the code for an AMD target like gfx942, or set that of --growth");
    app.add_option("--clang", options.clang,
                   "With --target: compile with this clang, such as clang-22, not hipRTC")
        ->type_name("PROGRAM")
        ->needs(target)
        ->excludes(growth);
    auto* save = app.add_option("--save", options.save, "Run nothing: write the graphs to a folder as JSON");

    graphs->excludes(sums, sweep, corners);
    kernels->excludes(graphs, sums, sweep, corners, growth);
    sums->excludes(sweep, corners);
    corners->excludes(sweep, replay);
    growth->excludes(graphs, sums, sweep, corners, replay, quick);
    target->type_name("T")->excludes(device, quick);
    save->type_name("DIR")->excludes(device, json, quick, growth, target);
    override_shape->excludes(kernels, growth, target, save);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    return options;
}

}  // namespace hipfuse::bench
