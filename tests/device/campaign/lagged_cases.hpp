#pragma once

#include <vector>

#include "src/reference/cases.hpp"

namespace hipfuse::testing {

/// Norms whose rows each take about a tenth of the target's cache, and which together just outgrow it.
std::vector<reference::Case> lagged_cases(const Target& target);

}  // namespace hipfuse::testing
