#pragma once

#include "bench/measure.hpp"
#include "bench/table.hpp"

// The three kinds of run. Each shows its progress on stderr.
namespace hipfuse::bench {

/// Times and checks workloads on a device.
Report speed_report(std::span<const Workload> workloads, const std::shared_ptr<Device>& device,
                    const Method& method);

/// Compiles workloads for an AMD target and inspects their machine code, one row a kernel. `clang`
/// names a program to compile with, or is empty for hipRTC.
Report static_report(std::span<const Workload> workloads, const Target& target, const std::string& clang);

/// The time and memory that planning takes at 1,000 and 10,000 nodes, for the graphs with `filter` in their
/// names.
Report growth_report(const Target& target, const std::string& filter);

}  // namespace hipfuse::bench
