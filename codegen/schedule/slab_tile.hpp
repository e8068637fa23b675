#pragma once

#include <optional>
#include <vector>

#include "codegen/schedule/schedule.hpp"
#include "codegen/schedule/slab.hpp"

namespace hipfuse {

/// The part of the iteration space that a group takes when operands pass through shared memory as slabs.
struct SlabTile {
    std::vector<int> lengths;                // by axis
    std::vector<std::optional<Slab>> slabs;  // by operand, for those that may have one
    int cluster = 1;                         // groups that share out the slowest axis of a row
};

/// The tile that memory serves best. There is none if even that one would be moved in scraps.
std::optional<SlabTile> choose_slab_tile(const Problem& problem);

std::int64_t product(const std::vector<int>& lengths);

}  // namespace hipfuse
