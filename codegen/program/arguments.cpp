#include "codegen/program/arguments.hpp"

#include <bit>

#include "codegen/base/types.hpp"
#include "codegen/program/in_place.hpp"

namespace hipfuse {
namespace {

using Kind = Argument::Kind;

Argument scalar_argument(const ir::Scalar& scalar, DataType type, std::span<const std::int64_t> values) {
    if (scalar.tensor >= 0) return {Kind::runtime_scalar, scalar.tensor};
    if (!scalar.size) return {scalar.is_fault_code ? Kind::fault_code : Kind::constant, -1, scalar.bits};
    const std::int64_t size = scalar.size->at(values);
    return {Kind::constant, -1,
            type == DataType::FLOAT    ? std::bit_cast<std::uint32_t>(static_cast<float>(size))
            : type == DataType::DOUBLE ? std::bit_cast<std::uint64_t>(static_cast<double>(size))
                                       : static_cast<std::uint64_t>(size)};
}

}  // namespace

std::vector<Argument> arguments_of(const Kernel& kernel, const BoundKernel& bound, const Workspace& workspace,
                                   const Dims& slot_starts, std::span<const std::int64_t> values) {
    const Variant& variant = bound.instance.variant;
    const std::optional<Geometry> crossing =
        has_crossing_windows(kernel) ? std::optional(at_values(bound.geometry, values)) : std::nullopt;
    const auto pointer = [&](int id) -> Argument {
        const Kernel::Operand& operand = kernel.operands[id];
        if (operand.is_status) return {Kind::status};
        const Geometry::Operand& layout = bound.geometry.operands[id];
        const std::int64_t lowest =
            (layout.start.exact.at(values) - layout.offset.exact.at(values) * layout.ways) *
            size_of(operand.type);
        if (const auto entry = workspace.places.find(operand.buffer); entry != workspace.places.end()) {
            const Workspace::Place& place = entry->second;
            const std::int64_t start = place.slot < 0 ? place.offset : slot_starts[place.slot];
            return {Kind::workspace, -1, static_cast<std::uint64_t>(start + lowest), operand.is_written};
        }
        return {Kind::tensor,
                operand.buffer,
                static_cast<std::uint64_t>(lowest),
                operand.is_written,
                in_place_rule(kernel, bound, id),
                read_elsewhere(kernel, crossing, variant, id),
                operand.copies};
    };
    std::vector<Argument> arguments;
    arguments.reserve(bound.parameters.size());
    for (const Parameter& parameter : bound.parameters) {
        switch (parameter.kind) {
            case Parameter::Kind::operand: arguments.push_back(pointer(parameter.index)); break;
            case Parameter::Kind::scalar:
                arguments.push_back(scalar_argument(kernel.scalars[parameter.index], parameter.type, values));
                break;
            case Parameter::Kind::number:
                arguments.push_back({Kind::constant, -1,
                                     bound.instance.numbers[parameter.index].at(values, variant.index_bits)});
                break;
            case Parameter::Kind::first_group: arguments.push_back({Kind::first_group}); break;
            case Parameter::Kind::store_mask:
                arguments.push_back({Kind::store_mask, -1, (std::uint64_t{1} << variant.passes) - 1});
                break;
        }
    }
    return arguments;
}

}  // namespace hipfuse
