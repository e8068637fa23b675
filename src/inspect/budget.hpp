#pragma once

#include <optional>

#include "codegen/base/target.hpp"
#include "src/inspect/path.hpp"

// A model of how many vector instructions a card can issue while its memory moves a byte.
namespace hipfuse::inspect {

/// Issue slots, of one lane each.
double slots_of(const IssuedInstructions& instructions, const Target& target);

/// Of the target's usual card. None if its clock and bandwidth are not on record.
std::optional<double> slots_per_byte(const Target& target);

}  // namespace hipfuse::inspect
