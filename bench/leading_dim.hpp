#pragma once

#include <vector>

#include "src/runtime/uid_plan.hpp"

namespace hipfuse::bench {

/// The outermost axis of a graph's largest tensor that is longer than 1, with every axis that must equal it.
class LeadingDim {
public:
    /// Fails if it has no such axis.
    explicit LeadingDim(const GraphSpec& graph);

    std::int64_t length() const { return graph_.symbols[symbol_].hint; }
    VaryingDim varying() const { return varying_; }

    /// The graph, open to shapes at run time, and declared twice as long.
    GraphSpec declared() const;

    /// The lists that give the dim another length, under the graph's own strides.
    struct Lists {
        std::vector<std::int64_t> uids;
        std::vector<Dims> dims;
        std::vector<Dims> strides;
        ShapeOverrides overrides() const { return {uids, dims, strides}; }
    };
    Lists at(std::int64_t length) const;

private:
    GraphSpec graph_;  // with its extents
    int symbol_ = -1;
    VaryingDim varying_;
};

}  // namespace hipfuse::bench
