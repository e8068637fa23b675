#pragma once

#include <string>
#include <vector>

#include "codegen/compile.hpp"

namespace hipfuse::cli {

inline constexpr const char* target_help =
    "Like gfx942, sm_90 or cpu; by default, that of the default device";

/// A graph file, fused for a target.
struct CompiledGraph {
    GraphSpec graph;
    Target target;
    Program program;

    std::vector<const KernelSource*> sources() const;
};

/// An empty name means the default device's target.
CompiledGraph compile_file(const std::string& path, const std::string& target_name);

}  // namespace hipfuse::cli
