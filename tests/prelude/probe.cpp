#include "tests/prelude/probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "codegen/base/embedded_file.hpp"
#include "tests/backend/support.hpp"

namespace hipfuse {
std::span<const EmbeddedFile> prelude_files();
}

namespace hipfuse::testing {
namespace {

constexpr std::size_t group_elements = 64;
constexpr int most_operands = 5;

/// The result's column comes first in `memory`, then the operands'.
struct Arguments {
    void* memory;
    std::int64_t column_bytes;
    std::int64_t expression;
};

constexpr const char* kernel_head = R"(
using namespace hf;
#define COLUMN(T, n) reinterpret_cast<T*>(memory + (n) * column_bytes)[at]
#ifdef HF_HOST
struct Arguments { u8* memory; i64 column_bytes, expression; };
extern "C" void probe(const Arguments* arguments, i64 first, i64 end) {
    const auto [memory, column_bytes, expression] = *arguments;
    for (i64 at = first * 64 / HF_PACK; at < end * 64 / HF_PACK; ++at)
#else
HF_KERNEL(64) void probe(u8* memory, i64 column_bytes, i64 expression) {
    const u32 at = HF_GROUP * 64 + lane_id();
#endif
    switch (expression) {
)";

const char* name_of(Register held_in) {
    constexpr std::array names{"F32", "F64", "I32", "I64", "U32", "U64"};
    return names.at(static_cast<std::size_t>(held_in));
}

void paste(std::string_view header, std::set<std::string_view>& pasted, std::string& text) {
    if (!pasted.insert(header).second) return;
    const auto file = std::ranges::find(prelude_files(), header, &EmbeddedFile::name);
    if (file == prelude_files().end()) fail(ErrorCode::INVALID_VALUE, "the prelude has no {}", header);
    constexpr std::string_view directive = "#include \"";
    for (std::string_view rest = file->text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        rest.remove_prefix(line.size());
        if (line.starts_with(directive)) {
            paste(line.substr(directive.size(), line.rfind('"') - directive.size()), pasted, text);
        } else if (line != "#pragma once\n") {
            text += line;
        }
    }
}

}  // namespace

std::vector<Flavour> cpu_flavours() {
    const int floats = resolve_target("cpu").vector_bytes / 4;
    std::vector<std::string> hidden{"__AVX512VL__", "__AVX2__", "__AVX__", "__FMA__", "__F16C__"};
    std::vector<Flavour> flavours{{"scalars", "cpu"},
                                  {"a register of floats", "cpu", floats},
                                  {"a register of doubles", "cpu", floats / 2},
                                  {"SSE2", "cpu", 4, hidden}};
    hidden.emplace_back("__SSE2__");
    flavours.push_back({"portable", "cpu", 2, hidden});
    return flavours;
}

std::vector<Flavour> gpu_flavours() {
    const auto device = open_device();
    if (device->target().backend == Backend::cpu) skip("there is no GPU");
    return {{device->model(), device->name()}};
}

KernelSource probe_source(const std::vector<Expression>& expressions, const Flavour& flavour) {
    std::string text = fmt::format("#define HF_PACK {}\n", flavour.pack);
    if (flavour.device != "cpu") text += "#define HF_WAVE 32\n";
    for (const std::string& feature : flavour.hidden_features) text += "#undef " + feature + "\n";
    std::set<std::string_view> pasted;
    paste("lanes.hpp", pasted, text);
    for (const Expression& expression : expressions) paste(expression.header, pasted, text);

    text += kernel_head;
    for (std::size_t i = 0; i < expressions.size(); ++i) {
        const Expression& expression = expressions[i];
        text += fmt::format("case {}: {{\n", i);
        for (int n = 0; n < most_operands; ++n) {
            if (expression.text.find(fmt::format("x{}", n)) == std::string::npos) continue;
            text += fmt::format("const auto x{} = COLUMN({}, {});\n", n, name_of(expression.operands), n + 1);
        }
        text += fmt::format("COLUMN({}, 0) = {};\nbreak; }}\n", name_of(expression.result), expression.text);
    }
    return {text + "}}\n", "probe", {{0, 8, true}, {8, 8, false}, {16, 8, false}}, sizeof(Arguments)};
}

Probe::Probe(std::vector<Expression> expressions, Flavour flavour)
    : expressions_(std::move(expressions)),
      flavour_(std::move(flavour)),
      device_(open_device(flavour_.device)) {
    const KernelSource source = probe_source(expressions_, flavour_);
    function_ = device_->load(source, device_->compiler().compile(source));
}

Column Probe::evaluate(std::size_t expression, const std::vector<Column>& operands) const {
    const std::size_t count = operands.at(0).size();
    const std::size_t groups = (count + group_elements - 1) / group_elements;
    const std::size_t column_bytes = groups * group_elements * sizeof(std::uint64_t);
    std::vector<char> staged(column_bytes * (operands.size() + 1), '\x55');
    const std::size_t operand_size = size_of(expressions_[expression].operands);
    for (std::size_t n = 0; n < operands.size(); ++n) {
        for (std::size_t i = 0; i < count; ++i)
            std::memcpy(&staged[(n + 1) * column_bytes + i * operand_size], &operands[n][i], operand_size);
    }

    const Arguments arguments{device_->allocate(staged.size()), static_cast<std::int64_t>(column_bytes),
                              static_cast<std::int64_t>(expression)};
    device_->upload(arguments.memory, staged.data(), staged.size(), nullptr);
    function_->launch({.groups = static_cast<std::int64_t>(groups), .lanes = group_elements}, &arguments,
                      nullptr);
    device_->download(staged.data(), arguments.memory, column_bytes, nullptr);
    device_->release(arguments.memory);

    Column result(count);
    const std::size_t result_size = size_of(expressions_[expression].result);
    for (std::size_t i = 0; i < count; ++i) std::memcpy(&result[i], &staged[i * result_size], result_size);
    return result;
}

std::vector<Probe> make_probes(const std::vector<Expression>& expressions,
                               const std::vector<Flavour>& flavours) {
    std::vector<Probe> probes;
    probes.reserve(flavours.size());
    for (const Flavour& flavour : flavours) probes.emplace_back(expressions, flavour);
    return probes;
}

}  // namespace hipfuse::testing
