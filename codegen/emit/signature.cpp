#include "codegen/emit/signature.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "codegen/emit/context.hpp"
#include "codegen/emit/prelude.hpp"

namespace hipfuse::emit {

Declaration declare(const Kernel& kernel, const Parameter& parameter) {
    using Kind = Parameter::Kind;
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
            pointer_name(parameter.index)};
}

void Signature::add(const Declaration& declaration) {
    declarations_.push_back(fmt::format("{} {}", declaration.type, declaration.name));
    unpacked_.push_back(fmt::format("HF_ARGUMENT({}, {})", declaration.type, source_.argument_bytes));
    has_slot_ = false;
}

void Signature::add_slot(int bytes, bool is_pointer) {
    source_.parameters.push_back({source_.argument_bytes, bytes, is_pointer, std::exchange(has_slot_, true)});
    source_.argument_bytes += bytes;
}

KernelSource Signature::finish(const Variant& variant, int lanes, std::string_view before,
                               const Writer& writer) && {
    std::string& text = source_.text = fmt::format("#define HF_PACK {}\n", variant.pack);
    if (variant.pack == 1) text += fmt::format("#define HF_WAVE {}\n", variant.wave);
    const bool is_for_amd = variant.backend == Backend::hip;
    if (is_for_amd) text += amd_macros(variant.amd, variant.fp8);
    text += prelude_text(writer.headers(), is_for_amd);
    text += fmt::format(
        "{}\nHF_KERNEL({}) {}void {}(\n    {} HF_GROUP_PARAMETER) {{\n{}}}\nHF_HOST_ENTRY({}, {})\n", before,
        lanes, variant.cluster > 1 ? fmt::format("HF_CLUSTER({}) ", variant.cluster) : "", source_.entry,
        fmt::join(declarations_, ",\n    "), writer.text(), source_.entry, fmt::join(unpacked_, ", "));
    return std::move(source_);
}

}  // namespace hipfuse::emit
