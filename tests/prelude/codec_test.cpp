#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "src/reference/graph_builder.hpp"
#include "src/reference/random.hpp"
#include "tests/catch.hpp"
#include "tests/prelude/catalogue.hpp"
#include "tests/prelude/samples.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;
using reference::decode;
using reference::encode;

namespace {

/// The first element that is neither the expected one nor a NaN in place of a NaN, or "".
std::string first_fault(const Column& operand, const Column& actual, const Column& expected, DataType type) {
    for (std::size_t i = 0; i < actual.size(); ++i) {
        const bool fits = size_of(type) == 8 || actual[i] >> 8 * size_of(type) == 0;
        const bool are_nans = actual[i] != expected[i] && fits && std::isnan(decode(type, actual[i])) &&
                              std::isnan(decode(type, expected[i]));
        if (actual[i] != expected[i] && !are_nans)
            return fmt::format("{:#x} gives {:#x}, not {:#x}", operand[i], actual[i], expected[i]);
    }
    return "";
}

/// Each element of `from`, converted by the reference to `via` and then to `to`.
Column converted(Column column, DataType from, DataType via, DataType to) {
    for (std::uint64_t& bits : column) bits = encode(to, reference::convert(via, decode(from, bits)));
    return column;
}

/// All of them for a narrow type.
Column codes_of(const TypeInfo& type) {
    if (type.bytes > 2) return sample_pairs(type.held_in)[0];
    Column codes(1U << 8 * type.bytes);
    std::iota(codes.begin(), codes.end(), 0);
    return codes;
}

/// Collects expressions with their expected results, so that one compile serves them all.
class Checks {
public:
    void add(Expression expression, std::vector<Column> operands, Column expected, DataType result_type) {
        expressions_.push_back(std::move(expression));
        cases_.push_back({std::move(operands), std::move(expected), result_type});
    }

