#pragma once

#include <memory>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/backend/backend.hpp"
#include "src/runtime/signature.hpp"

namespace hipfuse {

/// A loaded kernel with all of its arguments that do not change between executions.
class Launch {
public:
    Launch(std::shared_ptr<const Function> function, const std::vector<ParameterSlot>& slots,
           const std::vector<Argument>& arguments, const LaunchShape& shape, std::span<const Part> parts,
           const Signature& signature, const Target& target);

    /// The pointers must have been checked.
    void run(std::span<void* const> pointers, void* workspace, void* status, void* stream, bool in_passes,
             bool by_parts) const;

    bool needs_status() const { return !status_.empty(); }

private:
    struct Patch {
        int offset = 0;
        int position = -1;  // or none, for the workspace
        int scalar_bytes = 0;
        std::uint64_t displacement = 0;
    };

    void run_groups(const LaunchShape& shape, std::byte* packed, void* stream) const;
    void run_passes(const LaunchShape& shape, std::byte* packed, void* stream, bool in_passes) const;

    std::shared_ptr<const Function> function_;
    LaunchShape shape_;
    std::int64_t max_groups_;
    std::vector<std::byte> packed_;
    std::vector<Patch> patches_;
    ParameterSlot first_group_;
    std::vector<ParameterSlot> status_;
    std::vector<std::pair<int, int>> copies_;  // positions, if the kernel does nothing but copy
    std::vector<Part> parts_;
    std::vector<ParameterSlot> weaves_;  // by body, but for the last
    std::vector<ParameterSlot> store_masks_;
    int passes_ = 0;
};

}  // namespace hipfuse
