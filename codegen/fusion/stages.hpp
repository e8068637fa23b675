#pragma once

#include <string>
#include <vector>

#include "codegen/fusion/chunks.hpp"
#include "codegen/ir/components.hpp"

namespace hipfuse {

/// The iteration space that a reduction imposes on its kernel.
struct Space {
    int domain = -1;  // a shape; -1 for none
    ir::AxisMask row_axes = 0;
    ir::AxisMask split_axes = 0;
    bool scans = false;
    int team = 0;  // keeps unrelated reductions apart, where one kernel would not pay
    auto operator<=>(const Space&) const = default;
    bool exists() const { return domain >= 0; }
};

/// The earliest kernel in which a value can be known.
struct Place {
    int stage = 0;
    Space space;     // of the reductions in this stage that the value depends on
    int chunk = 0;   // stretches of the graph that fit a kernel's limits; none recomputes another's values
    int reason = 0;  // why it is in no earlier stage
};

struct Stages {
    std::vector<Place> places;  // by value
    ir::Components components;
    std::vector<std::string> reasons;
};

/// Whether a kernel with this space, or with none, can store to the whole of an output.
bool covers(const ir::Graph& graph, const Space& space, const ir::Output& output);

Stages assign_stages(ir::Graph& graph, const GraphSpec& spec, bool fuse);

}  // namespace hipfuse
