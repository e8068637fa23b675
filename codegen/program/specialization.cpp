#include "codegen/program/specialization.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/program/arguments.hpp"

namespace hipfuse {
namespace {

/// One launch of kernels that were each set up alone.
ShapedKernel join(const SharedLaunch& launch, std::span<const ShapedKernel> kernels) {
    ShapedKernel joint{launch.source, {}, kernels[0].launch};
    joint.launch.lanes = launch.lanes;
    Dims groups(std::ranges::max(launch.bodies) + 1);
    std::vector<int> first_parts;
    for (int part = 0; part < std::ssize(kernels); ++part) {
        const int body = launch.bodies[part];
        if (body == std::ssize(first_parts)) first_parts.push_back(part);
        joint.parts.push_back({body, groups[body], kernels[part].launch.groups});
        groups[body] += kernels[part].launch.groups;
    }
    joint.launch.groups = std::reduce(groups.begin(), groups.end());

    const auto argument = [&](const Joint::Field& field) -> Argument {
        const int part = field.part >= 0 ? field.part : first_parts[field.body];
        switch (field.kind) {
            case Joint::Field::Kind::start:
                return {Argument::Kind::constant, -1,
                        static_cast<std::uint64_t>(joint.parts[part].first_group)};
            case Joint::Field::Kind::padding: return {};
            case Joint::Field::Kind::first_group: return {Argument::Kind::first_group};
            case Joint::Field::Kind::weave: {
                const std::uint64_t left = std::reduce(groups.begin() + field.body, groups.end());
                return {Argument::Kind::weave, -1,
                        left == 0 ? 0 : (groups[field.body] * whole_weave + left - 1) / left};
            }
            case Joint::Field::Kind::parameter: break;
        }
        Argument own = kernels[part].arguments[field.parameter];
        own.part = part;
        return own;
    };
    std::ranges::transform(launch.fields, std::back_inserter(joint.arguments), argument);
    return joint;
}

}  // namespace

Specialization specialize(const GraphSpec& graph, std::shared_ptr<const FusedGraph> fused,
                          const Target& target, Layouts layouts, const Specialization* roomier) {
    Specialization result{std::move(fused)};
    const std::vector<Kernel>& kernels = result.fused->kernels;
    const Specialization none;
    const Specialization& larger = roomier != nullptr ? *roomier : none;
    result.bound = bind_kernels(*result.fused, target, layouts, larger.bound);
    result.launches = form_launches(graph, kernels, result.bound, target, larger.launches);
    result.workspace = lay_out_workspace(graph, kernels, result.bound, result.launches, layouts);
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
    const auto shaped = [&](const SharedLaunch& launch, std::size_t id) -> ShapedKernel {
        const BoundKernel& bound = specialization.bound[id];
        return {launch.source,
                arguments_of(specialization.fused->kernels[id], bound, specialization.workspace, slot_starts,
                             values),
                bound.instance.shape_at(values)};
    };
    program.kernels.reserve(specialization.launches.size());
    for (const SharedLaunch& launch : specialization.launches) {
        if (launch.count == 1) {
            program.kernels.push_back(shaped(launch, launch.first));
            continue;
        }
        std::vector<ShapedKernel> parts;
        while (parts.size() < launch.count) parts.push_back(shaped(launch, launch.first + parts.size()));
        program.kernels.push_back(join(launch, parts));
    }
    return program;
}

}  // namespace hipfuse
