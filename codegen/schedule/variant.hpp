#pragma once

#include <cstdint>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/schedule/layout.hpp"
#include "codegen/schedule/schedule.hpp"
#include "codegen/schedule/slab.hpp"
#include "codegen/schedule/strip.hpp"

namespace hipfuse {

using RunMask = std::uint32_t;

constexpr bool has_run(RunMask runs, std::size_t run) { return ((runs >> run) & 1U) != 0; }

/// A constant of the source, or one of the kernel's run-time numbers.
struct Number {
    std::int64_t constant = 0;
    int slot = -1;  // of a divisor, the next two slots hold its multiplier and shift
    bool operator==(const Number&) const = default;
    bool is(std::int64_t value) const { return slot < 0 && constant == value; }
};

/// An operand's offset along one run: the sum over segments of ((position / divisor) % extent) x stride.
struct Addressing {
    struct Segment {
        Number divisor;  // counted from the end of the first segment
        Number extent;   // 0 for the last, which needs no remainder
        Number stride;
        bool operator==(const Segment&) const = default;
    };
    enum class Crossing : std::uint8_t {
        never,  // a vector stays within the first segment
        once,
        often,
    };
    std::vector<Segment> segments;  // none if the operand is broadcast along the whole run
    Crossing crossing = Crossing::never;
    bool operator==(const Addressing&) const = default;
};

struct Access {
    enum class Prefetch : std::uint8_t {
        none,
        later_tile,
        own_tile,  // of an output with gaps: else each store would wait for the rest of its sector
    };
    std::vector<Addressing> runs;
    std::vector<Addressing> repeats;  // of an output: zero at the one point that writes each element
    Number offset;
    Number span;  // if a wide load could pass the operand's end; else 0
    Number partial_stride;
    Chunk chunk;
    Strip strip;
    int staging = -1;
    Slab slab;                 // its sides name runs
    int slab_start = -1;       // in shared memory, if there is a slab
    int pass = -1;             // of an output: its bit in the store mask
    bool is_early = false;     // loaded before anything is computed
    bool pairs_packs = false;  // a CPU stores whole packs in twos, as a narrow type then fills a register
    Prefetch prefetch = Prefetch::none;
    int evicting_sweep = -1;  // its last use, after which the cache should drop it first
    // Of each line that a CPU reaches, it asks for the line this much further on.
    std::int64_t bytes_ahead = 0;
    std::int64_t later_bytes_ahead = 0;  // in the sweeps after the first
    int streamed_piece = 0;  // bytes in the least aligned piece that a CPU stores past its caches; 0 for none
    RunMask varies = 0;
    std::vector<Number> index_strides;
    std::vector<Number> index_limits;  // 0 for a load's that follows the shapes, since it tests none
    Number start;                      // of an index with a border: its coordinate at the first point
    Number length;                     // and the axis that it folds into
    bool has_narrow_border = false;    // 32 bits hold both
    PaddedRow padded_row;
    RunMask folded = 0;  // the runs that reach memory only through borders, and so need no test at their ends
    int ways =
        1;  // of interleaved windows: the elements of memory in one of the addressings' and the chunk's
    int phase = 0;
    int leader = -1;  // the first of them, whose pointer the chunks use
    bool operator==(const Access&) const = default;

