#include "codegen/emit/tile.hpp"

#include <algorithm>

namespace hipfuse::emit {

Element restricted(Element element, RunMask runs) {
    for (std::size_t run = 0; run < element.size(); ++run) {
        if (!has_run(runs, run)) element[run] = 0;
    }
    return element;
}

Tile::Tile(Writer& writer, IndexMath& math, const Variant& variant, std::string_view group)
    : writer_(writer), math_(math), variant_(variant) {
    Bound groups = 1;
    for (const Variant::Run& run : variant.runs) {
        runs_.push_back({run.factors});
        groups = run.groups.slot < 0 ? std::min(groups * run.groups.constant, IndexMath::unbounded)
                                     : IndexMath::unbounded;
    }
    if (variant.lanes > 1) writer.line("const ix lane = hf::lane_id();");
    if (groups > 1) writer.line("const ix group = {};", group);
    spread_lanes(first_axes(runs_.size()));

    group_ = IndexMath::variable("group", 0, groups - 1);
    if (variant.runs_backward)
        group_ = IndexMath::variable(math.text(all_groups(math, variant) - 1 - group_), 0, groups - 1);
    place_group(group_);
}

Index all_groups(IndexMath& math, const Variant& variant) {
    Index all = 1;
    for (const Variant::Run& run : variant.runs) all = math.times(all, run.groups);
    return all;
}

void Tile::place_group(Index rest) {
    for (const int run : variant_.group_order) {
        const Variant::Run& own = variant_.runs[run];
        const IndexMath::Division division = run == variant_.group_order.back()
                                                 ? IndexMath::Division{0, rest}
                                                 : math_.divide(rest, own.groups);
        runs_[run].group = own.groups.is(1) ? 0 : division.remainder;
        runs_[run].tile = own.loop.slot < 0 || own.groups.is(1)
                              ? runs_[run].group * own.loop.constant
                              : IndexMath::variable(math_.text(math_.times(runs_[run].group, own.loop)));
        rest = division.quotient;
    }

    // The groups of a cluster act as more lanes, so only a lane's first and last vectors can be outside the
    // row. Slabs need a group's part in one piece.
    if (variant_.cluster == 1 || std::ranges::any_of(variant_.accesses, &Access::has_slab)) return;
    RunState& row = runs_[variant_.group_order[0]];
    row.lane = row.group * row.factors.lanes + row.lane;
    row.factors.lanes *= variant_.cluster;
    row.tile = 0;
}

void Tile::spread_lanes(const std::vector<int>& order) {
    Index rest = IndexMath::variable("lane", 0, variant_.lanes - 1);
    for (const int run : order) {
        const IndexMath::Division division = math_.divide(rest, {runs_[run].factors.lanes});
        runs_[run].lane = division.remainder;
        rest = division.quotient;
    }
}

Tile Tile::staged(const Staging& staging) const {
    Tile other = *this;
    other.is_staged_ = true;
    for (std::size_t run = 0; run < runs_.size(); ++run) other.runs_[run].factors = staging.factors[run];
    other.spread_lanes(staging.order);
    return other;
}

Tile Tile::corner() const {
    Tile other = *this;
    for (RunState& run : other.runs_) run.lane = 0;
    return other;
}

std::pair<Tile, Condition> Tile::ahead(int groups) const {
    Tile other = *this;
    for (std::size_t run = 0; run < runs_.size(); ++run)
        other.runs_[run].factors = variant_.runs[run].factors;
    other.spread_lanes(first_axes(runs_.size()));
    const Index later = group_ + (variant_.runs_backward ? -groups : groups);
    other.place_group(later);
    return {other, math_.is_below(later, all_groups(math_, variant_))};
}

std::pair<Tile, Condition> Tile::next(int run) const {
    Tile other = *this;
    other.runs_[run].tile = runs_[run].tile + 1;
    other.runs_[run].is_whole = false;
    return {other, math_.is_below(other.position(run, elements(0)[0]), extent(run))};
}

RunMask Tile::runs_where(bool Variant::Run::* flag) const {
    RunMask runs = 0;
    for (std::size_t run = 0; run < runs_.size(); ++run) runs |= variant_.runs[run].*flag ? 1U << run : 0;
    return runs;
}

RunMask Tile::looped_runs() const {
    RunMask runs = 0;
    for (int run = 0; run < std::ssize(runs_); ++run) {
        if (!variant_.runs[run].loop.is(1) || separates_tail(run)) runs |= 1U << run;
    }
    return runs;
}

std::vector<Element> Tile::elements(RunMask runs) const {
    std::vector<Element> all{Element(runs_.size())};
    for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (!has_run(runs, run)) continue;
        const std::size_t count = all.size();
        const int step = run == 0 ? variant_.pack : 1;
        for (int slot = step; slot < runs_[run].factors.per_lane(); slot += step) {
            for (std::size_t id = 0; id < count; ++id) all.emplace_back(Element(all[id]))[run] = slot;
        }
    }
    return all;
}

