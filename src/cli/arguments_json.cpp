#include "src/cli/arguments_json.hpp"

namespace hipfuse::cli {
namespace {

Json value_json(const GraphSpec& graph, const Argument& argument, const ParameterSlot& slot) {
    switch (argument.kind) {
        case Argument::Kind::tensor:
            return {{"kind", "tensor"},
                    {"uid", graph.tensors[argument.tensor].uid},
                    {"pointer_offset", static_cast<std::int64_t>(argument.value)},
                    {"written", argument.is_written}};
        case Argument::Kind::workspace:
            return {
                {"kind", "workspace"}, {"pointer_offset", argument.value}, {"written", argument.is_written}};
        case Argument::Kind::runtime_scalar:
            return {{"kind", "runtime_scalar"}, {"uid", graph.tensors[argument.tensor].uid}};
        case Argument::Kind::first_group: return {{"kind", "first_group"}};
        case Argument::Kind::status: return {{"kind", "status"}};
        case Argument::Kind::fault_code:
        case Argument::Kind::weave:
        case Argument::Kind::constant:
        case Argument::Kind::store_mask: break;  // a launch from a manifest writes every output at once
    }
    return {{"kind", "constant"}, {"value", argument.value & (UINT64_MAX >> (64 - 8 * slot.size))}};
}

}  // namespace

Json arguments_json(const GraphSpec& graph, const ProgramKernel& kernel) {
    Json arguments = Json::array();
    for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
        const ParameterSlot& slot = kernel.source.parameters[i];
        arguments.push_back({{"offset", slot.offset}, {"size", slot.size}});
        if (slot.continues) arguments.back()["continues"] = true;
        arguments.back().update(value_json(graph, kernel.arguments[i], slot));
    }
    return arguments;
}

}  // namespace hipfuse::cli
