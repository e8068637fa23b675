#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/emit/index.hpp"

namespace hipfuse::emit {

/// One of the points that a lane holds at once: for each run, unroll step x vector + place in the vector.
using Element = std::vector<int>;

/// The element that stands for all those which differ only outside `runs`.
Element restricted(Element element, RunMask runs);

/// The groups that cover the iteration space.
Index all_groups(IndexMath& math, const Variant& variant);

/// Where a lane's elements lie in the iteration space and in each operand.
class Tile {
public:
    /// Prints the lane's and the group's coordinates.
    Tile(Writer& writer, IndexMath& math, const Variant& variant, std::string_view group);

    /// The same tile, with the lanes spread over it in a staging's order.
    Tile staged(const Staging& staging) const;

    /// The same tile, as its first lane sees it.
    Tile corner() const;

    /// The tile that the loop along a run comes to next, and whether there is one.
    std::pair<Tile, Condition> next(int run) const;

    /// The tile of a later group, and whether there is such a group.
    std::pair<Tile, Condition> ahead(int groups) const;

    RunMask all_runs() const { return (1U << runs_.size()) - 1; }
    RunMask runs_where(bool Variant::Run::* flag) const;
    RunMask looped_runs() const;
    const Factors& factors(int run) const { return runs_[run].factors; }

    /// The lane's elements along these runs. With packs, the first element of each.
    std::vector<Element> elements(RunMask runs) const;

    /// Prints `body` for each of the group's tiles along a run.
    void loop(int run, bool is_backward, const std::function<void()>& body);

    Index vector_start(int run, const Element& element);
    Index position(int run, const Element& element);
    Index position_in_tile(int run, const Element& element);
    Index extent(int run) const { return IndexMath::of(variant_.runs[run].extent); }
    const Index& index(int run) const { return runs_[run].tile; }
    const Index& lane(int run) const { return runs_[run].lane; }
    const Index& group(int run) const { return runs_[run].group; }

    /// Whether a vector of this run can be partly outside it, in the present tile.
    bool has_partial_vectors(int run) const {
        return variant_.runs[run].has_partial_vectors && !runs_[run].is_whole;
    }
    Condition is_inside(const Element& element, RunMask runs);
    Condition is_first_lane(RunMask runs);
    Condition is_first_tile(RunMask runs);

    /// The sum of an operand's offsets along these runs.
    Index offset(const std::vector<Addressing>& addressings, const Element& element, RunMask runs = ~0U);

    /// The two rows of an operand that an element of a straddling vector can be in.
    struct Straddle {
        Condition is_in_first;
        std::array<Index, 2> row_offsets;
        std::array<Index, 2> row_starts;  // as positions
        Index column;                     // counted from the first row
    };
    std::optional<Straddle> straddle(const Addressing& addressing, int run, const Element& element);

private:
    struct RunState {
        Factors factors;
        Index lane;
        Index group;
        Index tile;             // outside the run's loop, the group's first
        bool is_whole = false;  // the present tile has no positions outside the run
    };

    void place_group(Index rest);
    void spread_lanes(const std::vector<int>& order);
    bool separates_tail(int run) const { return variant_.runs[run].separates_tail; }
    Index row_offset(const Addressing& addressing, const Index& row);
    Index run_offset(const Addressing& addressing, int run, const Element& element);

    Writer& writer_;
    IndexMath& math_;
    const Variant& variant_;
    std::vector<RunState> runs_;
    Index group_;
    bool is_staged_ = false;
};

}  // namespace hipfuse::emit
