#pragma once

#include <span>
#include <unordered_map>

#include "codegen/program/launches.hpp"

namespace hipfuse {

/// Where each buffer lies in the workspace. Buffers that are never live together share bytes. Those of a
/// known size come first, and then a slot for each of the others.
struct Workspace {
    struct Place {
        std::int64_t offset = 0;
        int slot = -1;
        Extent bytes;
    };
    std::unordered_map<int, Place> places;  // by buffer
    std::int64_t fixed_bytes = 0;
    Extents slots;  // their bytes

    /// The start of each slot, and then the end of the workspace.
    Dims slot_starts(std::span<const std::int64_t> values) const;
};

Workspace lay_out_workspace(const GraphSpec& spec, const std::vector<Kernel>& kernels,
                            const std::vector<BoundKernel>& bound, std::span<const SharedLaunch> launches,
                            const Layouts& layouts);

}  // namespace hipfuse
