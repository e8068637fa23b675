#pragma once

#include <string_view>
#include <vector>

#include "codegen/base/target.hpp"
#include "codegen/kernel/geometry.hpp"

namespace hipfuse {

struct Problem {
    const Geometry& geometry;
    BodyTraits body;
    const Target& target;
};

/// How a group covers a run. A position is (((group x loop + l) x unroll + u) x lanes + lane) x vector + e.
struct Factors {
    int lanes = 1;
    int unroll = 1;
    int vector = 1;
    bool operator==(const Factors&) const = default;
    int per_lane() const { return unroll * vector; }
    int span() const { return lanes * unroll * vector; }
};

/// Axes that are counted as one, fastest first. A vector may straddle the end of an axis.
struct Run {
    std::vector<int> axes;
    Factors factors;
    std::int64_t loop = 1;        // at least
    std::int64_t max_groups = 0;  // the loop grows to keep within this; 0 for no limit
};

/// A second way for the lanes to cover a group's tile, in the order of operands that are laid out across the
/// schedule's. Those operands pass through shared memory.
struct Staging {
    std::vector<int> order;        // runs, fastest first
    std::vector<Factors> factors;  // by run
    std::vector<int> operands;
    bool operator==(const Staging&) const = default;
};

/// How a kernel maps onto a machine. Pointwise, transpose, row, column and slab are only ways to fill this
/// in.
struct Schedule {
    std::string_view kind;
    std::vector<Run> runs;  // each axis is in one; lanes count through them in this order
    int fastest_run = 0;    // groups count through this one first
    int pack = 1;           // elements of the first run in one SIMD value
    int peel = 0;           // the first run starts early, at a multiple of this many of the anchor's elements
    int cluster = 1;        // groups that share a row
    int chain_radix = 0;    // if the groups along a scan's row form a chain
    int spare_lag = 0;      // groups, beyond a row's, by which the second sweep lags; 0 if a group makes both
    std::vector<Staging> stagings;
    std::vector<int> slabs;       // operands that are copied to or from shared memory as they lie
    bool loads_all_early = true;  // else small operands wait for the sweep that uses them
    bool turns_back = false;      // each sweep starts near the end of the last, which is likeliest in cache
    bool evicts = false;  // what the last sweep has used makes room for rows that others will read again
    bool runs_backward = false;  // the last tile comes first

    // How far ahead of its own reads of the large operands a group asks the cache for more; 0 for not at all.
    bool prefetches_trip = false;  // the next of a split run's loop
    int groups_ahead = 0;
    int bytes_ahead = 0;
    int steps_ahead = 0;               // along the second run
    bool prefetches_next_row = false;  // in the sweeps after the first, which find their own row in cache
    bool prefetches_outputs = false;

    int narrowest_streamed = 0;  // bytes in an element of a CPU's outputs that skip its caches; 0 for none
    int streamed_piece = 16;     // bytes that such a store must fill, and be aligned to
    bool interleaves = false;    // a lane takes the elements or packs of a tile through each step together
    bool bundles = false;        // or a CPU takes four packs through each instruction of a long formula
    bool banks = false;          // a CPU's loop over columns is innermost, and their totals are on its stack
    bool stashes = false;        // a CPU keeps costly values of a row on its stack between sweeps

    int lanes() const;
    /// Whether groups that take tickets share out a row as they would any other run.
    bool has_board() const { return chain_radix > 0 || spare_lag > 0; }
    /// Adds a run, unless it has no axes.
    void add(std::vector<int> axes, Factors factors = {}, std::int64_t loop = 1);
};

/// The shared memory by which the groups of a cluster signal one another, or a group learns its ticket.
inline constexpr int mailbox_bytes = 16;

/// The start of a board, where groups take their tickets. It has a cache line to itself.
inline constexpr int ticket_words = 16;

Schedule choose_schedule(const Problem& problem);

/// The 64-bit words of the board that a norm needs, or each of a kernel's scans; 0 if it is better off
/// without.
Extent board_words(const Problem& problem);

/// Has every other large step of a graph run backward, so that each starts on what is still in cache.
struct Turns {
    bool last_ran_forward = false;

    /// Whether these independent kernels, which come next, should run backward.
    bool next(const Target& target, std::span<const Geometry> geometries);
};

/// Keeps the partial results of each output within a workspace that was sized for other shapes.
void limit_partials(const Geometry& geometry, Schedule& schedule, std::int64_t most);

/// The axes of the kernel that a first pass should reduce, leaving partial results; none if one pass is best.
ir::AxisMask axes_to_split(const Problem& problem);

/// Whether each of a GPU's sweeps over a row would take it from memory or the last cache.
bool reads_rows_again(const Problem& problem);

/// Whether a row kernel can also accumulate across its rows.
bool can_host_partials(const Problem& problem);

struct RunCounts {
    Size loop;
    Size groups;
    bool is_ragged = false;  // some positions fall outside the run
};
RunCounts count_run(const Geometry& geometry, const Schedule& schedule, int id);

}  // namespace hipfuse
