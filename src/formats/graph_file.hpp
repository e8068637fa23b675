#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "codegen/graph/graph_spec.hpp"

// Graph files, as JSON and as binary: hipDNN's, and every version of ours.
namespace hipfuse {

/// The graph as it is written, valid or not. Only the form and the uids that nodes name are checked.
GraphSpec parse_graph_json(std::string_view text);
GraphSpec parse_graph_binary(std::string_view bytes);

/// The resolved graph.
GraphSpec read_graph_json(std::string_view text);
GraphSpec read_graph_binary(std::string_view bytes);

/// The graph need not be resolved, but its modes and types must be known ones.
std::string write_graph_json(const GraphSpec& graph);
std::string write_graph_binary(const GraphSpec& graph);

/// The resolved graph, from either form. Messages name the file.
GraphSpec read_graph_file(const std::filesystem::path& path);

}  // namespace hipfuse
