#pragma once

#include <unordered_map>

#include "src/reference/addressing.hpp"

namespace hipfuse::reference {

/// Works out the elements of a scatter that combines. `values` has, for each input, those of its picks.
void remember_combined(const GraphSpec& graph, const NodeSpec& node, std::span<const Pick> picks,
                       const std::vector<std::vector<Interval>>& values, Rounding rounding,
                       std::unordered_map<std::int64_t, Interval>& results);

}  // namespace hipfuse::reference
