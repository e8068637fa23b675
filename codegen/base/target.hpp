#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hipfuse {

enum class Backend : std::uint8_t { hip, cuda, cpu };

/// The fp8 types that a machine's own instructions use. Kernels convert either kind on any target.
enum class Fp8Encoding : std::uint8_t { none, fnuz, ocp };

/// Instructions that only some AMD GPUs have. A kernel uses each if its compiler has it too.
struct AmdInstructions {
    bool packed_float = false;  // adds or multiplies two floats at once
    bool bfloat16 = false;      // converts to it
    bool nan_maximum = false;   // a maximum and a minimum that keep NaN
    bool dpp_xor = false;       // DPP pairs any lanes of a row; before gfx10 it has only some patterns
    bool operator==(const AmdInstructions&) const = default;
};

/// All that the compiler knows of a machine. Source and cuts depend on this row alone, never on a live card,
/// so a cache filled on a build machine serves every card of the architecture.
struct Target {
    Backend backend = Backend::cpu;
    std::string name;                     // "gfx942", "gfx90a:xnack-", "sm_90" or "cpu"
    int wave_size = 1;                    // lanes that can shuffle together
    int max_lanes = 1;                    // per group
    int compute_units = 1;                // of the architecture's usual card; a nominal count for a CPU
    int lanes_per_unit = 1;               // resident at full occupancy
    int registers_per_unit = 0;           // 32-bit vector registers, counted per lane
    int shared_bytes = 0;                 // that a group may declare
    int vector_bytes = 16;                // the widest access; on a CPU, one SIMD register
    int max_cluster = 1;                  // groups that can share their shared memory
    bool early_launch = false;            // a kernel may start while its predecessor drains
    std::int64_t max_groups = INT64_MAX;  // per launch, for groups of max_lanes
    Fp8Encoding fp8 = Fp8Encoding::none;
    AmdInstructions amd;
    bool operator==(const Target&) const = default;
};

/// The table of GPU architectures.
std::span<const Target> gpu_targets();

/// The row for a name like "gfx942", "gfx90a:xnack-" or "sm_90". Fails on one that is not known.
Target gpu_target(std::string_view name);

/// What a live device says of itself.
struct DeviceFacts {
    std::string architecture;  // like "gfx942" or "sm_90", with no features
    int wave_size = 0;
    int compute_units = 0;
    int lanes_per_unit = 0;
    int shared_bytes = 0;
};

/// The table's row for a device, or one made from its facts if the table has none.
Target device_target(Backend backend, const DeviceFacts& facts);

/// A CPU whose SIMD registers have this many bytes.
Target cpu_target(int simd_bytes);

}  // namespace hipfuse
