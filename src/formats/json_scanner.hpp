#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "src/formats/json_record.hpp"

namespace hipfuse {

using RecordSink = std::function<void(const JsonRecord&)>;

enum class Encoding : std::uint8_t { json, message_pack };

/// Only version 2 has symbols. Without that sink, they and every other list that hipDNN lacks are skipped.
struct RecordSinks {
    RecordSink on_tensor;
    RecordSink on_node;
    RecordSink on_symbol;
};

/// Passes on each tensor, node and symbol of a graph's document as it ends, and returns the graph's own
/// fields. A node's "inputs", "outputs" and "attributes" objects count as part of the node. No tree is built,
/// since that of a 64 MiB file can take gigabytes.
JsonRecord scan_graph(std::string_view document, Encoding encoding, const RecordSinks& sinks);

}  // namespace hipfuse
