#include "codegen/schedule/variant.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

#include "codegen/ir/borders.hpp"
#include "codegen/schedule/steps.hpp"

namespace hipfuse {
namespace {

using Operand = Geometry::Operand;

// A CPU reads a line before it writes to it, unless the store goes past the caches, which this would not fit.
constexpr std::int64_t least_streamed_bytes = 24 << 20;
constexpr int mask_cost = 3;  // instructions that leave one element out of a reduction

class Instantiator {
public:
    Instantiator(const Problem& problem, const Schedule& schedule)
        : problem_(problem), geometry_(problem.geometry), schedule_(schedule) {}

    Instance run(const Kernel& kernel) && {
        Variant& variant = instance_.variant;
        variant.kind = schedule_.kind;
        variant.lanes = schedule_.lanes();
        variant.wave = problem_.target.wave_size;
        variant.backend = problem_.target.backend;
        variant.fp8 = problem_.target.fp8;
        variant.amd = problem_.target.amd;

        variant.pack = schedule_.pack;
        variant.peel = schedule_.peel;
        variant.interleaves = schedule_.interleaves;
        variant.bundles = schedule_.bundles && schedule_.pack > 1;
        variant.anchor = schedule_.peel > 0 ? geometry_.anchor : 0;
        variant.cluster = schedule_.cluster;
        variant.chain_radix = schedule_.chain_radix;
        variant.groups_ahead = schedule_.groups_ahead;
        variant.turns_back = schedule_.turns_back;
        variant.runs_backward = schedule_.runs_backward;
        variant.stagings = schedule_.stagings;
        variant.sweeps = problem_.body.sweeps;
        variant.launches_early = problem_.target.early_launch;

        std::vector<RunCounts> counts;
        for (int run = 0; run < std::ssize(schedule_.runs); ++run)
            counts.push_back(count_run(geometry_, schedule_, run));
        size_launch(counts);
        for (int run = 0; run < std::ssize(counts); ++run) add_run(run, counts[run]);
        for (int operand = 0; operand < std::ssize(geometry_.operands); ++operand) add_access(operand);
        if (schedule_.evicts) mark_last_uses(kernel, geometry_, variant);
        share_chunks();
        if (problem_.body.accumulator_words == 0) assign_passes(kernel);
        lay_out_shared_memory();
        if (schedule_.stashes)
            variant.stash = choose_stash(kernel, variant, static_cast<int>(counts[0].loop.bound));
        if (schedule_.banks) variant.banked_tiles = static_cast<int>(counts[0].loop.bound);
        variant.divisions = choose_divisions(kernel, variant);
        pair_stores(kernel, variant);
        variant.numbers = static_cast<int>(instance_.numbers.size());
        return std::move(instance_);
    }

private:
    Number number(const Size& size) {
        if (!size.is_runtime) return {size.value};
        instance_.numbers.push_back({size.exact});
        return {0, static_cast<int>(instance_.numbers.size()) - 1};
    }

    Number divisor(const Size& size) {
        const Number result = number(size);
        if (!size.is_runtime) return result;
        instance_.numbers.push_back({size.exact, Formula::Gives::multiplier});
        instance_.numbers.push_back({size.exact, Formula::Gives::shift});
        return result;
    }

    /// The product of a run's axes [first, end). Operands share it, and so share the division.
    Number divisor(const Run& run, std::size_t first, std::size_t end) {
        Size size = 1;
        std::uint32_t axes = 0;
        for (std::size_t id = first; id < end; ++id) {
            size = size * geometry_.axes[run.axes[id]].extent;
            axes |= 1U << run.axes[id];
        }
        if (!size.is_runtime) return {size.value};
        for (const auto& [known_axes, known] : divisors_) {
            if (known_axes == axes) return known;
        }
        return divisors_.emplace_back(axes, divisor(size)).second;
    }

