#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// The bytes that a tensor's elements take up, counted from its pointer.
struct Footprint {
    struct Step {
        std::uint64_t stride = 0;  // in bytes; never 0
        std::uint64_t most = 0;    // how often it can be taken
    };
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::vector<Step> steps;  // from `begin` to each byte, by rising stride

    bool is_empty() const { return begin == end; }
};

/// The layout's span in bytes must fit in 63 bits.
Footprint footprint_of(const TensorLayout& layout, int element_bytes);

enum class Overlap : std::uint8_t { no, yes, undecided };

/// Whether two footprints share a byte when the pointer of `b` is `distance` bytes after that of `a`. The
/// question is NP-hard, so the search is bounded: it settles any two slices of one array, and may give up on
/// strides that have nothing to do with each other. Allocates nothing.
Overlap find_overlap(const Footprint& a, const Footprint& b, std::int64_t distance);

}  // namespace hipfuse
