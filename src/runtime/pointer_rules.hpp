#pragma once

#include <span>
#include <vector>

#include "codegen/base/program.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "src/runtime/footprint.hpp"
#include "src/runtime/signature.hpp"

namespace hipfuse {

/// How kernels must take turns, so that no output replaces an input too early.
struct Ordering {
    bool in_passes = false;  // one for each shape of outputs
    // The shared launches from the first to the last of these run their parts one after another.
    int first_by_parts = INT32_MAX;
    int last_by_parts = -1;

    bool is_by_parts(int launch) const { return launch >= first_by_parts && launch <= last_by_parts; }
};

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

    /// Adds the next launch. `layouts` are those of these executions, by position.
    void add_launch(std::span<const Argument> arguments, std::span<const TensorLayout> layouts);

    /// Fails on a breach, and otherwise allocates nothing. If memory of
    /// their own for the outputs would mend the breach, its cause is ErrorCause::OVERLAP.
    Ordering check(std::span<void* const> pointers, const void* workspace) const;

private:
    struct Use {
        int tensor = 0;
        int position = 0;
        int bytes = 0;  // per element
        bool is_on_host = false;
        Footprint footprint;
        TensorLayout layout;
        int last_kernel = 0;               // that reads it, or the first that writes it
        int launch = -1;                   // of that kernel
        bool is_in_several_parts = false;  // of that launch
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
    void add_use(const Argument& argument, std::span<const TensorLayout> layouts);
    void check_overlap(const Placed& output, const Use& other, std::int64_t address,
                       Ordering& ordering) const;

    const Signature& signature_;
    Footprint workspace_;
    std::vector<Use> uses_;
    std::vector<std::size_t> outputs_;  // places in uses_
    std::vector<int> use_of_;           // by position
    int kernels_ = 0;
    int launches_ = 0;
};

}  // namespace hipfuse
