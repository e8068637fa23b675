#include "bench/traffic.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse::bench {
namespace {

struct Axis {
    std::int64_t step;  // in bytes
    std::int64_t extent;
};

/// The axes that lead to other elements, innermost first.
std::vector<Axis> moving_axes(const TensorSpec& tensor) {
    std::vector<Axis> axes;
    for (std::size_t i = 0; i < tensor.dims.size(); ++i) {
        if (tensor.dims[i] > 1 && tensor.strides[i] != 0)
            axes.push_back({std::abs(tensor.strides[i]) * size_of(tensor.type), tensor.dims[i]});
    }
    std::ranges::sort(axes, {}, &Axis::step);
    return axes;
}

/// How many runs start at each byte of a sector.
using Starts = std::array<std::int64_t, sector_size>;

Starts repeat_along(const Starts& starts, const Axis& axis) {
    Starts repeated{};
    for (std::int64_t index = 0; index < std::min(axis.extent, sector_size); ++index) {
        const std::int64_t alike = (axis.extent - index + sector_size - 1) / sector_size;
        for (std::int64_t start = 0; start < sector_size; ++start)
            repeated[(start + index * axis.step) % sector_size] += starts[start] * alike;
    }
    return repeated;
}

struct Runs {
    std::int64_t bytes = 0;
    Starts starts{};
};

/// The tensor as equal runs of memory, each of which goes on while its gaps are at most this long.
Runs runs_of(const TensorSpec& tensor, std::int64_t longest_gap) {
    if (volume(tensor.dims) == 0) return {};
    const std::vector<Axis> axes = moving_axes(tensor);
    Runs runs{size_of(tensor.type), {1}};
    auto axis = axes.begin();
    for (; axis != axes.end() && axis->step - runs.bytes <= longest_gap; ++axis)
        runs.bytes += (axis->extent - 1) * axis->step;
    for (; axis != axes.end(); ++axis) runs.starts = repeat_along(runs.starts, *axis);
    return runs;
}

}  // namespace

std::int64_t element_bytes(const GraphSpec& graph) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    std::int64_t total = 0;
    for (std::size_t i = 0; i < roles.size(); ++i) {
        const TensorSpec& tensor = graph.tensors[i];
        if ((roles[i] != TensorRole::input && roles[i] != TensorRole::output) || volume(tensor.dims) == 0)
            continue;
        std::int64_t elements = 1;
        for (const Axis& axis : moving_axes(tensor)) elements *= axis.extent;
        const OffsetRange span = offset_range(tensor.dims, tensor.strides);  // an input may overlap itself
        const std::int64_t bytes = std::min(elements, span.last - span.first + 1) * size_of(tensor.type);
        total += std::min(bytes, INT64_MAX - total);
    }
    return total;
}

std::int64_t sector_bytes(const TensorSpec& tensor) {
    const Runs runs = runs_of(tensor, sector_size - 1);  // a shorter gap cannot hold a sector
    std::int64_t sectors = 0;
    for (std::int64_t start = 0; start < sector_size; ++start)
        sectors += runs.starts[start] * ((start + runs.bytes + sector_size - 1) / sector_size);
    return sectors * sector_size;
}

std::int64_t partial_sector_bytes(const TensorSpec& tensor) {
    const Runs runs = runs_of(tensor, 0);
    std::int64_t whole = 0;
    for (std::int64_t start = 0; start < sector_size; ++start)
        whole += runs.starts[start] *
                 std::max<std::int64_t>((start + runs.bytes) / sector_size - (start > 0 ? 1 : 0), 0);
    return sector_bytes(tensor) - whole * sector_size;
}

double instruction_count(const GraphSpec& graph) {
    double count = 0;
    for (const NodeSpec& node : graph.nodes) {
        if (is_addressing(node)) continue;
        const auto* op = std::get_if<PointwiseOp>(&node.op);
        const TensorSpec& domain = graph.tensors[op != nullptr ? node.output : node.inputs[0]];
        count += static_cast<double>(volume(domain.dims)) * (op != nullptr ? find_mode(op->mode)->cost : 1);
    }
    return count;
}

}  // namespace hipfuse::bench
