#include "src/cli/varying_dims.hpp"

#include <charconv>

#include "codegen/base/failure.hpp"
#include "src/runtime/uid_plan.hpp"

namespace hipfuse::cli {
namespace {

std::optional<std::int64_t> parse_integer(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Names are optional and need not be unique, so a uid will do too.
std::int64_t find_uid(const GraphSpec& graph, std::string_view name) {
    std::optional<std::int64_t> uid;
    for (const TensorSpec& tensor : graph.tensors) {
        if (tensor.name != name) continue;
        if (uid) fail(ErrorCode::INVALID_VALUE, "several tensors are named {:?}; give --vary a uid", name);
        uid = tensor.uid;
    }
    if (!uid) uid = parse_integer(name);
    if (!uid) fail(ErrorCode::INVALID_VALUE, "--vary names the tensor {:?}, which the graph lacks", name);
    return *uid;
}

VaryingDim parse_dim(const GraphSpec& graph, std::string_view text) {
    const std::size_t colon = text.rfind(':');  // a name may have colons of its own
    const bool has_name = colon != std::string_view::npos && colon > 0;
    const std::optional<std::int64_t> axis = has_name ? parse_integer(text.substr(colon + 1)) : std::nullopt;
    if (!axis) fail(ErrorCode::INVALID_VALUE, "--vary takes TENSOR:AXIS, like x:0, not {:?}", text);
    return {position_of(Signature(graph), find_uid(graph, text.substr(0, colon))), *axis};
}

}  // namespace

std::vector<std::shared_ptr<const KernelSource>> varying_sources(const CompiledGraph& compiled,
                                                                 const std::vector<std::string>& dims) {
    if (dims.empty()) return {};
    const GraphSpec& graph = compiled.graph;
    if (!graph.override_shape_enabled) {
        fail(ErrorCode::INVALID_VALUE, R"(--vary needs a graph with "is_override_shape_enabled": true)");
    }
    std::vector<VaryingDim> varying;
    varying.reserve(dims.size());
    for (const std::string& text : dims) varying.push_back(parse_dim(graph, text));
    const ShapeCompiler compiler(graph, compiled.target);
    return compiler.sources_for(compiler.matcher().symbols_of(varying));
}

}  // namespace hipfuse::cli
