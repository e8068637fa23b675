#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "codegen/kernel/geometry.hpp"

namespace hipfuse {

/// The unit in which a slab is copied.
inline constexpr int piece_bytes = 16;

inline constexpr int shared_banks = 32;

/// An operand's part of a tile, as it lies in shared memory: a number of stretches, each a copy of adjacent
/// memory. A step moves an element by the same amount within a piece on both sides.
struct Slab {
    struct Side {
        int axis = 0;
        int count = 1;
        int pitch = 0;  // in elements of shared memory
        bool operator==(const Side&) const = default;
    };
    std::vector<Side> sides;  // those within a stretch come first
    int inner_sides = 0;
    int length = 1;  // of a stretch
    int stretches = 1;
    int bytes = 0;
    bool operator==(const Slab&) const = default;
};

/// Whether strides alone give the operand's addresses, which a slab needs.
inline bool has_plain_address(const Geometry::Operand& operand) {
    return operand.bytes > 0 && operand.indices.empty() && operand.ways == 1;
}

/// `tile` has a length for each axis. There is no slab if the operand's address is not linear in the tile.
std::optional<Slab> lay_out_slab(const Geometry& geometry, const Geometry::Operand& operand,
                                 std::span<const int> tile);

/// The turns that shared memory takes to serve adjacent lanes at these offsets, in bytes.
int bank_turns(std::array<std::int64_t, shared_banks> offsets);

}  // namespace hipfuse
