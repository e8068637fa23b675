#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "codegen/graph/graph_spec.hpp"

// What our graph files add to hipDNN's: the addressing nodes and our own modes. Only a file that has one of
// those states a version, so any other stays hipDNN's.
namespace hipfuse {

inline constexpr std::int64_t own_format_version = 1;
inline constexpr std::string_view own_version_key = "hipfuse_format_version";

/// The binary form's file identifier is "HF" and the version in two digits.
inline constexpr std::string_view own_identifier = "HF01";

/// The addressing nodes' types in JSON. The binary form numbers them in this order, from 1.
inline constexpr std::array<std::string_view, 6> addressing_types{"Reshape", "Permute", "Slice",
                                                                  "Concat",  "Gather",  "Scatter"};

/// The fields of all the addressing nodes.
struct AddressingFields {
    std::size_t type = 0;  // in addressing_types
    std::optional<std::int64_t> axis;
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> step;
    Dims order;
};

AddressingFields addressing_fields(const NodeSpec& node);

/// Gives the node its op. Fails if a field that it needs is missing.
void set_addressing(NodeSpec& node, const AddressingFields& fields);

bool needs_own_format(const GraphSpec& graph);

/// Fails on a version that this build cannot read.
void check_own_version(std::int64_t version);

/// For a file that states no version. hipDNN may come to give our names and numbers another meaning there.
void check_plain_hipdnn(const GraphSpec& graph);

}  // namespace hipfuse
