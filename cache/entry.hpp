#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "cache/key.hpp"

// The bytes of one cache file: a header with a version and a checksum, then a FlatBuffer.
namespace hipfuse::cache {

inline constexpr std::size_t max_entry_bytes = std::size_t{256} << 20;

struct Entry {
    Key key;
    std::string name;      // for listings
    std::string producer;  // the compiler's identity
    std::string payload;
    bool operator==(const Entry&) const = default;
};

class UnsoundEntry : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

std::string encode_entry(const Entry& entry);

/// Puts the header before a body.
std::string seal_entry(std::string_view body);

/// Throws UnsoundEntry, with the reason, on anything that encode_entry did not write.
Entry decode_entry(std::string_view bytes);

}  // namespace hipfuse::cache