    void size_launch(const std::vector<RunCounts>& counts) {
        Variant& variant = instance_.variant;
        Size groups = 1;
        std::int64_t largest = 0;
        std::array<std::int64_t, 2> trips{1, 1};
        for (std::size_t id = 0; id < counts.size(); ++id) {
            const Geometry::Axis& axis = geometry_.axes[schedule_.runs[id].axes[0]];
            groups = groups * counts[id].groups;
            if (axis.is_row && schedule_.chain_radix > 0) {
                for (std::int64_t last = counts[id].groups.bound - 1; last > 0; last /= schedule_.chain_radix)
                    ++variant.chain_levels;
            }
            if (axis.is_split) instance_.partials = instance_.partials * counts[id].groups;
            if (axis.is_row || axis.is_split) trips[axis.is_row ? 0 : 1] *= counts[id].loop.bound;
            largest = std::max(
                largest, counts[id].groups.bound * counts[id].loop.bound * schedule_.runs[id].factors.span());
        }
        for (const Operand& operand : geometry_.operands) {
            largest = std::max(largest, operand.span.bound * operand.ways +
                                            instance_.partials.bound * operand.partial_stride.bound);
            if (operand.overlap.carrier >= 0)
                largest = std::max(largest, operand.span.bound + 2 * std::abs(operand.overlap.displacement));
            if (!operand.length.is(0))
                largest =
                    std::max(largest, operand.start.bound + operand.span.bound + 2 * operand.length.bound);
        }
        const Size lag = schedule_.spare_lag > 0 ? counts[0].groups + schedule_.spare_lag : 0;
        variant.lag = number(lag);
        if (!lag.is(0))
            variant.awaited_entries = static_cast<int>(ceil_div(counts[0].groups.bound, variant.lanes));
        groups = groups + lag;
        const std::int64_t most_trips = std::max(trips[0], trips[1]);
        largest = std::max({largest, groups.bound, most_trips});
        // A CPU has no use for narrow indices, and the margin covers a peel and a last wide access.
        const bool is_narrow = problem_.target.backend != Backend::cpu && largest < INT32_MAX - 4096;
        variant.index_bits = is_narrow ? 32 : 64;
        variant.has_first_group = groups.bound > problem_.target.max_groups;
        for (std::int64_t left = most_trips; left > (4 << sum_level_bits); left >>= sum_level_bits)
            ++variant.sum_levels;

        instance_.groups = groups.exact;
        instance_.most_groups = groups.bound;
        instance_.points = geometry_.extent_of(first_axes(geometry_.axes.size())).exact;
        // A CPU combines with memory on one thread, which is quicker than atomically on several.
        const bool is_serial = std::ranges::any_of(geometry_.operands, &Operand::is_combined);
        instance_.work_per_point = is_serial ? 0 : problem_.body.cost + std::ssize(geometry_.operands);
    }

    /// Whether the whole tiles of a run gain enough from a text without checks to pay for compiling it.
    bool separates_tail(const Run& run, const RunCounts& counts) const {
        if (!counts.is_ragged || (counts.loop.is(1) && counts.groups.is(1))) return false;
        if (problem_.target.backend == Backend::cpu) return schedule_.pack > 1;
        const Geometry::Axis& axis = geometry_.axes[run.axes[0]];
        if (!schedule_.slabs.empty()) return axis.is_split && !counts.loop.is(1);

        const BodyTraits& body = problem_.body;
        const bool is_streamed = axis.is_split
                                     ? body.sweeps == 1 && !schedule_.prefetches_trip
                                     : axis.is_row && (!counts.loop.is(1) || schedule_.spare_lag > 0);
        // These keep their checks, without which NVIDIA's compiler issues the loads one after another.
        const bool is_scalar_row = run.axes[0] == 0 && run.factors.vector == 1;
        if (!is_streamed || is_scalar_row || body.scans || body.is_batch_invariant ||
            !schedule_.stagings.empty())
            return false;
        const std::int64_t tiles = ceil_div(geometry_.extent_of(run.axes).bound, run.factors.span());
        return tiles >= std::int64_t{4} * schedule_.cluster && is_busy(geometry_, body.cost + mask_cost);
    }

    void add_run(int id, const RunCounts& counts) {
        const Run& run = schedule_.runs[id];
        const Size extent = geometry_.extent_of(run.axes);
        const bool is_peeled = id == 0 && schedule_.peel > 0;
        instance_.variant.runs.push_back(
            {run.factors, number(extent), number(counts.loop), divisor(counts.groups),
             geometry_.axes[run.axes[0]].is_row, geometry_.axes[run.axes[0]].is_split, counts.is_ragged,
             is_peeled || !extent.divisible_by(run.factors.vector), separates_tail(run, counts)});
        std::vector<int>& order = instance_.variant.group_order;
        order.insert(id == schedule_.fastest_run ? order.begin() : order.end(), id);
    }

