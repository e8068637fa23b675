#include "tests/device/campaign/invariance.hpp"

#include <fmt/core.h>

#include <map>

#include "src/model/resolve.hpp"
#include "src/reference/checker.hpp"
#include "src/reference/device_run.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::testing {
namespace {

using namespace reference;
using M = PointwiseMode;
using R = ReductionMode;

constexpr int distinct_rows = 3;

GraphSpec graph_of(const Batches& batches, std::int64_t rows) {
    GraphBuilder builder;
    const Dims strides = batches.rows_are_columns ? Dims{1, rows} : Dims{batches.length, 1};
    const int x = builder.input(DataType::FLOAT, {rows, batches.length}, strides);
    const int mean = builder.output(builder.reduce(R::AVG, x, {rows, 1}));
    const int centred = builder.apply(M::SUB, {x, mean});
    builder.output(builder.apply(M::DIV, {centred, builder.reduce(R::NORM2, centred, {rows, 1})}), strides);
    GraphSpec graph = builder.graph();
    graph.is_batch_invariant = batches.is_invariant;
    graph.override_shape_enabled = true;
    return resolve_graph(graph);
}

HostTensors repeated_rows(const GraphSpec& graph) {
    HostTensors tensors = allocate_tensors(graph);
    HostTensor& x = tensors[0];
    for (std::int64_t row = 0; row < x.dims()[0]; ++row) {
        Random random(row % distinct_rows);
        for (std::int64_t column = 0; column < x.dims()[1]; ++column) {
            x.set_bits_at(row * x.strides()[0] + column * x.strides()[1],
                          encode(x.type(), random.uniform() - 0.5));
        }
    }
    return tensors;
}

/// A hash of one row of each output.
std::uint64_t results_of(const GraphSpec& graph, const HostTensors& tensors, std::int64_t row) {
    std::uint64_t hash = 0;
    for (const NodeSpec& node : graph.nodes) {
        if (graph.tensors[node.output].is_virtual) continue;
        const HostTensor& y = tensors[node.output];
        for (std::int64_t column = 0; column < y.dims()[1]; ++column) {
            hash = hash * 0x9E3779B97F4A7C15 + y.bits_at(row * y.strides()[0] + column * y.strides()[1]);
        }
    }
    return hash;
}

}  // namespace

std::string first_variance(const std::shared_ptr<Device>& device, const Batches& batches) {
    const std::int64_t most = batches.most_rows;
    const std::map<std::int64_t, Dims> run_at{
        {1, {1}}, {4, {4}}, {most, {most, most - 1, 2, 1}}};  // by declared rows
    std::map<std::int64_t, std::uint64_t> known;
    for (const auto& [declared, counts] : run_at) {
        const UidPlan plan(graph_of(batches, declared), device);
        for (const std::int64_t rows : counts) {
            const GraphSpec graph = graph_of(batches, rows);
            HostTensors tensors = repeated_rows(graph);
            run_plan(plan, tensors);
            if (rows <= 4) {
                if (const Verdict verdict = check_outputs(graph, tensors); !verdict.passed())
                    return verdict.summary();
            }
            for (std::int64_t row = 0; row < rows; ++row) {
                const std::uint64_t results = results_of(graph, tensors, row);
                if (known.try_emplace(row % distinct_rows, results).first->second == results) continue;
                return fmt::format("row {} differs in a batch of {}, declared as {}", row, rows, declared);
            }
        }
    }
    return {};
}

}  // namespace hipfuse::testing
