#include "src/inspect/machine_code.hpp"

#include <algorithm>

namespace hipfuse::inspect {
namespace {

void count(const Operation& operation, InstructionCounts& counts) {
    const auto is = [&](std::initializer_list<std::string_view> parts) {
        return mentions_any(operation.mnemonic, parts);
    };
    if (is({"global_load_dwordx4", "global_load_b128"})) ++counts.wide_loads;
    if (is({"global_store_dwordx4", "global_store_b128"})) ++counts.wide_stores;
    // There is no instruction that divides integers. LLVM's sequence starts from a reciprocal: a special one
    // for 32 bits, and for 64 bits one that it scales by just under 2^64.
    if (is({"v_rcp_iflag"}) || std::ranges::count(operation.operands, 0x5f7ffffc, &Operand::value) > 0)
        ++counts.integer_divisions;
    if (is({"_fma", "_mad", "_mac", "_dot"}) && is({"f16", "f32", "f64"})) ++counts.multiply_adds;
}

}  // namespace

bool mentions_any(std::string_view mnemonic, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return mnemonic.find(part) != part.npos; });
}

InstructionCounts count_instructions(const Listing& listing) {
    InstructionCounts counts;
    for (const Instruction& instruction : listing) {
        if (instruction.mnemonic() == "s_nop" || instruction.mnemonic() == "s_code_end") continue;
        ++counts.total;
        for (const Operation& operation : instruction.operations) count(operation, counts);
    }
    return counts;
}

}  // namespace hipfuse::inspect