void Tile::loop(int run, bool is_backward, const std::function<void()>& body) {
    if (!has_run(looped_runs(), run)) return body();
    const Variant::Run& own = variant_.runs[run];
    RunState& state = runs_[run];
    const RunState outside = state;
    const Index end = outside.tile + IndexMath::of(own.loop);
    const int span = state.factors.span();
    const int peel = run == 0 ? variant_.peel : 0;
    // A peeled run is ragged at both ends, whose tiles share a text inside the loop.
    const bool tail_follows = separates_tail(run) && peel == 0;
    const int slack = tail_follows ? 0 : span - 1 + std::max(peel - 1, 0);
    const IndexMath::Division tiles = math_.divide(extent(run) + slack, {span});

    if (tiles.quotient.most() > 0) {
        const std::string first = math_.text(outside.tile);
        const std::string last = math_.text(math_.smaller(end, tiles.quotient));
        const std::string name = writer_.new_name();
        writer_.open(is_backward
                         ? fmt::format("HF_LOOP for (ix {0} = {2}; {0}-- > {1};)", name, first, last)
                         : fmt::format("HF_LOOP for (ix {0} = {1}; {0} < {2}; ++{0})", name, first, last));
        state.tile = IndexMath::variable(name, 0, tiles.quotient.most() - 1);
        if (separates_tail(run) && !tail_follows) {
            const Condition ends_inside =
                math_.is_below(state.tile, math_.divide(extent(run), {span}).quotient);
            writer_.open(fmt::format("if ({} >= {} && {})", name, ceil_div(peel, span), ends_inside));
            state.is_whole = true;
            body();
            writer_.close();
            writer_.open("else");
        }
        state.is_whole = tail_follows || (span == 1 && slack == 0);
        body();
        if (separates_tail(run) && !tail_follows) writer_.close();
        writer_.close();
    }
    if (tail_follows && tiles.remainder.most() > 0) {
        const Condition has_tail = math_.is_below(tiles.remainder - 1, span);
        const Condition is_mine = math_.is_below(tiles.quotient - outside.tile, IndexMath::of(own.loop));
        writer_.open(fmt::format("if ({})", writer_.both(has_tail, is_mine)));
        state.tile = tiles.quotient;
        state.is_whole = false;
        body();
        writer_.close();
    }
    state = outside;
}

Index Tile::position_in_tile(int run, const Element& element) {
    const Factors& factors = runs_[run].factors;
    Index position =
        (runs_[run].lane + std::int64_t{element[run] / factors.vector} * factors.lanes) * factors.vector +
        element[run] % factors.vector;
    if (run != 0 || variant_.peel == 0) return position;
    if (is_staged_) return position - variant_.peel;  // it must hold the elements of every peel
    const Access& anchor = variant_.accesses[variant_.anchor];
    const Index row = offset(anchor.runs, element, ~1U) + IndexMath::of(anchor.offset);
    if (row.is_constant()) return position - (row.constant & (variant_.peel - 1));
    return position -
           IndexMath::variable(writer_.let("{} % {}U", math_.text(row), variant_.peel), 0, variant_.peel - 1);
}

Index Tile::position(int run, const Element& element) {
    const Factors& factors = is_staged_ ? variant_.runs[run].factors : runs_[run].factors;
    return runs_[run].tile * factors.span() + position_in_tile(run, element);
}

