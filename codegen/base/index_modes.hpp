#pragma once

#include <algorithm>
#include <array>
#include <hipfuse/enums.hpp>
#include <string_view>

// The names that files, printed graphs and Python have for the options of gathers, scatters and pads.
namespace hipfuse {

template <class Mode>
struct NamedMode {
    Mode mode;
    std::string_view name;
};

inline constexpr std::array<NamedMode<OutOfRange>, 2> out_of_range_rules{{
    {OutOfRange::ERROR, "error"},
    {OutOfRange::SKIP, "skip"},
}};

inline constexpr std::array<NamedMode<PadMode>, 5> pad_modes{{
    {PadMode::CONSTANT, "constant"},
    {PadMode::EDGE, "edge"},
    {PadMode::REFLECT, "reflect"},
    {PadMode::SYMMETRIC, "symmetric"},
    {PadMode::WRAP, "wrap"},
}};

/// Null for NOT_SET and for numbers that name no mode.
inline const NamedMode<OutOfRange>* find_mode(OutOfRange mode) {
    const auto* row = std::ranges::find(out_of_range_rules, mode, &NamedMode<OutOfRange>::mode);
    return row == out_of_range_rules.end() ? nullptr : row;
}
inline const NamedMode<PadMode>* find_mode(PadMode mode) {
    const auto* row = std::ranges::find(pad_modes, mode, &NamedMode<PadMode>::mode);
    return row == pad_modes.end() ? nullptr : row;
}

}  // namespace hipfuse