    void run(const std::vector<Flavour>& flavours) const {
        for (const Probe& probe : make_probes(expressions_, flavours)) {
            for (std::size_t i = 0; i < cases_.size(); ++i) {
                const auto& [operands, expected, type] = cases_[i];
                INFO(expressions_[i].text << " of " << find_type(widest_type(expressions_[i].operands))->name
                                          << ", " << probe.flavour().name);
                CHECK(first_fault(operands[0], probe.evaluate(i, operands), expected, type) == "");
            }
        }
    }

private:
    struct Case {
        std::vector<Column> operands;
        Column expected;
        DataType result_type;
    };
    std::vector<Expression> expressions_;
    std::vector<Case> cases_;
};

void add_codec(Checks& checks, const TypeInfo& info) {
    const DataType type = info.type;
    const DataType held = widest_type(info.held_in);
    const Column codes = codes_of(info);
    const Column values = converted(codes, type, held, held);
    checks.add(decoding(info), {codes}, values, held);
    checks.add(encoding(info), {values}, converted(values, held, type, type), type);
    if (is_floating(type) && info.bytes < 4) {  // a store rounds by itself, with no `from` before it
        const Column unrounded = sample_near_values_of(type, Register::f32);
        checks.add(encoding(info), {unrounded}, converted(unrounded, held, type, type), type);
    }
    if (is_integer(type) && info.bytes == 2) {
        Column words = codes;
        for (std::uint64_t& word : words) word |= (0xFFFF - word) << 16;
        checks.add(half_word_decoding(info, false), {words}, values, held);
        checks.add(half_word_decoding(info, true), {words}, {values.rbegin(), values.rend()}, held);
    }
    for (const Register from : all_registers) {
        const Column sources = sample_near_values_of(type, from);
        checks.add(conversion(info, from), {sources}, converted(sources, widest_type(from), type, held),
                   held);
    }
}

void add_literals(Checks& checks) {
    const auto add = [&](DataType type, const std::vector<float>& values, const Column& codes) {
        Column bits;
        for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
        checks.add(encoding(*find_type(type)), {bits}, codes, type);
    };
    add(DataType::HALF, {1, -2, 65519, 65520, 0x1p-24F, 0x1p-25F}, {0x3C00, 0xC000, 0x7BFF, 0x7C00, 1, 0});
    add(DataType::BFLOAT16, {1, 1.0F / 3, 257, 259}, {0x3F80, 0x3EAB, 0x4380, 0x4382});
    add(DataType::FP8_E4M3, {1, 448, 1e9F, -0.0F, 0x1p-9F}, {0x38, 0x7E, 0x7E, 0x80, 1});
    add(DataType::FP8_E5M2, {1, 57344, -1e9F, 0x1p-16F}, {0x3C, 0x7B, 0xFB, 1});
    add(DataType::FP8_E4M3_FNUZ, {1, 240, -0.0F, -1e-9F, std::nanf("")}, {0x40, 0x7F, 0, 0, 0x80});
    add(DataType::FP8_E5M2_FNUZ, {1, 57344, 0x1p-17F}, {0x40, 0x7F, 1});
}

void add_selection(Checks& checks, Register held_in) {
    const std::vector<Column> sides = sample_pairs(held_in);
    Column mask;
    Column expected;
    for (std::size_t i = 0; i < sides[0].size(); ++i) {
        mask.push_back(encode(widest_type(held_in), i % 3));
        expected.push_back(sides[i % 3 == 0 ? 1 : 0][i]);
    }
    checks.add(selection(held_in), {mask, sides[0], sides[1]}, expected, widest_type(held_in));
}

/// A quotient must be right beside a neighbour that takes the slow path, and beside one that does not.
void add_shared_division(Checks& checks) {
    std::vector<Column> pairs = sample_pairs(Register::f32);
    reference::Random random(1);
    for (int i = 0; i < 20'000; ++i) {  // quotients near the ends of the range, and ties among subnormals
        const double divisor =
            std::ldexp(random.between(1, 255), static_cast<int>(random.between(-140, 120)));
        const double quotient =
            std::ldexp(random.between(1, 4095), random.pick({-150, -149, -137, -112, 115, 116}));
        pairs[0].push_back(encode(DataType::FLOAT, divisor * quotient));
        pairs[1].push_back(encode(DataType::FLOAT, divisor));
    }
    Column expected;
    for (std::size_t i = 0; i < pairs[0].size(); ++i) {
        const auto number = [&](int n) {
            return std::bit_cast<float>(static_cast<std::uint32_t>(pairs[n][i]));
        };
        expected.push_back(std::bit_cast<std::uint32_t>(number(0) / number(1)));
    }
    checks.add(shared_division(0), {pairs[0], pairs[0], pairs[1]}, expected, DataType::FLOAT);
    checks.add(shared_division(1), {Column(expected.size(), 1), pairs[0], pairs[1]}, expected,
               DataType::FLOAT);
}

void check_codecs(const std::vector<Flavour>& flavours) {
    Checks checks;
    for (const DataType type : reference::element_types()) add_codec(checks, *find_type(type));
    for (const Register held_in : all_registers) add_selection(checks, held_in);
    add_literals(checks);
    add_shared_division(checks);
    checks.run(flavours);
}

void check_pairs(const Flavour& scalars) {
    Checks checks;
    for (const DataType type : reference::element_types()) {
        const TypeInfo& info = *find_type(type);
        if (!is_floating(type) || info.bytes > 2) continue;
        Column low = sample_near_values_of(type, Register::f32);
        std::erase_if(low, [](std::uint64_t bits) { return std::isnan(decode(DataType::FLOAT, bits)); });
        const Column high(low.rbegin(), low.rend());
        Column words = converted(low, DataType::FLOAT, type, type);
        const Column high_codes = converted(high, DataType::FLOAT, type, type);
        for (std::size_t i = 0; i < words.size(); ++i) words[i] |= high_codes[i] << 8 * info.bytes;
        checks.add(pair_encoding(info), {low, high}, words, DataType::INT32);
        for (const bool is_high : {false, true}) {
            if (info.bytes == 1) break;
            checks.add(half_word_decoding(info, is_high), {words},
                       converted(is_high ? high : low, DataType::FLOAT, type, DataType::FLOAT),
                       DataType::FLOAT);
        }
    }
    checks.run({scalars});
}

}  // namespace

TEST_CASE("codecs, selection and shared division are exact on the CPU") {
    check_codecs(cpu_flavours());
    check_pairs(cpu_flavours()[0]);
}

TEST_CASE("codecs, selection and shared division are exact on the GPU", "[.][gpu]") {
    check_codecs(gpu_flavours());
    check_pairs(gpu_flavours()[0]);
}
