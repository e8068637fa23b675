#include "codegen/base/target.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"

namespace hipfuse {
namespace {

constexpr int kib = 1024;
constexpr int max_gpu_lanes = 1024;

struct AmdFamily {
    int wave_size;
    Fp8Encoding fp8;
    AmdInstructions instructions;
    bool has_features = false;  // sramecc and xnack
};

constexpr AmdFamily gcn = {64, Fp8Encoding::none, {}, true};
constexpr AmdFamily cdna2 = {64, Fp8Encoding::none, {.packed_float = true}, true};
constexpr AmdFamily cdna3 = {64, Fp8Encoding::fnuz, {.packed_float = true}, true};
constexpr AmdFamily cdna4 = {
    64, Fp8Encoding::ocp, {.packed_float = true, .bfloat16 = true, .nan_maximum = true}, true};
constexpr AmdFamily cdna5 = {
    32, Fp8Encoding::ocp, {.packed_float = true, .bfloat16 = true, .nan_maximum = true, .dpp_xor = true}};
constexpr AmdFamily rdna = {32, Fp8Encoding::none, {.dpp_xor = true}};
constexpr AmdFamily rdna4 = {32, Fp8Encoding::ocp, {.nan_maximum = true, .dpp_xor = true}};

struct AmdRow {
    const char* name;
    AmdFamily family;
    int compute_units;
    int lanes_per_unit;
    int register_kib;
    int shared_kib;
};

// From ROCm's GPU specifications and its table of data types. On RDNA a group runs on a pair of compute
// units, so the pair is the unit here, as it is in HIP's own count; a group may declare half of the pair's
// LDS. They have no figures for gfx1153 and gfx1250, whose sizes are assumed.
constexpr std::array amd_rows = {
    AmdRow{"gfx906", gcn, 60, 2560, 256, 64},        // MI50
    AmdRow{"gfx908", gcn, 120, 2560, 256, 64},       // MI100
    AmdRow{"gfx90a", cdna2, 110, 2048, 512, 64},     // one die of an MI250X
    AmdRow{"gfx942", cdna3, 304, 2048, 512, 64},     // MI300X
    AmdRow{"gfx950", cdna4, 256, 2048, 512, 160},    // MI355X
    AmdRow{"gfx1030", rdna, 80 / 2, 2048, 512, 64},  // RX 6900 XT
    AmdRow{"gfx1100", rdna, 96 / 2, 2048, 768, 64},  // RX 7900 XTX
    AmdRow{"gfx1101", rdna, 60 / 2, 2048, 768, 64},  // RX 7800 XT
    AmdRow{"gfx1102", rdna, 32 / 2, 2048, 512, 64},  // RX 7600
    AmdRow{"gfx1103", rdna, 12 / 2, 2048, 512, 64},  // Radeon 780M
    AmdRow{"gfx1150", rdna, 16 / 2, 2048, 512, 64},  // Radeon 890M
    AmdRow{"gfx1151", rdna, 40 / 2, 2048, 768, 64},  // Radeon 8060S
    AmdRow{"gfx1152", rdna, 8 / 2, 2048, 512, 64},   // Radeon 860M
    AmdRow{"gfx1153", rdna, 8 / 2, 2048, 512, 64},
    AmdRow{"gfx1200", rdna4, 32 / 2, 2048, 768, 64},  // RX 9060 XT
    AmdRow{"gfx1201", rdna4, 64 / 2, 2048, 768, 64},  // RX 9070 XT
    AmdRow{"gfx1250", cdna5, 256, 2048, 512, 64},
};

Target amd_target(const AmdRow& row) {
    return {.backend = Backend::hip,
            .name = row.name,
            .wave_size = row.family.wave_size,
            .max_lanes = max_gpu_lanes,
            .compute_units = row.compute_units,
            .lanes_per_unit = row.lanes_per_unit,
            .registers_per_unit = row.register_kib * kib / 4,
            .shared_bytes = row.shared_kib * kib,
            .max_groups = UINT32_MAX / max_gpu_lanes,  // HIP counts a launch's lanes in 32 bits
            .fp8 = row.family.fp8,
            .amd = row.family.instructions};
}

Target nvidia_target(std::string name, int compute_units, int lanes_per_unit, Fp8Encoding fp8) {
    return {.backend = Backend::cuda,
            .name = std::move(name),
            .wave_size = 32,
            .max_lanes = max_gpu_lanes,
            .compute_units = compute_units,
            .lanes_per_unit = lanes_per_unit,
            .registers_per_unit = 65536,
            .shared_bytes = 48 * kib,
            .max_groups = INT32_MAX,
            .fp8 = fp8};
}

Target with_clusters(Target target) {
    target.max_cluster = 8;
    target.early_launch = true;
    return target;
}

std::vector<Target> make_table() {
    std::vector<Target> table(amd_rows.size());
    std::ranges::transform(amd_rows, table.begin(), amd_target);
    table.push_back(nvidia_target("sm_80", 108, 2048, Fp8Encoding::none));                 // A100
    table.push_back(nvidia_target("sm_86", 82, 1536, Fp8Encoding::none));                  // RTX 3090
    table.push_back(nvidia_target("sm_89", 128, 1536, Fp8Encoding::ocp));                  // RTX 4090
    table.push_back(with_clusters(nvidia_target("sm_90", 132, 2048, Fp8Encoding::ocp)));   // H100 SXM
    table.push_back(with_clusters(nvidia_target("sm_100", 148, 2048, Fp8Encoding::ocp)));  // B200
    table.push_back(with_clusters(nvidia_target("sm_120", 170, 1536, Fp8Encoding::ocp)));  // RTX 5090
    return table;
}

const Target* find_row(std::string_view architecture) {
    const auto table = gpu_targets();
    const auto row = std::ranges::find(table, architecture, &Target::name);
    return row == table.end() ? nullptr : &*row;
}

/// Checks a suffix like ":xnack-:sramecc+", and puts it in LLVM's order so that one target has one name.
std::string canonical_features(std::string_view architecture, std::string_view suffix) {
    const auto row = std::ranges::find(amd_rows, architecture, &AmdRow::name);
    if (row == amd_rows.end() || !row->family.has_features) {
        fail(ErrorCode::INVALID_VALUE, "target '{0}{1}': {0} takes no features", architecture, suffix);
    }
    std::string canonical;
    for (const std::string feature : {":sramecc", ":xnack"}) {
        for (const char sign : {'+', '-'}) {
            if (suffix.find(feature + sign) == std::string_view::npos) continue;
            canonical += feature + sign;
            break;
        }
    }
    if (canonical.size() != suffix.size()) {
        fail(ErrorCode::INVALID_VALUE,
             "target '{0}{1}': the features of {0} are sramecc and xnack, each at most once and followed by "
             "+ or -",
             architecture, suffix);
    }
    return canonical;
}

}  // namespace

std::span<const Target> gpu_targets() {
    static constinit Lasting<std::vector<Target>> table;
    return table.get(make_table);
}

Target gpu_target(std::string_view name) {
    const std::string_view architecture = name.substr(0, name.find(':'));
    const Target* row = find_row(architecture);
    if (row == nullptr) {
        std::string known;
        for (const Target& target : gpu_targets()) known += target.name + ", ";
        fail(ErrorCode::INVALID_VALUE, "unknown target '{}': the targets are {}cpu", name, known);
    }
    Target target = *row;
    if (architecture != name)
        target.name += canonical_features(architecture, name.substr(architecture.size()));
    return target;
}

Target device_target(Backend backend, const DeviceFacts& facts) {
    if (const Target* row = find_row(facts.architecture)) return *row;
    if ((facts.wave_size != 32 && facts.wave_size != 64) || facts.compute_units < 1 ||
        facts.lanes_per_unit < max_gpu_lanes || facts.shared_bytes < 16 * kib) {
        fail(ErrorCode::INVALID_VALUE,
             "cannot use a {} that reports waves of {}, {} units of {} lanes and {} bytes of shared memory",
             facts.architecture, facts.wave_size, facts.compute_units, facts.lanes_per_unit,
             facts.shared_bytes);
    }
    // What a device does not report comes from the most modest row of its kind.
    Target target = gpu_target(backend == Backend::cuda ? "sm_80"
                               : facts.wave_size == 64  ? "gfx908"
                                                        : "gfx1030");
    target.name = facts.architecture;
    target.compute_units = facts.compute_units;
    target.lanes_per_unit = facts.lanes_per_unit;
    target.shared_bytes = std::min(target.shared_bytes, facts.shared_bytes);
    return target;
}

Target cpu_target(int simd_bytes) {
    // A fixed count keeps schedules, and so the order of every sum, independent of the number of threads.
    constexpr int nominal_units = 64;
    // Scratch blocks live on a worker's stack and should stay in the first level of cache.
    return {
        .name = "cpu", .compute_units = nominal_units, .shared_bytes = 32 * kib, .vector_bytes = simd_bytes};
}

}  // namespace hipfuse
