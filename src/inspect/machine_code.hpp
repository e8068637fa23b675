#pragma once

#include "src/inspect/listing.hpp"

namespace hipfuse::inspect {

/// Counts over the whole text of an AMD kernel, every branch included.
struct InstructionCounts {
    int total = 0;
    int wide_loads = 0;  // of 128 bits, from global memory
    int wide_stores = 0;
    int integer_divisions = 0;
    int multiply_adds = 0;  // of floating-point numbers
};

InstructionCounts count_instructions(const Listing& listing);

bool mentions_any(std::string_view mnemonic, std::initializer_list<std::string_view> parts);

}  // namespace hipfuse::inspect
