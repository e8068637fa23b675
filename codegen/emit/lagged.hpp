#pragma once

#include "codegen/emit/reductions.hpp"

// Groups that share a norm's row. The group with ticket t makes the first sweep over tile t and posts its
// totals. It then merges all those of the row that holds tile t - lag, and makes the second sweep over that
// tile. The lag is at least a row, so a group waits only for lower tickets, which post before they wait.
namespace hipfuse::emit {

/// Merges the totals of the group's lanes, and posts them.
void post_totals(const Context& context, Accumulators& totals, Exchanges& exchanges);

/// Waits for the totals of the row's groups, and adds a share of them to each lane's in place of a tile.
void collect_totals(const Context& context, Accumulators& totals);

}  // namespace hipfuse::emit
