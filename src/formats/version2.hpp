#pragma once

#include <string>
#include <string_view>

#include "codegen/base/index_modes.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "src/formats/json_scanner.hpp"

// Version 2 of our graph files: one document, as JSON or as MessagePack. It follows each op's own list of
// attributes and the tables of modes and types, so it has no code for any one of them.
namespace hipfuse {

/// Without the binary form's header.
std::string write_version2(const GraphSpec& graph, Encoding encoding);
/// The same, less the extents that a reader would find from the dims alone.
std::string write_plainest_version2(const GraphSpec& graph, Encoding encoding);
GraphSpec parse_version2(std::string_view document, Encoding encoding);

// The table of each enumeration that an attribute may have. Its rows have a `mode` and a `name`.
inline auto rows_of(PointwiseMode /*any*/) { return pointwise_modes(); }
inline auto rows_of(ReductionMode /*any*/) { return reduction_modes(); }
inline auto rows_of(OutOfRange /*any*/) { return std::span<const NamedMode<OutOfRange>>(out_of_range_rules); }
inline auto rows_of(PadMode /*any*/) { return std::span<const NamedMode<PadMode>>(pad_modes); }

/// The word for an enumerator that has no row, like NOT_SET, and whose number is 0.
inline constexpr std::string_view unset_word = "unset";

}  // namespace hipfuse
