#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "codegen/graph/graph_spec.hpp"

// The versions of our graph files. Version 1 adds the addressing nodes and some modes to hipDNN's forms, and
// is closed. Version 2 holds any graph. A file has the lowest that will do, and none if it is plain hipDNN.
namespace hipfuse {

inline constexpr std::int64_t newest_format_version = 2;
inline constexpr std::string_view own_version_key = "hipfuse_format_version";

/// The binary form's file identifier is "HF" and the version in two digits.
inline constexpr std::string_view version1_identifier = "HF01";
/// It has the identifier where a FlatBuffer does, after what passes for a root's offset.
inline constexpr std::string_view version2_header("\x08\0\0\0HF02", 8);

/// The addressing nodes' types in JSON. The binary form numbers them in this order, from 1.
inline constexpr std::array<std::string_view, 6> addressing_types{"Reshape", "Permute", "Slice",
                                                                  "Concat",  "Gather",  "Scatter"};

/// The fields of all the addressing nodes of version 1.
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

/// 0 for a plain hipDNN graph. A literal counts as a constant.
int lowest_format_version(const GraphSpec& graph);

/// Fails on a version that this build cannot read.
void check_own_version(std::int64_t version);

/// For a file that states no version. hipDNN may come to give our names and numbers another meaning there.
void check_plain_hipdnn(const GraphSpec& graph);

}  // namespace hipfuse