Index Tile::vector_start(int run, const Element& element) {
    return position(run, element) - element[run] % runs_[run].factors.vector;
}

Condition Tile::is_inside(const Element& element, RunMask runs) {
    Condition inside(always);
    for (int run = static_cast<int>(runs_.size()); run-- > 0;) {
        if (!has_run(runs, run) || !variant_.runs[run].is_ragged || runs_[run].is_whole) continue;
        const Index where = has_partial_vectors(run) ? position(run, element) : vector_start(run, element);
        inside = writer_.both(inside, math_.is_below(where, extent(run)));
    }
    return inside;
}

Condition Tile::is_first_lane(RunMask runs) {
    Condition first(always);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (has_run(runs, run)) first = writer_.both(first, math_.is_zero(runs_[run].lane));
    }
    return first;
}

Condition Tile::is_first_tile(RunMask runs) {
    Condition first(always);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (has_run(runs, run)) first = writer_.both(first, math_.is_zero(runs_[run].tile));
    }
    return first;
}

Index Tile::row_offset(const Addressing& addressing, const Index& row) {
    Index sum;
    for (const Addressing::Segment& segment : std::span(addressing.segments).subspan(1)) {
        Index coordinate = math_.divide(row, segment.divisor).quotient;
        if (!segment.extent.is(0)) coordinate = math_.divide(coordinate, segment.extent).remainder;
        sum = sum + math_.times(coordinate, segment.stride);
    }
    return sum;
}

std::optional<Tile::Straddle> Tile::straddle(const Addressing& addressing, int run, const Element& element) {
    if (addressing.crossing == Addressing::Crossing::never) return std::nullopt;
    const Number& length = addressing.segments[0].extent;
    const bool is_peeled = run == 0 && variant_.peel > 0;
    if (length.slot >= 0 && (is_peeled || addressing.crossing == Addressing::Crossing::often))
        return std::nullopt;

    // One division serves the vector. A peeled one can start before the run, so it divides some rows on.
    const std::int64_t rows_on = is_peeled ? ceil_div(variant_.peel, length.constant) : 0;
    const Index start = vector_start(run, element);
    const IndexMath::Division division = math_.divide(start + rows_on * length.constant, length);
    const int place = element[run] % runs_[run].factors.vector;
    const std::int64_t rows_passed = length.slot < 0 ? place / length.constant : 0;

    Straddle straddle{.column = division.remainder + (place - rows_passed * length.constant)};
    straddle.is_in_first = math_.is_below(straddle.column, IndexMath::of(length));
    for (int side = 0; side < (straddle.is_in_first == always ? 1 : 2); ++side) {
        straddle.row_offsets[side] =
            row_offset(addressing, division.quotient + (rows_passed + side - rows_on));
        straddle.row_starts[side] = start - division.remainder + IndexMath::of(length) * (rows_passed + side);
    }
    return straddle;
}

Index Tile::run_offset(const Addressing& addressing, int run, const Element& element) {
    const Addressing::Segment& first = addressing.segments[0];
    if (first.extent.is(0)) return math_.times(position(run, element), first.stride);
    if (const auto rows = straddle(addressing, run, element)) {
        const Index next = rows->row_offsets[1] - math_.times(IndexMath::of(first.extent), first.stride);
        const Index row = math_.choose(rows->is_in_first, rows->row_offsets[0], next);
        return row + math_.times(rows->column, first.stride);
    }
    const int place =
        addressing.crossing == Addressing::Crossing::never ? element[run] % runs_[run].factors.vector : 0;
    const IndexMath::Division division = math_.divide(position(run, element) - place, first.extent);
    const Index row = row_offset(addressing, division.quotient);
    return row + math_.times(division.remainder + place, first.stride);
}

Index Tile::offset(const std::vector<Addressing>& addressings, const Element& element, RunMask runs) {
    Index sum;
    for (int run = 0; run < std::ssize(addressings); ++run) {
        if (has_run(runs, run) && !addressings[run].segments.empty())
            sum = sum + run_offset(addressings[run], run, element);
    }
    return sum;
}

}  // namespace hipfuse::emit
