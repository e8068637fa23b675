#pragma once

#include <bit>
#include <span>
#include <vector>

#include "codegen/schedule/schedule.hpp"

// Questions about how operands lie in memory.
namespace hipfuse {

/// The units in which a GPU reads and writes memory, and in which it caches it.
inline constexpr int sector_bytes = 32;
inline constexpr int line_bytes = 128;

inline constexpr int cpu_line_bytes = 64;
inline constexpr int word_bytes = 4;

/// About what a GPU's last cache holds for a kernel.
inline double cache_bytes(const Target& target) { return 240e3 * target.compute_units; }

inline int power_of_two_above(std::int64_t n) {
    return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(n, 1 << 30))));
}

std::vector<int> first_axes(std::size_t count);
std::vector<int> axes_where(const Geometry& geometry, bool Geometry::Axis::* flag, bool wanted = true);

/// Whether an operand is among the large ones, which stream from memory while the others stay in cache.
bool is_heavy(const Geometry& geometry, const Geometry::Operand& operand);

/// Bytes per point of the iteration space, and element sizes of the heavy operands.
struct Traffic {
    double loaded = 0;
    double stored = 0;
    int narrowest = 8;
    int widest = 1;
    int widest_stored = 1;
    double per_point() const { return loaded + stored; }
};
Traffic traffic_of(const Geometry& geometry);
double total_bytes(const Geometry& geometry);

/// Whether this many instructions for each point begin to set a GPU's pace, and not its memory alone.
bool is_busy(const Geometry& geometry, double instructions);

/// Elements per vector that give the heavy operands their widest accesses.
int vector_width(const Problem& problem);

/// How many of these axes, from the first, the operand walks with one stride.
std::size_t linear_prefix(const Geometry& geometry, const Geometry::Operand& operand,
                          std::span<const int> axes);

/// Whether a vector on these axes can cross from one of the operand's rows into the next.
bool straddles(const Geometry& geometry, const Geometry::Operand& operand, const Schedule& schedule, int id);

/// The operand's axes by rising stride, without those it is broadcast along.
std::vector<int> own_order(const Geometry::Operand& operand);

/// Operands that would use only scraps of each cache line if walked in the geometry's order.
std::vector<int> crossing_operands(const Geometry& geometry);

/// Whether an output has gaps in a good part of its sectors, which memory must then read before it writes
/// them.
bool has_gaps_in_sectors(const Geometry& geometry, const Geometry::Operand& operand);

/// An outer axis along which operands repeat, and how to read them only once.
struct Reuse {
    int axis = -1;
    int in_registers = 1;   // steps that one lane takes
    bool in_cache = false;  // neighbouring groups step along it
};
Reuse find_reuse(const Problem& problem, int width);

/// Elements of one lane that are adjacent in memory.
struct Chunk {
    int run = -1;    // whose vector they lie along; -1 if each element is accessed alone
    int outer = -1;  // if the vector is the whole run, the run whose vector continues it, as with records
    int width = 1;   // elements per access
    bool is_reversed = false;
    bool operator==(const Chunk&) const = default;
};
Chunk find_chunk(const Problem& problem, const Schedule& schedule, int operand);

/// How a padded load reads along the first run, where that walks a row with a border. A CPU reads packs from
/// any place. A GPU reads aligned stretches, each wholly on the row or off it, and picks its elements there.
struct PaddedRow {
    int index = -1;  // of the operand's; -1 if each element is read alone
    int width = 1;
    bool is_strip = false;  // the rows are out of step, so it reads each vector as a strip

    bool operator==(const PaddedRow&) const = default;
};
PaddedRow find_padded_row(const Problem& problem, const Schedule& schedule, int operand);

/// The widest vector on these axes, up to `most`, that the anchor can access whole and aligned.
int aligned_width(const Problem& problem, const std::vector<int>& axes, int most);

}  // namespace hipfuse
