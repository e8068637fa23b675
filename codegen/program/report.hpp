#pragma once

#include "codegen/program/binding.hpp"

namespace hipfuse {

/// Describes each kernel in the user's terms.
std::vector<KernelReport> report_kernels(const GraphSpec& spec, const FusedGraph& fused,
                                         const std::vector<BoundKernel>& bound);

/// The report of a launch that these kernels share.
KernelReport report_joint(std::span<const KernelReport> parts, int bodies);

}  // namespace hipfuse
