#include "src/inspect/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hipfuse::inspect {
namespace {

bool is_same_slot(const ParameterSlot& a, const ParameterSlot& b) {
    return a.offset == b.offset && a.size == b.size && a.is_pointer == b.is_pointer;
}

/// The slots as a compiler sees them, to which a table is one value.
std::vector<ParameterSlot> whole_parameters(const KernelSource& source) {
    std::vector<ParameterSlot> whole;
    for (const ParameterSlot& slot : source.parameters) {
        if (slot.continues) whole.back() = {whole.back().offset, whole.back().size + slot.size};
        if (!slot.continues) whole.push_back(slot);
    }
    return whole;
}

int wide_operands(const KernelReport& report, bool is_written) {
    if (!report.parts.empty())
        return wide_operands(report.parts[0], is_written);  // parts may share their text
    return static_cast<int>(std::ranges::count_if(report.operands, [&](const KernelReport::Operand& operand) {
        return operand.is_written == is_written && operand.access_bytes >= 16;
    }));
}

std::vector<std::string> unmet(std::initializer_list<std::pair<bool, std::string>> expectations) {
    std::vector<std::string> complaints;
    for (const auto& [holds, complaint] : expectations) {
        if (!holds) complaints.push_back(complaint);
    }
    return complaints;
}

}  // namespace

Inspection inspect_kernel(const ProgramKernel& kernel, const Target& target, std::string_view binary) {
    const CodeObject object = read_code_object(binary);
    Listing listing = disassemble(binary);
    const InstructionCounts counts = count_instructions(listing);
    const auto faults = unmet({
        {object.target == target.name, "compiled for " + object.target},
        {object.wave_size == target.wave_size, fmt::format("waves of {} lanes", object.wave_size)},
        {object.max_lanes == kernel.launch.lanes, fmt::format("groups of {} lanes", object.max_lanes)},
        {std::ranges::equal(object.parameters, whole_parameters(kernel.source), is_same_slot),
         "another argument layout"},
        {object.has_ieee_mode, "flushes subnormals or rounds another way"},
        {object.shared_bytes <= target.shared_bytes, fmt::format("{} bytes of LDS", object.shared_bytes)},
    });
    const auto waste = unmet({
        {object.scratch_bytes == 0, fmt::format("{} bytes of scratch memory", object.scratch_bytes)},
        {object.spilled_registers == 0, fmt::format("{} spilled registers", object.spilled_registers)},
        {counts.wide_loads >= wide_operands(kernel.report, false), "too few 128-bit loads"},
        {counts.wide_stores >= wide_operands(kernel.report, true), "too few 128-bit stores"},
        {counts.integer_divisions == 0, "an integer division"},
    });
    return {object, std::move(listing), counts, occupancy(object, target), faults, waste};
}

}  // namespace hipfuse::inspect