    Addressing address(const Operand& operand, int id) {
        const Run& run = schedule_.runs[id];
        Addressing addressing;
        if (std::ranges::all_of(run.axes, [&](int axis) { return geometry_.repeats(operand, axis); }))
            return addressing;
        const std::size_t first_end = linear_prefix(geometry_, operand, run.axes);
        for (std::size_t begin = 0; begin < run.axes.size();) {
            const std::size_t end =
                begin + linear_prefix(geometry_, operand, std::span(run.axes).subspan(begin));
            const Size& stride = operand.strides[run.axes[begin]];
            if (begin == 0 || !stride.is(0)) {
                addressing.segments.push_back({divisor(run, first_end, begin),
                                               end < run.axes.size() ? divisor(run, begin, end) : Number{},
                                               number(stride)});
            }
            begin = end;
        }
        if (straddles(geometry_, operand, schedule_, id)) {
            const Size row =
                geometry_.extent_of({run.axes.begin(), run.axes.begin() + static_cast<int>(first_end)});
            addressing.crossing =
                row.multiple >= run.factors.vector ? Addressing::Crossing::once : Addressing::Crossing::often;
        }
        return addressing;
    }

    void add_access(int id) {
        const Operand& operand = geometry_.operands[id];
        Variant& variant = instance_.variant;
        Access access{.offset = number(operand.offset), .partial_stride = number(operand.partial_stride)};
        for (int run = 0; run < std::ssize(schedule_.runs); ++run) {
            access.runs.push_back(address(operand, run));
            if (!access.runs.back().segments.empty()) access.varies |= 1U << run;
        }
        const RunMask all_runs = (1U << schedule_.runs.size()) - 1;
        if (schedule_.peel > 0 && (access.varies & 1U) != 0)
            access.varies = all_runs;  // the peel differs by row

        for (const Operand::Index& index : operand.indices) {
            access.index_strides.push_back(number(index.stride));
            access.index_limits.push_back(
                number(index.extent.is_runtime && !operand.is_written ? 0 : index.extent));
        }
        plan_borders(id, access);
        const std::vector<int> axes = first_axes(geometry_.axes.size());
        if (operand.is_written &&
            std::ranges::any_of(axes, [&](int axis) { return geometry_.repeats(operand, axis); })) {
            Operand repeated;
            for (const int axis : axes)
                repeated.strides.emplace_back(geometry_.repeats(operand, axis) ? 1 : 0);
            for (int run = 0; run < std::ssize(schedule_.runs); ++run)
                access.repeats.push_back(address(repeated, run));
        }
        for (int staging = 0; staging < std::ssize(schedule_.stagings); ++staging) {
            if (std::ranges::count(schedule_.stagings[staging].operands, id) > 0) access.staging = staging;
        }
        access.strip = find_strip(problem_, schedule_, id);
        if (access.strip.exists()) access.span = number(operand.span + access.strip.reach);
        if (access.staging < 0 && !access.strip.exists()) access.chunk = find_chunk(problem_, schedule_, id);
        const auto is_partial = [&](int run) { return run >= 0 && variant.runs[run].has_partial_vectors; };
        const bool has_slab = std::ranges::count(schedule_.slabs, id) > 0;
        if (has_slab) place_slab(operand, access);
        if (!operand.is_written &&
            (has_slab || is_partial(access.chunk.run) || is_partial(access.chunk.outer)))
            access.span = number(operand.span);
        // A CPU finds its own loads to run ahead, and has few registers to hold them.
        access.is_early = problem_.target.backend != Backend::cpu &&
                          (schedule_.loads_all_early || is_heavy(geometry_, operand));
        if (is_heavy(geometry_, operand)) plan_caching(operand, access);
        variant.accesses.push_back(std::move(access));
    }

    void plan_borders(int id, Access& access) {
        const Operand& operand = geometry_.operands[id];
        if (!operand.length.is(0)) {
            access.start = number(operand.start);
            access.length = number(operand.length);
            access.has_narrow_border = ir::border_type(operand.length.bound) == DataType::INT32;
        }
        if (operand.is_written || !operand.is_padded()) return;
        access.padded_row = find_padded_row(problem_, schedule_, id);
        if (access.padded_row.is_strip) access.span = number(operand.span);
        for (std::size_t run = 0; run < schedule_.runs.size(); ++run) {
            if (std::ranges::all_of(schedule_.runs[run].axes,
                                    [&](int axis) { return operand.strides[axis].is(0); }))
                access.folded |= 1U << run;
        }
    }

