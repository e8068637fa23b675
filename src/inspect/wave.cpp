#include "src/inspect/wave.hpp"

#include <bit>

#include "src/inspect/machine_code.hpp"

namespace hipfuse::inspect {
namespace {

using Form = IntegerRule::Form;
using Kind = Operand::Kind;

constexpr std::size_t vector_registers = 256;

/// Whether a vector operation's second operand takes a bit from each lane.
bool gives_carries(const Operation& operation) {
    return mentions_any(operation.mnemonic, {"_co_", "v_mad_u64", "v_mad_i64", "v_div_scale"});
}

}  // namespace

Wave::Wave(int size, int active_lanes) : size_(size), vectors_(vector_registers * size) {
    write(mask_at(exec_register), extended(~0ULL, active_lanes, false));
}

Wave::Value Wave::read(const Operand& operand, int lane) const {
    if (operand.kind == Kind::other) return {};
    auto value = static_cast<std::uint64_t>(operand.value);
    if (operand.kind != Kind::number) {
        value = 0;
        for (std::int64_t at = operand.value + operand.words; at-- > operand.value;) {
            const auto& word =
                operand.kind == Kind::scalar ? scalars_.at(at) : vectors_.at(at * size_ + lane);
            if (!word) return {};
            value = value << 32 | *word;
        }
    }
    return operand.bits == 0 ? value : extended(value >> operand.shift, operand.bits, false);
}

void Wave::write(const Operand& operand, Value value, int lane) {
    if (operand.kind != Kind::scalar && operand.kind != Kind::vector) return;
    for (std::int64_t at = operand.value; at < operand.value + operand.words; ++at) {
        auto& word = operand.kind == Kind::scalar ? scalars_.at(at) : vectors_.at(at * size_ + lane);
        if (!value) {
            word.reset();
            continue;
        }
        const std::uint32_t part = operand.bits == 0 ? ~0U : ((1U << operand.bits) - 1) << operand.shift;
        word = (word.value_or(0) & ~part) | (static_cast<std::uint32_t>(*value << operand.shift) & part);
        *value >>= 32;
    }
}

std::uint64_t Wave::mask(int first_register) {
    const Value bits = read(mask_at(first_register));
    return bits ? *bits : extended(draw_(), size_, false);
}

Wave::Value Wave::apply(const IntegerRule& rule, const Operation& operation, std::size_t first_source,
                        Value truth, int lane) const {
    if (rule.apply == nullptr || (rule.takes_truth && !truth)) return {};
    const std::size_t count =
        std::min<std::size_t>(operation.operands.size() - first_source, rule.takes_truth ? 2 : 3);
    std::array<std::uint64_t, 3> values{0, 0, truth.value_or(0)};
    for (std::size_t id = 0; id < count; ++id) {
        const Value value = read(operation.operands[first_source + id], lane);
        if (!value && rule.form != Form::choice) return {};
        // A choice is known if the side that it takes is.
        if (!value && rule.apply({.a = 0, .b = 1, .c = values[2]}) == id) return {};
        // The addend of a multiply-add has the width of the result.
        values[id] = id == 2 ? value.value_or(0) : extended(value.value_or(0), rule.bits, rule.is_signed);
    }
    if (count == 3 && operation.operands[0].words == 1) values[2] = extended(values[2], 32, rule.is_signed);
    return rule.apply({values[0], values[1], values[2], rule.bits, rule.is_signed,
                       operation.modifiers.empty() ? 0 : modifier_value(operation, "bitop3:")});
}

void Wave::execute_scalar(const Operation& operation, const IntegerRule& rule) {
    const auto is = [&](std::initializer_list<std::string_view> parts) {
        return mentions_any(operation.mnemonic, parts);
    };
    Operation full = operation;
    Operand& last = full.operands.back();
    if (is({"k_"})) last.value = static_cast<std::int64_t>(extended(last.value, 16, rule.is_signed));
    if (is({"s_addk", "s_mulk"})) full.operands.push_back(full.operands[0]);
    if (is({"saveexec"})) full.operands.push_back(mask_at(exec_register));

    Value result = apply(rule, full, rule.form == Form::comparison ? 0 : 1, condition_, 0);
    if (rule.form == Form::comparison) {
        condition_ = result ? *result != 0 : draw_() % 2 == 0;
        return;
    }
    if (is({"saveexec"})) {
        write(full.operands[0], mask(exec_register));
        write(mask_at(exec_register), result);
    } else {
        write(full.operands[0], result);
    }
    const bool keeps_condition =
        rule.apply != nullptr && (rule.form == Form::plain || rule.form == Form::choice);
    if (keeps_condition || rule.is_floating || is({"_nc_"})) return;
    condition_.reset();
    if (result)
        condition_ = (rule.form == Form::tested ? extended(*result, rule.bits, false) : *result >> 32) != 0;
}

Wave::Results Wave::compute(const Operation& operation, const IntegerRule& rule) {
    Results results;
    const bool is_comparison = rule.form == Form::comparison;
    const bool has_carries = gives_carries(operation);
    const std::size_t first_source = is_comparison ? operation.operands.size() - 2 : has_carries ? 2 : 1;
    Value truths;
    if (rule.takes_truth)
        truths = read(operation.operands.size() > first_source + 2 ? operation.operands.back()
                                                                   : mask_at(vcc_register));

    results.truths = draw_();
    for (int lane = 0; lane < size_ && rule.apply != nullptr; ++lane) {
        const Value value =
            apply(rule, operation, first_source, truths ? Value(*truths >> lane & 1) : truths, lane);
        results.values[lane] = value;
        if (!value) continue;
        const std::uint64_t truth = (is_comparison ? *value : *value >> 32) & 1;
        results.truths = (results.truths & ~(1ULL << lane)) | truth << lane;
    }
    return results;
}

void Wave::retire(const Operation& operation, const IntegerRule& rule, const Results& results) {
    const std::uint64_t active = mask(exec_register);
    const Operand& destination = operation.operands[0];
    if (rule.form == Form::comparison) {
        if (operation.operands.size() > 2) write(destination, results.truths & active);
        if (operation.mnemonic.starts_with("v_cmpx")) write(mask_at(exec_register), results.truths & active);
    } else if (destination.kind == Kind::scalar) {
        write(destination, results.values[std::countr_zero(active) % size_]);
    } else {
        for (int lane = 0; lane < size_; ++lane) {
            if ((active >> lane & 1) != 0) write(destination, results.values[lane], lane);
        }
        if (gives_carries(operation)) write(operation.operands[1], results.truths & active);
    }
}

void Wave::execute(const Instruction& instruction, const std::array<IntegerRule, 2>& rules) {
    const Operation& first = instruction.operations[0];
    if (first.mnemonic.starts_with("s_")) return execute_scalar(first, rules[0]);
    if (mentions_any(first.mnemonic, {"v_readlane", "v_writelane"})) {  // how scalar registers are spilled
        const auto lane = static_cast<int>(read(first.operands[2]).value_or(0) % size_);
        return write(first.operands[0], read(first.operands[1], lane), lane);
    }
    const Results results = compute(first, rules[0]);
    if (instruction.operations.size() > 1)
        retire(instruction.operations[1], rules[1], compute(instruction.operations[1], rules[1]));
    retire(first, rules[0], results);
}

}  // namespace hipfuse::inspect
