#pragma once

#include <cstdint>
#include <hipfuse/enums.hpp>
#include <span>
#include <string_view>

namespace hipfuse {

/// The compute types that a mode accepts. Each of the first four includes those before it.
enum class ComputeDomain : std::uint8_t {
    floating,  // float, double, half, bfloat16
    integer,   // int32, int64, uint32, uint64
    boolean,
    any,   // the mode skips the compute type
    bits,  // the four integer types alone
};

/// The parameters that a mode reads. If any is set, the formula gets all of them after its operands.
enum class ParameterSet : std::uint8_t {
    none,
    relu,      // lower clip, upper clip, slope
    elu,       // alpha
    swish,     // beta
    softplus,  // beta
};

struct ModeInfo {
    PointwiseMode mode;
    std::string_view name;  // also the name of its formula in the prelude's namespace hf::op
    int arity;
    ComputeDomain domain;
    ParameterSet parameters;
    bool is_predicate;           // gives 1 or 0
    int cost;                    // rough count of instructions in float
    std::string_view header;     // the prelude file with the formula
    bool takes_bundles = false;  // the formula is long and, in float, has no comparison: see bundle.hpp
};

struct ReductionInfo {
    ReductionMode mode;
    std::string_view name;
    ComputeDomain domain;
    bool gives_index = false;  // a position among the reduced elements, which skips the compute type
};

std::span<const ModeInfo> pointwise_modes();
std::span<const ReductionInfo> reduction_modes();

/// Null for NOT_SET and for numbers that name no mode.
const ModeInfo* find_mode(PointwiseMode mode);
const ReductionInfo* find_mode(ReductionMode mode);

/// Whether a mode only repeats one pointwise mode, and so can scan too.
constexpr bool is_combiner(ReductionMode mode) {
    return mode >= ReductionMode::ADD && mode <= ReductionMode::MAX;
}

bool allows_compute_type(ComputeDomain domain, DataType type);

}  // namespace hipfuse
