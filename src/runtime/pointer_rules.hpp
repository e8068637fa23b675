#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "src/runtime/footprint.hpp"
#include "src/runtime/pointers.hpp"

namespace hipfuse {

/// What a plan asks of the pointers that it is given: that they exist, are aligned, and overlap only in ways
/// that leave the result right.
class PointerRules {
public:
    /// The graph must outlive this.
    PointerRules(const GraphSpec& graph, std::int64_t workspace_bytes)
        : graph_(graph), workspace_(footprint_of({{workspace_bytes}, {1}}, 1)) {}

    /// Adds the next kernel. `layout_of` gives the dims and strides that a tensor has in these executions.
    void add_kernel(std::span<const Argument> arguments, const std::function<TensorLayout(int)>& layout_of);

    /// Fails on a breach, and otherwise allocates nothing. True if kernels must run in passes. If memory of
    /// their own for the outputs would mend the breach, its cause is ErrorCause::OVERLAP.
    bool check(const PointerSource& pointers, const void* workspace) const;

private:
    struct Use {
        int tensor = 0;
        std::int64_t uid = 0;
        int bytes = 0;  // per element
        bool is_on_host = false;
        Footprint footprint;
        TensorLayout layout;
        int last_kernel = 0;
        bool is_written = false;
        InPlace in_place = InPlace::never;
        std::set<int> read_elsewhere;
    };
    struct Placed {
        const Use* use;
        std::int64_t address;
        std::int64_t reach;  // the furthest end of this and those before it
    };

    std::int64_t address_of(const Use& use, const PointerSource& pointers) const;
    void check_workspace(const Use& use, std::int64_t address, std::int64_t workspace) const;
    bool check_overlap(const Placed& output, const Use& other, std::int64_t address) const;

    const GraphSpec& graph_;
    Footprint workspace_;
    std::vector<Use> uses_;
    std::vector<std::size_t> outputs_;  // places in uses_
    std::unordered_map<int, std::size_t> use_of_;
    int kernels_ = 0;
};

}  // namespace hipfuse
