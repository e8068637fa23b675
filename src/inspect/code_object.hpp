#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/base/target.hpp"

namespace hipfuse::inspect {

/// What an AMD code object says of its one kernel.
struct CodeObject {
    std::string entry;
    std::string target;  // like "gfx90a:xnack-"
    int wave_size = 0;
    int max_lanes = 0;
    int vector_registers = 0;
    int scalar_registers = 0;
    int spilled_registers = 0;
    int scratch_bytes = 0;
    int shared_bytes = 0;
    int arguments_register = 0;  // the first of two scalar registers that start with the arguments' address
    int group_register = 0;      // the one that starts with the group's number, before gfx12
    std::vector<ParameterSlot> parameters;  // without those that the runtime supplies
    bool has_ieee_mode = false;             // rounds to nearest even and keeps subnormals, in every width
};

/// Reads the metadata and the kernel descriptor of hipRTC's output.
CodeObject read_code_object(std::string_view binary);

/// The share of a compute unit's lanes that the kernel's registers and LDS let it fill.
double occupancy(const CodeObject& object, const Target& target);

}  // namespace hipfuse::inspect
