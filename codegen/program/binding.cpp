#include "codegen/program/binding.hpp"

#include <unordered_map>
#include <unordered_set>

#include "codegen/schedule/family.hpp"

namespace hipfuse {
namespace {

/// The end of the kernels from `first` on of which none needs another to have run.
std::size_t end_of_independent(const FusedGraph& fused, std::size_t first) {
    if (!fused.is_fused) return first + 1;
    std::unordered_set<int> read;
    std::unordered_map<int, int> written;  // in a stage, whose kernels write no element twice
    for (std::size_t id = first; id < fused.kernels.size(); ++id) {
        const std::vector<Kernel::Operand>& operands = fused.kernels[id].operands;
        const int stage = fused.groups[id].stage;
        for (const Kernel::Operand& operand : operands) {
            const auto writer = written.find(operand.buffer);
            if (writer != written.end() && !(operand.is_written && writer->second == stage)) return id;
            if (operand.is_written && read.contains(operand.buffer)) return id;
        }
        for (const Kernel::Operand& operand : operands) {
            if (operand.buffer < 0 || operand.is_status) continue;
            if (operand.is_written) written[operand.buffer] = stage;
            if (!operand.is_written) read.insert(operand.buffer);
        }
    }
    return fused.kernels.size();
}

}  // namespace

std::vector<BoundKernel> bind_kernels(const FusedGraph& fused, const Target& target, Layouts& layouts,
                                      std::span<const BoundKernel> roomier) {
    std::vector<BoundKernel> all;
    Turns turns;
    while (all.size() < fused.kernels.size()) {
        const std::size_t first = all.size();
        const auto kernels =
            std::span(fused.kernels).subspan(first, end_of_independent(fused, first) - first);
        std::vector<Geometry> geometries;
        for (const Kernel& kernel : kernels) geometries.push_back(bind_geometry(kernel, layouts));
        const std::vector<Family> families = find_families(kernels, geometries);
        const bool runs_backward = turns.next(target, geometries);

        for (std::size_t id = 0; id < kernels.size(); ++id) {
            const Kernel& kernel = kernels[id];
            const bool is_in_family = families[id].longest > 0;
            const Geometry loose = is_in_family ? loosened(geometries[id], families[id]) : Geometry{};
            const Problem problem{is_in_family ? loose : geometries[id], traits_of(kernel), target};
            Schedule schedule = choose_schedule(problem);
            if (!roomier.empty())
                limit_partials(problem.geometry, schedule, roomier[first + id].instance.partials.value);
            // A group's rank in its cluster is the hardware's, and tickets have one direction.
            schedule.runs_backward = runs_backward && schedule.cluster == 1 && !schedule.has_board();
            Instance instance = instantiate(kernel, problem, schedule);
            if (is_in_family) settle(instance, geometries[id].axes.back().extent.value);
            if (kernel.partials >= 0) layouts.partials[kernel.partials] = instance.partials;
            std::vector<Parameter> parameters = parameters_of(kernel, instance.variant);
            all.push_back({std::move(geometries[id]), std::move(instance), std::move(parameters), id == 0});
        }
        if (runs_backward && !all.back().instance.variant.runs_backward) turns.last_ran_forward = true;
    }
    return all;
}

}  // namespace hipfuse
