#pragma once

#include "codegen/base/program.hpp"
#include "src/inspect/code_object.hpp"
#include "src/inspect/listing.hpp"

namespace hipfuse::inspect {

/// Vector instructions that a launch issues, each counted once for every lane of its wave, idle or not.
struct IssuedInstructions {
    double ordinary = 0;  // a packed one, or two that RDNA issues together, count as one
    double transcendental = 0;
    double double_precision = 0;

    double total() const { return ordinary + transcendental + double_precision; }
};

/// Follows each wave of a sample of the groups through the code, with aligned pointers and the launch's own
/// arguments, so loops count for each trip and code that a wave skips does not count. Both sides of a branch
/// on data count, unless the prelude marks one with `unusual_values`.
IssuedInstructions count_issued(const Listing& listing, const CodeObject& object,
                                const ProgramKernel& kernel);

}  // namespace hipfuse::inspect
