#pragma once

#include <map>

#include "codegen/emit/exchanges.hpp"
#include "codegen/emit/merges.hpp"
#include "codegen/emit/values.hpp"

namespace hipfuse::emit {

/// The running totals of reductions that share a pass.
class Accumulators {
public:
    /// Declares the totals if `is_looped`; otherwise there must be exactly one call of `add_tile`.
    Accumulators(const Context& context, Values& values, const std::vector<int>& steps, bool is_looped);

    void add_tile();

    /// With banks, a trip is a whole loop over the first run, and this comes before it.
    void count_trip();
    /// With banks, chooses the totals of the first run's present tile. The group's tiles start at `first`.
    void select_bank(const Index& first);

    /// Defines the steps' values.
    void finish(Exchanges& exchanges, bool first_lane_only);

    // These take and give one entry for each total, in one order.

    using Terms = std::vector<FieldNames>;
    std::vector<int> steps() const;
    const FieldNames& identity(std::size_t total) const { return totals_[total].identity; }
    /// Adds these in place of a tile.
    void add(std::vector<Terms> by_total);
    /// The totals of all the lanes along the row.
    std::vector<FieldNames> merged(Exchanges& exchanges, bool first_lane_only);

    // For a scan, which must be the only step. There is a name for each of the lane's rows.

    /// The totals of all the lanes along the row.
    std::vector<std::string> combined(Exchanges& exchanges) {
        return combine_plain(totals_, exchanges, false);
    }
    /// The lane's own totals at this point of the loop.
    std::vector<std::string> so_far();

private:
    struct Total {
        int step = 0;
        Element element;
        FieldNames identity;
        std::vector<FieldNames>
            levels;  // without a loop, a total with several fields keeps all its terms here
    };

    /// Plain reductions of one kind travel together.
    using Kind = std::tuple<int, PointwiseMode, Register, RunMask>;
    Kind kind_of(const Total& total) const;

    void declare_levels(std::span<Total> totals, int levels);
    FieldNames term(const Total& total, const Element& element);
    void add_terms(Total& total, std::vector<FieldNames> terms);
    void carry();
    std::vector<std::string> combine_plain(std::span<const Total> totals, Exchanges& exchanges,
                                           bool first_lane_only);
    std::vector<FieldNames> combine_fields(std::span<const Total> totals, Exchanges& exchanges,
                                           bool first_lane_only);

    const Context& context_;
    Values& values_;
    bool is_looped_;
    std::map<int, MergePrinter> merges_;  // by step, for those with several fields
    std::vector<Total> totals_;
    std::string trips_;  // counts tiles, if any sum has levels
};

}  // namespace hipfuse::emit
