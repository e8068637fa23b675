#include "codegen/emit/emit.hpp"

#include <algorithm>

#include "codegen/emit/body.hpp"
#include "codegen/emit/context.hpp"
#include "codegen/emit/prelude.hpp"

namespace hipfuse {
namespace {

using Kind = Parameter::Kind;

std::pair<std::string, std::string> type_and_name(const Kernel& kernel, const Parameter& parameter) {
    std::string integer = fmt::format("hf::u{}", 8 * parameter.bytes);
    switch (parameter.kind) {
        case Kind::scalar: return {integer, fmt::format("s{}", parameter.index)};
        case Kind::number: return {integer, fmt::format("n{}", parameter.index)};
        case Kind::first_group: return {integer, "first_group"};
        case Kind::store_mask: return {integer, "store_mask"};
        case Kind::operand: break;
    }
    const Kernel::Operand& operand = kernel.operands[parameter.index];
    return {fmt::format("{}hf::u{}*", operand.is_written ? "" : "const ", 8 * size_of(operand.type)),
            emit::pointer_name(parameter.index)};
}

}  // namespace

std::vector<Parameter> parameters_of(const Kernel& kernel, const Variant& variant) {
    std::vector<Parameter> parameters;
    for (int id = 0; id < std::ssize(kernel.operands); ++id) {
        if (kernel.operands[id].buffer >= 0 && kernel.operands[id].shares < 0)
            parameters.push_back({Kind::operand, id, 8});
    }
    for (const Kernel::Step& step : kernel.body) {
        if (step.op == ir::Op::scalar)
            parameters.push_back({Kind::scalar, step.slot, std::max(size_of(step.type), 4), step.type});
    }
    for (int id = 0; id < variant.numbers; ++id)
        parameters.push_back({Kind::number, id, variant.index_bits / 8});
    if (variant.has_first_group) parameters.push_back({Kind::first_group, 0, variant.index_bits / 8});
    if (variant.passes > 0) parameters.push_back({Kind::store_mask, 0, 4});
    std::ranges::stable_sort(parameters, std::greater{}, &Parameter::bytes);  // so that none needs padding
    return parameters;
}

KernelSource emit_kernel(const Kernel& kernel, const Variant& variant) {
    KernelSource source{.entry = fmt::format("hipfuse_{}", variant.kind)};
    std::vector<std::string> declarations;
    std::vector<std::string> unpacked;
    for (const Parameter& parameter : parameters_of(kernel, variant)) {
        const auto [type, name] = type_and_name(kernel, parameter);
        declarations.push_back(fmt::format("{} {}", type, name));
        unpacked.push_back(fmt::format("HF_ARGUMENT({}, {})", type, source.argument_bytes));
        source.parameters.push_back(
            {source.argument_bytes, parameter.bytes, parameter.kind == Kind::operand});
        source.argument_bytes += parameter.bytes;
    }

    emit::Writer writer;
    writer.require("lanes.hpp");
    if (variant.numbers > 0) writer.require("quotient.hpp");
    emit::print_body(kernel, variant, writer);

    source.text = fmt::format("#define HF_PACK {}\n", variant.pack);
    if (variant.pack == 1) source.text += fmt::format("#define HF_WAVE {}\n", variant.wave);
    const bool is_for_amd = variant.backend == Backend::hip;
    if (is_for_amd) source.text += emit::amd_macros(variant.amd, variant.fp8);
    source.text += emit::prelude_text(writer.headers(), is_for_amd);
    source.text += fmt::format(
        "\nHF_KERNEL({}) {}void {}(\n    {} HF_GROUP_PARAMETER) {{\n{}}}\nHF_HOST_ENTRY({}, {})\n",
        variant.lanes, variant.cluster > 1 ? fmt::format("HF_CLUSTER({}) ", variant.cluster) : "",
        source.entry, fmt::join(declarations, ",\n    "), writer.text(), source.entry,
        fmt::join(unpacked, ", "));
    return source;
}

}  // namespace hipfuse
