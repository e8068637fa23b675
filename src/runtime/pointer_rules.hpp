#pragma once

#include <span>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "src/runtime/footprint.hpp"
#include "src/runtime/signature.hpp"

namespace hipfuse {

/// What a plan asks of the pointers that it is given: that they exist, are aligned, and overlap only in ways
/// that leave the result right.
class PointerRules {
public:
    /// The signature must outlive this.
    PointerRules(const Signature& signature, std::int64_t workspace_bytes)
        : signature_(signature),
          workspace_(footprint_of({{workspace_bytes}, {1}}, 1)),
          use_of_(signature.tensors.size(), -1) {
        uses_.reserve(use_of_.size());
    }

    /// Adds the next kernel. `layouts` are those of these executions, by position.
    void add_kernel(std::span<const Argument> arguments, std::span<const TensorLayout> layouts);

    /// Fails on a breach, and otherwise allocates nothing. True if kernels must run in passes. If memory of
    /// their own for the outputs would mend the breach, its cause is ErrorCause::OVERLAP.
    bool check(std::span<void* const> pointers, const void* workspace) const;

private:
    struct Use {
        int tensor = 0;
        int position = 0;
        int bytes = 0;  // per element
        bool is_on_host = false;
        Footprint footprint;
        TensorLayout layout;
        int last_kernel = 0;
        bool is_written = false;
        InPlace in_place = InPlace::never;
        std::vector<int> read_elsewhere;
    };
    struct Placed {
        const Use* use;
        std::int64_t address;
        std::int64_t reach;  // the furthest end of this and those before it
    };

    std::int64_t address_of(const Use& use, std::span<void* const> pointers) const;
    void check_workspace(const Use& use, std::int64_t address, std::int64_t workspace) const;
    bool check_overlap(const Placed& output, const Use& other, std::int64_t address) const;

    const Signature& signature_;
    Footprint workspace_;
    std::vector<Use> uses_;
    std::vector<std::size_t> outputs_;  // places in uses_
    std::vector<int> use_of_;           // by position
    int kernels_ = 0;
};

}  // namespace hipfuse
