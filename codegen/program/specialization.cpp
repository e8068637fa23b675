#include "codegen/program/specialization.hpp"

#include <algorithm>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/program/arguments.hpp"

namespace hipfuse {
namespace {

std::vector<std::shared_ptr<const KernelSource>> print_kernels(const GraphSpec& graph,
                                                               const std::vector<Kernel>& kernels,
                                                               const std::vector<BoundKernel>& bound) {
    std::vector<std::shared_ptr<const KernelSource>> sources;
    // Large graphs repeat themselves.
    std::map<std::pair<std::size_t, std::int64_t>, std::vector<std::size_t>> printed;
    for (std::size_t id = 0; id < bound.size(); ++id) {
        const Variant& variant = bound[id].instance.variant;
        std::vector<std::size_t>& similar = printed[{kernels[id].body.size(), bound[id].geometry.points()}];
        const auto twin = std::ranges::find_if(similar, [&](std::size_t other) {
            return bound[other].instance.variant == variant && have_one_body(kernels[other], kernels[id]);
        });
        if (twin != similar.end()) {
            sources.push_back(sources[*twin]);
            continue;
        }
        similar.push_back(id);
        sources.push_back(std::make_shared<const KernelSource>(emit_kernel(kernels[id], variant)));
        if (sources.back()->argument_bytes > max_argument_bytes) {
            fail(
                ErrorCode::GRAPH_NOT_SUPPORTED,
                "too many dims and strides of graph \"{}\" differ from the declared ones to pass to a kernel",
                graph.name);
        }
    }
    return sources;
}

}  // namespace

Specialization specialize(const GraphSpec& graph, std::shared_ptr<const FusedGraph> fused,
                          const Target& target, Layouts layouts, const Specialization* roomier) {
    Specialization result{std::move(fused)};
    const std::vector<Kernel>& kernels = result.fused->kernels;
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        const std::int64_t most_partials =
            roomier != nullptr ? roomier->bound[id].instance.partials.value : INT64_MAX;
        result.bound.push_back(bind_kernel(kernels[id], target, layouts, most_partials));
    }
    result.sources = print_kernels(graph, kernels, result.bound);
    result.workspace = lay_out_workspace(graph, kernels, result.bound, layouts);
    result.guards = result.fused->graph.symbols.guards();
    if (roomier == nullptr) return result;

    // A piece that a cut leaves can grow as the tensors shrink.
    for (const auto& [buffer, place] : result.workspace.places) {
        const Extent spare = roomier->workspace.places.at(buffer).bytes - place.bytes;
        if (layouts.symbols.range(spare).least < 0) result.guards.push_back({spare, Guard::Is::not_negative});
    }
    result.workspace = roomier->workspace;
    return result;
}

ShapedProgram program_at(const Specialization& specialization, std::span<const std::int64_t> values) {
    const Dims slot_starts = specialization.workspace.slot_starts(values);
    ShapedProgram program{.workspace_bytes = slot_starts.back()};
    program.kernels.reserve(specialization.bound.size());
    for (std::size_t id = 0; id < specialization.bound.size(); ++id) {
        const BoundKernel& bound = specialization.bound[id];
        program.kernels.push_back({specialization.sources[id],
                                   arguments_of(specialization.fused->kernels[id], bound,
                                                specialization.workspace, slot_starts, values),
                                   bound.instance.shape_at(values)});
    }
    return program;
}

}  // namespace hipfuse
