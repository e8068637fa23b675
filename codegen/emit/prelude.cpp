#include "codegen/emit/prelude.hpp"

#include <algorithm>
#include <stdexcept>

namespace hipfuse::emit {
namespace {

void paste(std::string_view name, std::set<std::string_view>& pasted, std::string& text) {
    if (!pasted.insert(name).second) return;
    const auto file = std::ranges::find(prelude_files(), name, &EmbeddedFile::name);
    if (file == prelude_files().end()) throw std::logic_error("the prelude has no " + std::string(name));

    constexpr std::string_view include = "#include \"";
    for (std::string_view rest = file->text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        const std::size_t start = line.find_first_not_of(' ');
        if (line.starts_with(include)) {
            paste(line.substr(include.size(), line.rfind('"') - include.size()), pasted, text);
        } else if (start != std::string_view::npos && !line.substr(start).starts_with("//") &&
                   line != "#pragma once") {
            text.append(line) += '\n';
        }
    }
}

}  // namespace

std::string prelude_text(const std::set<std::string>& headers, bool is_for_amd) {
    std::set<std::string_view> pasted;
    for (const EmbeddedFile& file : prelude_files()) {
        if (!is_for_amd && file.name.starts_with("amd_")) pasted.insert(file.name);
    }
    std::string text;
    for (const std::string& header : headers) paste(header, pasted, text);
    return text;
}

std::string amd_macros(const AmdInstructions& instructions, Fp8Encoding fp8) {
    std::string text;
    if (instructions.packed_float) text += "#define HF_TARGET_PACKED_FLOAT\n";
    if (instructions.bfloat16) text += "#define HF_TARGET_BFLOAT16\n";
    if (instructions.nan_maximum) text += "#define HF_TARGET_NAN_MAXIMUM\n";
    if (instructions.dpp_xor) text += "#define HF_TARGET_DPP_XOR\n";
    if (fp8 == Fp8Encoding::fnuz) text += "#define HF_TARGET_FP8_IS_FNUZ true\n";
    if (fp8 == Fp8Encoding::ocp) text += "#define HF_TARGET_FP8_IS_FNUZ false\n";
    return text;
}

}  // namespace hipfuse::emit