    void plan_caching(const Operand& operand, Access& access) const {
        if (operand.is_written) {
            if (schedule_.narrowest_streamed > 0 && access.chunk.run == 0 &&
                operand.bytes >= schedule_.narrowest_streamed && operand.footprint >= least_streamed_bytes)
                access.streamed_piece = schedule_.streamed_piece;
            if (problem_.target.backend != Backend::cpu && access.staging < 0 &&
                has_gaps_in_sectors(geometry_, operand))
                access.prefetch = Access::Prefetch::own_tile;
            if (schedule_.prefetches_outputs && access.chunk.run == 0 && access.streamed_piece == 0)
                look_ahead(operand, access);
        } else if (schedule_.groups_ahead > 0 || (schedule_.prefetches_trip && access.chunk.run == 0)) {
            access.prefetch = Access::Prefetch::later_tile;
        } else if (access.chunk.run >= 0) {
            look_ahead(operand, access);
        }
    }

    void look_ahead(const Operand& operand, Access& access) const {
        const auto bytes_in = [&](int steps) {
            if (steps == 0) return std::int64_t{schedule_.bytes_ahead};
            const Size& step = operand.strides[schedule_.runs[1].axes[0]];
            return step.is_runtime ? schedule_.bytes_ahead : steps * step.value * operand.bytes;
        };
        access.bytes_ahead = bytes_in(schedule_.steps_ahead);
        access.later_bytes_ahead = schedule_.prefetches_next_row ? bytes_in(1) : access.bytes_ahead;
    }

    /// The outputs' slabs take the place of the inputs', which are in registers by then.
    void place_slab(const Operand& operand, Access& access) {
        std::vector<int> tile(geometry_.axes.size(), 1);
        std::vector<int> run_of(tile.size());
        for (int id = 0; id < std::ssize(schedule_.runs); ++id) {
            tile[schedule_.runs[id].axes[0]] = schedule_.runs[id].factors.span();
            run_of[schedule_.runs[id].axes[0]] = id;
        }
        const std::optional<Slab> slab = lay_out_slab(geometry_, operand, tile);
        if (!slab) throw std::logic_error("the schedule gives a slab to an operand that cannot have one");
        access.slab = *slab;
        for (Slab::Side& side : access.slab.sides) side.axis = run_of[side.axis];
        int& end = slab_bytes_[operand.is_written ? 1 : 0];
        access.slab_start = std::exchange(end, end + access.slab.bytes);
        instance_.variant.staging_bytes = std::ranges::max(slab_bytes_);
    }

    void share_chunks() {
        std::vector<Access>& accesses = instance_.variant.accesses;
        for (std::size_t id = 0; id < accesses.size(); ++id) {
            const Operand& operand = geometry_.operands[id];
            if (const Strip strip = accesses[id].strip;
                strip.exists() && accesses[strip.carrier].strip.exists()) {
                accesses[id].runs = accesses[strip.carrier].runs;  // so that equal strips have one text
                accesses[id].span = accesses[strip.carrier].span;
            }
            if (operand.ways == 1) continue;
            accesses[id] = accesses[operand.leader];
            accesses[id].ways = operand.ways;
            accesses[id].phase = operand.phase;
            accesses[id].leader = operand.leader;
        }
    }

    /// An output that replaces a broadcast input must wait until all larger outputs have read that input.
    void assign_passes(const Kernel& kernel) {
        const ir::AxisMask all = ir::varying_axes(kernel.domain);
        std::vector<ir::AxisMask> shapes;
        bool can_replace = false;
        for (const Kernel::Operand& output : kernel.operands) {
            if (!output.is_written) continue;
            if (std::ranges::count(shapes, output.axes) == 0) shapes.push_back(output.axes);
            can_replace |= output.axes != all && !output.is_status &&
                           std::ranges::any_of(kernel.operands, [&](const Kernel::Operand& input) {
                               return !input.is_written && input.buffer >= 0 && input.axes == output.axes;
                           });
        }
        if (!can_replace || shapes.size() > 32) return;
        std::ranges::stable_sort(shapes, std::greater{},
                                 [](ir::AxisMask axes) { return std::popcount(axes); });
        instance_.variant.passes = static_cast<int>(shapes.size());
        for (std::size_t id = 0; id < kernel.operands.size(); ++id) {
            if (!kernel.operands[id].is_written) continue;
            instance_.variant.accesses[id].pass =
                static_cast<int>(std::ranges::find(shapes, kernel.operands[id].axes) - shapes.begin());
        }
    }

