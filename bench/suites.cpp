#include "bench/suites.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "bench/traffic.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::bench {
namespace {

constexpr std::int64_t megabyte = 1'000'000;

// In both softmax workloads the first tensor is the logits: a packed matrix of bfloat16.

void mask_half_of_each_row(reference::HostTensors& tensors) {
    reference::HostTensor& logits = tensors[0];
    const std::int64_t length = logits.dims()[1];
    const auto masked = static_cast<std::uint16_t>(
        reference::encode(logits.type(), -std::numeric_limits<reference::Real>::infinity()));
    const std::vector tail(length / 2, masked);
    for (std::int64_t row = 1; row <= logits.dims()[0]; ++row) {
        std::memcpy(&logits.bytes()[(row * length - length / 2) * sizeof masked], tail.data(),
                    tail.size() * sizeof masked);
    }
}

void scale_by_20(reference::HostTensors& tensors) {
    reference::HostTensor& logits = tensors[0];
    std::vector<std::uint64_t> scaled(1 << 16);
    for (std::size_t code = 0; code < scaled.size(); ++code)
        scaled[code] = reference::encode(logits.type(), 20 * reference::decode(logits.type(), code));
    const std::int64_t count = volume(logits.dims());
    for (std::int64_t i = 0; i < count; ++i) logits.set_bits_at(i, scaled[logits.bits_at(i)]);
}

/// Shortens an axis, counted from the right, in every tensor that has its full length.
void shorten_axis(GraphSpec& graph, std::size_t from_right, std::int64_t length, std::int64_t shorter) {
    for (TensorSpec& tensor : graph.tensors) {
        if (tensor.dims.size() < from_right) continue;
        const std::size_t axis = tensor.dims.size() - from_right;
        if (tensor.dims[axis] != length) continue;
        tensor.dims[axis] = shorter;
        const std::int64_t span = tensor.strides[axis] * length;
        for (std::int64_t& stride : tensor.strides) {
            if (span > 0 && stride >= span) stride = (stride + length - 1) / length * shorter;
        }
    }
}

}  // namespace

GraphSpec shrink(GraphSpec graph, std::int64_t most_bytes) {
    const auto size = [](const TensorSpec& tensor) { return volume(tensor.dims); };
    const Dims dims = std::ranges::max(graph.tensors, {}, size).dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        std::int64_t length = dims[axis];
        while (length > 1 && element_bytes(graph) > most_bytes) {
            const auto shorter = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(length - 1));
            shorten_axis(graph, dims.size() - axis, length, shorter);
            length = shorter;
        }
    }
    return graph;
}

std::vector<Workload> sum_workloads() {
    constexpr int total_bits = 26;
    std::vector<Workload> workloads;
    for (const int axis : {0, 1}) {
        for (int k = 0; k <= total_bits; ++k) {
            reference::GraphBuilder builder(fmt::format("sum_axis{}_k{:02}", axis, k));
            Dims dims{1LL << k, 1LL << (total_bits - k)};
            const int input = builder.input(DataType::FLOAT, dims);
            dims[axis] = 1;
            builder.output(builder.reduce(ReductionMode::ADD, input, dims));
            workloads.push_back(workload_of(builder.graph()));
        }
    }
    return workloads;
}

std::vector<Workload> corner_workloads() {
    std::vector<Workload> workloads;
    for (const Workload& softmax : standard_workloads()) {
        if (!softmax.graph.name.starts_with("nm_softmax")) continue;
        for (const auto& [suffix, adjust] :
             {std::pair{"_masked", &mask_half_of_each_row}, std::pair{"_scaled", &scale_by_20}}) {
            Workload& workload = workloads.emplace_back(softmax);
            workload.graph.name += suffix;
            workload.adjust_inputs = adjust;
        }
    }
    reference::GraphBuilder builder("sm_launch_overhead");
    const std::vector operands{builder.input(DataType::FLOAT, {64}), builder.input(DataType::FLOAT, {64})};
    builder.output(builder.apply(PointwiseMode::ADD, operands));
    workloads.push_back(workload_of(builder.graph()));
    return workloads;
}

std::vector<Workload> shrink_workloads(const std::vector<Workload>& workloads) {
    std::vector<Workload> shrunk;
    for (const Workload& workload : workloads) {
        if (workload.floor_bytes <= 30 * megabyte) {
            shrunk.push_back(workload);
            continue;
        }
        for (const int megabytes : {2, 8, 30}) {
            shrunk.push_back(workload_of(shrink(workload.graph, megabytes * megabyte)));
            shrunk.back().graph.name += fmt::format("_{}mb", megabytes);
        }
    }
    return shrunk;
}

}  // namespace hipfuse::bench
