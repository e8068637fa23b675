#pragma once

#include "codegen/emit/writer.hpp"
#include "codegen/kernel/kernel.hpp"
#include "codegen/schedule/variant.hpp"

namespace hipfuse::emit {

/// Prints a kernel's statements. The loops nest in one order: kept runs, then split runs, then a sweep over
/// the row runs for each round of reductions. A run with one tile per group has no loop, so what a sweep
/// computes along it is still in registers for the next. A part of a shared launch is given its group and its
/// shared memory.
void print_body(const Kernel& kernel, const Variant& variant, Writer& writer, bool is_part = false);

}  // namespace hipfuse::emit