    void lay_out_shared_memory() {
        Variant& variant = instance_.variant;
        const int value_bytes = problem_.body.has_wide_values ? 8 : 4;
        if (!variant.stagings.empty()) {
            int pitch = 1;
            for (std::size_t run = 0; run < variant.runs.size(); ++run) {
                variant.pitches.push_back(pitch);
                int span = 1;
                for (const Staging& staging : variant.stagings)
                    span = std::max(span, staging.factors[run].span());
                pitch *= span;
                if (pitch % 16 == 0) ++pitch;  // so that walking across the tile meets every bank
            }
            variant.staging_bytes =
                static_cast<int>(round_up(std::int64_t{pitch + variant.peel} * value_bytes, 16));
        }
        if (problem_.body.accumulator_words == 0) return;

        // A combine leaves a slot for each lane that is still distinct after the shuffles within its wave.
        const int wave = problem_.target.wave_size;
        int slots = 0;
        int stride = 1;
        int values = problem_.body.accumulator_words;
        for (const Variant::Run& run : variant.runs) {
            const bool is_reduced = run.is_row || run.is_split;
            variant.combines_lanes |= is_reduced && (run.factors.lanes > 1 || variant.cluster > 1);
            if (is_reduced && run.factors.lanes > 1 && stride * run.factors.lanes > wave) {
                slots = std::max(slots, variant.lanes / std::max(wave / stride, 1));
            }
            stride *= run.factors.lanes;
            const int along_row = problem_.body.scans ? run.factors.unroll : 1;
            if (!run.is_split) values *= run.is_row && !has_split_run() ? along_row : run.factors.per_lane();
        }
        const int cluster_slots = variant.cluster > 1 ? variant.cluster * variant.lanes /
                                                            variant.runs[schedule_.fastest_run].factors.lanes
                                                      : 0;
        const int room = (problem_.target.shared_bytes - variant.staging_bytes) / 4;
        variant.combine_batch =
            std::clamp(room / std::max((slots + cluster_slots) * value_bytes, 1), 1, values);
        if (slots + cluster_slots == 0) variant.combine_batch = values;
        variant.combine_bytes = slots * variant.combine_batch * value_bytes;
        variant.cluster_bytes = cluster_slots * variant.combine_batch * value_bytes;
    }

    bool has_split_run() const {
        return std::ranges::any_of(instance_.variant.runs, &Variant::Run::is_split);
    }

    const Problem& problem_;
    const Geometry& geometry_;
    const Schedule& schedule_;
    Instance instance_;
    std::array<int, 2> slab_bytes_{};                         // of inputs and of outputs
    std::vector<std::pair<std::uint32_t, Number>> divisors_;  // by the set of axes
};

}  // namespace

std::uint64_t Formula::at(std::span<const std::int64_t> values, int index_bits) const {
    const std::int64_t own = size.at(values);
    if (gives == Gives::size) return own;
    __extension__ using Wide = unsigned __int128;
    const auto divisor = static_cast<std::uint64_t>(std::max<std::int64_t>(own, 1));
    const int shift = std::countr_zero(std::bit_ceil(divisor));
    if (gives == Gives::shift) return shift;
    return static_cast<std::uint64_t>((((Wide{1} << shift) - divisor) << index_bits) / divisor + 1);
}

LaunchShape Instance::shape_at(std::span<const std::int64_t> values) const {
    return {groups.at(values), variant.lanes, variant.cluster, variant.launches_early,
            std::min<std::int64_t>(points.at(values), INT32_MAX) * work_per_point};
}

Instance instantiate(const Kernel& kernel, const Problem& problem, const Schedule& schedule) {
    return Instantiator(problem, schedule).run(kernel);
}

}  // namespace hipfuse
