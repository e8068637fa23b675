#include "codegen/graph/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>

#include "codegen/base/index_modes.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/extents.hpp"

namespace hipfuse {
namespace {

std::string text_of(const Extent& extent) { return to_text(extent); }
std::string text_of(const Dims& dims) { return describe(dims); }

std::string text_of(const Extents& extents) {
    std::vector<std::string> parts;
    for (const Extent& extent : extents) parts.push_back(to_text(extent));
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

template <class Attribute>
std::string text_of(const Attribute& attribute) {
    if constexpr (requires { attribute.has_value(); }) {
        return attribute ? text_of(*attribute) : "";
    } else if constexpr (requires { find_mode(attribute); }) {
        return find_mode(attribute) != nullptr ? std::string(find_mode(attribute)->name) : "";
    } else if constexpr (std::is_same_v<Attribute, bool>) {
        return attribute ? "true" : "";
    } else {
        return fmt::format("{}", attribute);
    }
}

std::string text_of(const Constant& constant) {
    switch (constant.type) {
        case DataType::FLOAT: return text_of(constant_as<float>(constant));
        case DataType::DOUBLE: return text_of(constant_as<double>(constant));
        case DataType::INT32: return text_of(constant_as<std::int32_t>(constant));
        case DataType::INT64: return text_of(constant_as<std::int64_t>(constant));
        default: return fmt::format("{} {:#x}", find_type(constant.type)->name, constant.bits);
    }
}

std::string declaration(const GraphSpec& graph, int id) {
    const TensorSpec& tensor = graph.tensors[id];
    return fmt::format("t{}: {}{}", id, find_type(tensor.type)->name, text_of(shape_of(tensor)));
}

std::string place_of(const TensorSpec& tensor) {
    return fmt::format("{:?} strides {}", tensor.name, describe(tensor.strides));
}

std::string origin_of(const TensorSpec& tensor) {
    if (tensor.is_runtime_scalar) return fmt::format("scalar {:?}", tensor.name);
    if (tensor.size) return "size " + to_text(*tensor.size);
    if (tensor.constant) return (tensor.is_literal ? "literal " : "constant ") + text_of(*tensor.constant);
    return "input " + place_of(tensor);
}

std::string operation_of(const NodeSpec& node) {
    std::string text;
    std::visit(
        [&]<class Op>(const Op& op) {
            text = Op::kind;
            Op::attributes(op, [&](std::string_view name, const auto& attribute) {
                const std::string value = text_of(attribute);
                if (!value.empty()) text += name == "mode" ? " " + value : fmt::format(" {}={}", name, value);
            });
        },
        node.op);
    text += fmt::format(" t{}", fmt::join(node.inputs, ", t"));
    if (!is_addressing(node)) text += fmt::format(" in {}", find_type(node.compute_type)->name);
    return text;
}

}  // namespace

std::string print_graph(const GraphSpec& graph) {
    std::string text;
    for (std::size_t id = 0; id < graph.symbols.size(); ++id) {
        const Symbol& symbol = graph.symbols[id];
        text += fmt::format("s{} = {}", id, symbol.hint);
        text += symbol.most < Symbol::unbounded ? fmt::format(", at most {}\n", symbol.most) : "\n";
    }
    for (const Guard& guard : graph.guards) text += fmt::format("guard {}\n", to_text(guard));

    const std::vector<TensorRole> roles = tensor_roles(graph);
    for (int id = 0; id < std::ssize(roles); ++id) {
        if (roles[id] == TensorRole::input || roles[id] == TensorRole::runtime_scalar ||
            roles[id] == TensorRole::constant)
            text += fmt::format("{} = {}\n", declaration(graph, id), origin_of(graph.tensors[id]));
    }
    for (const NodeSpec& node : graph.nodes) {
        const TensorSpec& output = graph.tensors[node.output];
        text += fmt::format("{} = {}{}\n", declaration(graph, node.output), operation_of(node),
                            output.is_virtual ? "" : " -> output " + place_of(output));
    }
    return text;
}

}  // namespace hipfuse
