#include "codegen/program/binding.hpp"

#include <algorithm>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/emit/emit.hpp"
#include "codegen/program/in_place.hpp"

namespace hipfuse {
namespace {

constexpr std::int64_t buffer_alignment = 256;

/// The free parts of a workspace. Neighbours merge, so a search does not grow with the buffers in use.
class Gaps {
public:
    /// The start of the first gap that fits.
    std::int64_t take(std::int64_t bytes) {
        const auto gap =
            std::ranges::find_if(ends_, [&](const auto& each) { return each.second - each.first >= bytes; });
        const auto [start, end] = *gap;
        ends_.erase(gap);
        if (start + bytes < end) ends_[start + bytes] = end;
        return start;
    }

    void release(std::int64_t start, std::int64_t bytes) {
        std::int64_t end = start + bytes;
        if (const auto next = ends_.extract(end)) end = next.mapped();
        const auto after = ends_.lower_bound(start);
        const bool joins_previous = after != ends_.begin() && std::prev(after)->second == start;
        ends_[joins_previous ? std::prev(after)->first : start] = end;
    }

private:
    std::map<std::int64_t, std::int64_t> ends_{{0, INT64_MAX}};  // by their starts
};

Argument pointer_argument(const Kernel& kernel, const BoundKernel& bound, const Workspace& workspace,
                          int id) {
    const Kernel::Operand& operand = kernel.operands[id];
    if (operand.is_status) return {Argument::Kind::status};
    const Geometry::Operand& layout = bound.geometry.operands[id];
    const std::int64_t lowest = (layout.start - layout.offset.value * layout.ways) * size_of(operand.type);
    if (const auto place = workspace.offsets.find(operand.buffer); place != workspace.offsets.end()) {
        return {Argument::Kind::workspace, -1, static_cast<std::uint64_t>(place->second + lowest),
                operand.is_written};
    }
    return {Argument::Kind::tensor,
            operand.buffer,
            static_cast<std::uint64_t>(lowest),
            operand.is_written,
            in_place_rule(kernel, bound, id),
            read_elsewhere(kernel, bound, id),
 operand.copies};
}

}  // namespace

BoundKernel bind_kernel(const Kernel& kernel, const Target& target, Layouts& layouts,
                        std::int64_t most_partials) {
    BoundKernel bound{bind_geometry(kernel, layouts)};
    const Problem problem{bound.geometry, traits_of(kernel), target};
    Schedule schedule = choose_schedule(problem);
    limit_partials(bound.geometry, schedule, most_partials);
    take_turns(problem, schedule, layouts.last_ran_forward);
    bound.instance = instantiate(kernel, problem, schedule, layouts);
    if (kernel.partials_symbol >= 0) layouts.symbols[kernel.partials_symbol] = bound.instance.partials;
    return bound;
}

Workspace lay_out_workspace(const GraphSpec& spec, const std::vector<Kernel>& kernels,
                            const std::vector<BoundKernel>& bound) {
    std::unordered_map<int, std::size_t> last_use;
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        for (const Kernel::Operand& operand : kernels[id].operands) last_use[operand.buffer] = id;
    }
    Workspace workspace;
    Gaps gaps;
    std::unordered_map<int, std::int64_t> held_bytes;  // of the buffers in use
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        const std::vector<Kernel::Operand>& operands = kernels[id].operands;
        for (std::size_t place = 0; place < operands.size(); ++place) {
            const Kernel::Operand& operand = operands[place];
            if (operand.buffer < std::ssize(spec.tensors) || operand.is_status || workspace.offsets.contains(operand.buffer))
                continue;
            const Geometry::Operand& layout = bound[id].geometry.operands[place];
            const std::int64_t elements =
                std::max(operand.spill_elements, layout.span.value + (bound[id].instance.partials.value - 1) *
                                                                         layout.partial_stride.value);
            if (elements > (INT64_MAX / 2 - workspace.bytes) / size_of(operand.type)) {
                fail(ErrorCode::INVALID_VALUE, "graph \"{}\" needs a workspace of more than 2^62 bytes",
                     spec.name);
            }
            const std::int64_t bytes = elements * size_of(operand.type);
            held_bytes[operand.buffer] = round_up(bytes, buffer_alignment);
            const std::int64_t start = gaps.take(held_bytes[operand.buffer]);
            workspace.offsets[operand.buffer] = start;
            workspace.bytes = std::max(workspace.bytes, start + bytes);
        }
        for (const Kernel::Operand& operand : operands) {
            if (last_use[operand.buffer] != id) continue;
            if (const auto held = held_bytes.extract(operand.buffer))
                gaps.release(workspace.offsets[operand.buffer], held.mapped());
        }
    }
    return workspace;
}

std::vector<Argument> arguments_of(const Kernel& kernel, const BoundKernel& bound,
                                   const Workspace& workspace) {
    using Kind = Argument::Kind;
    std::vector<Argument> arguments;
    for (const Parameter& parameter : parameters_of(kernel, bound.instance.variant)) {
        switch (parameter.kind) {
            case Parameter::Kind::operand:
                arguments.push_back(pointer_argument(kernel, bound, workspace, parameter.index));
                break;
            case Parameter::Kind::scalar: {
                const ir::Scalar& scalar = kernel.scalars[parameter.index];
                const Kind fixed = scalar.is_fault_code ? Kind::fault_code : Kind::constant;
                arguments.push_back({scalar.tensor >= 0 ? Kind::runtime_scalar : fixed, scalar.tensor, scalar.bits});
                break;
            }
            case Parameter::Kind::number:
                arguments.push_back({Kind::constant, -1,
                                     static_cast<std::uint64_t>(bound.instance.numbers[parameter.index])});
                break;
            case Parameter::Kind::first_group: arguments.push_back({Kind::first_group}); break;
            case Parameter::Kind::store_mask:
                arguments.push_back(
                    {Kind::store_mask, -1, (std::uint64_t{1} << bound.instance.variant.passes) - 1});
                break;
        }
    }
    return arguments;
}

}  // namespace hipfuse
