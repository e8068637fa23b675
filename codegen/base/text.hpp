#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hipfuse {

/// Like "512 B" or "1.5 MiB".
std::string format_bytes(std::uint64_t bytes);

/// Like "1 kernel" or "2 kernels".
std::string format_count(std::uint64_t count, std::string_view one, std::string_view many);

/// A user's text with its control characters, but for `kept`, as \xNN, so that it cannot steer a terminal.
/// So are bytes that are not UTF-8, and the marks that reorder a line.
std::string printable(std::string_view text, std::string_view kept = {});

}  // namespace hipfuse
