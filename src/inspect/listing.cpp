#include "src/inspect/listing.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "codegen/base/failure.hpp"
#include "src/backend/hip/rocm.hpp"
#include "src/backend/os/library.hpp"
#include "src/backend/os/process.hpp"

namespace hipfuse::inspect {
namespace {

using Kind = Operand::Kind;

std::int64_t number_at(const std::string& text, std::size_t at) {
    return static_cast<std::int64_t>(std::strtoull(&text[at], nullptr, 0));
}

Operand read_operand(const std::string& text) {
    for (const auto& [name, number] : {std::pair("vcc", vcc_register), {"exec", exec_register}}) {
        if (!text.starts_with(name)) continue;
        return {Kind::scalar, number + (text.ends_with("_hi") ? 1 : 0), text == name ? 2 : 1};
    }
    if (text == "null") return {Kind::number};
    const std::size_t digit = text.find_first_of("0123456789");
    if (digit == std::string::npos) return {};
    std::string prefix = text.substr(0, digit);
    if (prefix.empty() || prefix == "-")
        return text.find('.') == std::string::npos ? Operand{Kind::number, number_at(text, 0)} : Operand{};

    Operand operand{.value = number_at(text, digit)};
    if (prefix.ends_with('[')) {
        prefix.pop_back();
        operand.words = static_cast<int>(number_at(text, text.find(':') + 1) - operand.value + 1);
    }
    if (prefix == "ttmp") operand.value += first_trap_register;
    if (prefix == "s" || prefix == "ttmp") operand.kind = Kind::scalar;
    if (prefix == "v") operand.kind = Kind::vector;
    if (text.ends_with(".l") || text.ends_with(".h")) operand.bits = 16;
    if (text.ends_with(".h")) operand.shift = 16;
    return operand;
}

/// SDWA names a byte or a half of a source, as in "src0_sel:BYTE_1".
void select_parts(Operation& operation) {
    const bool has_second = operation.modifiers.find("src1_sel") != std::string::npos;
    for (const std::size_t source : {0, 1}) {
        for (const auto& [part, bits] : {std::pair("BYTE_", 8), {"WORD_", 16}}) {
            const std::string name = fmt::format("src{}_sel:{}", source, part);
            if (operation.modifiers.find(name) == std::string::npos) continue;
            const std::size_t first = has_second && operation.operands.size() > 3 &&
                                              operation.mnemonic.find("_co") != std::string::npos
                                          ? 2
                                          : 1;
            Operand& operand = operation.operands.at(first + source);
            operand.bits = bits;
            operand.shift = bits * static_cast<int>(modifier_value(operation, name));
        }
    }
}

Operation read_operation(const std::string& text) {
    std::istringstream words(text);
    Operation operation;
    words >> operation.mnemonic;
    for (const std::string_view mark : {"_dpp", "_sdwa", "_e32", "_e64", "_dual"}) {
        if (const std::size_t at = operation.mnemonic.find(mark); at != std::string::npos)
            operation.mnemonic.erase(at, mark.size());
    }
    for (std::string word; words >> word;) {
        const bool is_last = !word.ends_with(',');
        if (!is_last) word.pop_back();
        operation.operands.push_back(read_operand(word));
        if (is_last) break;
    }
    std::getline(words, operation.modifiers);
    select_parts(operation);
    return operation;
}

}  // namespace

std::string find_disassembler() {
    const std::string libraries = folder_of(hip::find_rocm().rtc);
    std::vector<std::string> names = {libraries + "/llvm/bin/llvm-objdump",
                                      libraries + "/../llvm/bin/llvm-objdump"};
    for (const std::string& path : matching_paths("/usr/bin/llvm-objdump-[0-9]*")) names.push_back(path);
    names.emplace_back("llvm-objdump");
    std::string path = find_program(names);
    if (path.empty())
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "llvm-objdump was not found: install llvm-19 or later");
    return path;
}

Listing disassemble(std::string_view binary) {
    return read_listing(run_program({find_disassembler(), "--disassemble", "-"}, binary));
}

Listing read_listing(const std::string& text) {
    std::istringstream lines(text);
    Listing listing;
    for (std::string line; std::getline(lines, line);) {
        const std::size_t comment = line.rfind("//");
        if (!line.starts_with('\t') || comment == std::string::npos) continue;
        Instruction instruction{std::strtoull(&line[comment + 2], nullptr, 16)};
        line.resize(std::min(comment, line.find("/*")));
        const std::size_t second = line.find("::");
        instruction.operations.push_back(read_operation(line.substr(0, second)));
        if (second != std::string::npos)
            instruction.operations.push_back(read_operation(line.substr(second + 2)));
        if (instruction.mnemonic() == ".long" || instruction.mnemonic() == "<unknown>") {
            fail(ErrorCode::HIPDNN_BACKEND_ERROR,
                 "llvm-objdump cannot decode this architecture: install a newer LLVM");
        }
        listing.push_back(std::move(instruction));
    }
    return listing;
}

std::int64_t modifier_value(const Operation& operation, std::string_view name) {
    const std::size_t at = operation.modifiers.find(name);
    return at == std::string::npos ? 0 : number_at(operation.modifiers, at + name.size());
}

}  // namespace hipfuse::inspect
