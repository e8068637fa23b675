#pragma once

#include <string>

#include "codegen/schedule/variant.hpp"

namespace hipfuse {

/// The runs and their factors in one line, outermost first. A number given at run time is n0, n1 and so on.
std::string print_runs(const Variant& variant);

/// That line, then one for each operand and for each choice that was made for a step.
std::string print_variant(const Variant& variant);

}  // namespace hipfuse
