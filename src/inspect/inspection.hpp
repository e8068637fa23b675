#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/inspect/code_object.hpp"
#include "src/inspect/machine_code.hpp"

// What can be learnt of an AMD kernel without running it.
namespace hipfuse::inspect {

struct Inspection {
    CodeObject object;
    Listing listing;
    InstructionCounts instructions;
    double occupancy = 0;             // the share of a compute unit's lanes that the kernel can fill
    std::vector<std::string> faults;  // these would give a wrong result, or none
    std::vector<std::string> waste;   // these cost speed that the schedule counted on
};

Inspection inspect_kernel(const ProgramKernel& kernel, const Target& target, std::string_view binary);

}  // namespace hipfuse::inspect