    bool has_slab() const { return slab_start >= 0; }
};

/// A value of a row that a CPU keeps on its stack, so that later sweeps need not compute it again.
struct Stash {
    int step = -1;
    int sweep = 0;  // that computes it
    int tiles = 0;  // the most in a row
    // Later sweeps then read no input, so outputs that wait for no reduction are stored in the first. That
    // keeps reads and writes under way together.
    bool frees_inputs = false;
    bool operator==(const Stash&) const = default;
};

/// How a lane takes a float division. Along each of the runs in turn, it computes a batch of divisors, and
/// then the quotients of a share from one reciprocal. An element that is in no share is divided alone.
struct Division {
    /// Elements of one batch that have one divisor.
    struct Share {
        int run = 0;
        int first = 0;
        int count = 0;
        bool operator==(const Share&) const = default;
    };
    static constexpr int batch = 8;  // one guard covers this many quotients
    int step = 0;
    RunMask runs = 0;
    std::vector<Share> shares;
    bool operator==(const Division&) const = default;
};

/// All that the emitter sees of sizes, strides and schedule. Equal variants of a kernel print equal source.
struct Variant {
    struct Run {
        Factors factors;
        Number extent;
        Number loop;
        Number groups;
        bool is_row = false;
        bool is_split = false;
        bool is_ragged = false;            // some positions fall outside it
        bool has_partial_vectors = false;  // even within a vector
        bool separates_tail = false;  // its ragged tiles have their own text, so the others need no checks
        bool operator==(const Run&) const = default;
    };

    std::string_view kind;
    std::vector<Run> runs;
    std::vector<int> group_order;  // runs, fastest first
    std::vector<Access> accesses;  // by operand
    std::vector<Staging> stagings;
    std::vector<Division> divisions;
    Stash stash;
    int banked_tiles = 0;  // of the first run, each with totals of its own; 0 if they take turns in registers
    std::vector<int> pitches;  // of the staged tile, by run
    int lanes = 1;
    int wave = 1;
    Backend backend = Backend::cpu;
    Fp8Encoding fp8 = Fp8Encoding::none;
    AmdInstructions amd;

    int pack = 1;
    int peel = 0;
    int anchor = 0;
    int cluster = 1;
    int chain_radix = 0;
    int chain_levels = 0;  // digits in the place of a group along a scan's row; 0 if it has the row to itself
    Number lag;            // in groups, of the second sweep behind the first
    int awaited_entries = 0;  // of the board by each lane, if there is a lag
    int groups_ahead = 0;
    int index_bits = 32;
    int numbers = 0;  // run-time slots
    int sweeps = 1;
    int passes = 0;      // bits in the store mask, if there is one
    int sum_levels = 1;  // accumulators that a looped sum passes through
    int staging_bytes = 0;
    int combine_batch = 0;  // values that lanes combine at once
    int combine_bytes = 0;  // of each of two regions, which take turns
    int cluster_bytes = 0;  // likewise
    bool turns_back = false;
    bool runs_backward = false;
    bool interleaves = false;
    bool bundles = false;
    bool combines_lanes = false;
    bool has_first_group = false;
    bool launches_early = false;
    bool operator==(const Variant&) const = default;

    bool is_lagged() const { return awaited_entries > 0; }
    bool takes_ticket() const { return chain_levels > 0 || is_lagged(); }
    int shared_bytes() const {
        return staging_bytes + 2 * (combine_bytes + cluster_bytes) +
               (cluster > 1 || (takes_ticket() && pack == 1) ? mailbox_bytes : 0);
    }
};

/// A sum moves up one level after this many terms, which bounds its rounding error at any length.
inline constexpr int sum_level_bits = 5;

/// How one of a kernel's run-time numbers follows from the shapes.
struct Formula {
    /// n / size is (high half of n x multiplier, plus n) >> shift, for any n below half the index type's
    /// range.
    enum class Gives : std::uint8_t { size, multiplier, shift };
    Extent size;
    Gives gives = Gives::size;

    std::uint64_t at(std::span<const std::int64_t> values, int index_bits) const;
};

/// A variant, and what a launch of it is given.
struct Instance {
    Variant variant;
    std::vector<Formula> numbers;
    Extent groups;
    std::int64_t most_groups = 0;
    Extent points;
    std::int64_t work_per_point = 0;
    Size partials = 1;  // results per output of a split reduction

    LaunchShape shape_at(std::span<const std::int64_t> values) const;
};

Instance instantiate(const Kernel& kernel, const Problem& problem, const Schedule& schedule);

}  // namespace hipfuse
