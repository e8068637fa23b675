#include "codegen/base/text.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace hipfuse {
namespace {

/// The bytes of the character that the text starts with, or 0 if it is a control or is not UTF-8.
std::size_t harmless_bytes(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) return 0;
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char letter : text.substr(1, length - 1)) {
        if ((letter & 0xc0) != 0x80) return 0;
        code = code << 6 | (letter & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> least = {0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are controls
    const bool is_character =
        code >= least[length - 2] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    const bool rearranges = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_character && !rearranges ? length : 0;
}

}  // namespace

std::string format_bytes(std::uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
    double value = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.1f} {}", value, units[unit]);
}

std::string format_count(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string printable(std::string_view text, std::string_view kept) {
    std::string result;
    while (!text.empty()) {
        const std::size_t bytes = kept.find(text[0]) != std::string_view::npos ? 1 : harmless_bytes(text);
        result += bytes > 0 ? std::string(text.substr(0, bytes))
                            : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(bytes > 0 ? bytes : 1);
    }
    return result;
}

}  // namespace hipfuse
