#include <fmt/core.h>

#include <array>
#include <cmath>

#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/interval.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using T = DataType;

// NaNs that signal, that only their low bits tell from infinity, or that rounding would carry to zero. Then
// infinity, the largest floats, and both ends of the subnormals.
constexpr std::array<std::uint32_t, 16> awkward_floats = {
    0x7FC00000, 0x7F800001, 0x7FA00000, 0x7FFFFFFF, 0x7F800000, 0x7F7FFFFF, 0x7F7F8000, 0x7F7F7FFF,
    0x00800000, 0x007FFFFF, 0x00018000, 0x00008001, 0x00008000, 0x00000001, 0x00000000, 0x3F800000};
constexpr std::int64_t awkward_count = 2 * awkward_floats.size();

std::uint32_t awkward_bits(std::int64_t index) {
    return awkward_floats[index / 2 % awkward_floats.size()] | static_cast<std::uint32_t>(index % 2) << 31;
}

/// Every tie of an fp8 type with the floats beside it, in each place of a word, and what lies past its end.
Case narrowing(T type) {
    GraphBuilder builder(fmt::format("edges_of_{}", find_type(type)->name));
    const Dims dims{4, 1024 + awkward_count};
    const int x = builder.input(T::FLOAT, dims);
    builder.output(builder.apply(M::IDENTITY, {x}, type));
    builder.output(builder.apply(M::IDENTITY, {builder.apply(M::IDENTITY, {x}, type)}, T::FLOAT));
    const auto prepare = [=](HostTensors& tensors) {
        std::vector<std::uint64_t> row;
        for (std::uint64_t byte = 0; byte < 256; ++byte) {
            // Of bfloat16, the codes at both ends.
            const std::uint64_t code =
                size_of(type) == 1 ? byte
                                   : (byte & 0x80) << 8 | ((byte & 0x7F) + ((byte & 0x40) != 0 ? 0x7F01 : 0));
            const Real value = decode(type, code);
            const Real next = decode(type, code + 1);
            const Real step = std::abs(next) > std::abs(value) && std::isfinite(next)
                                  ? next - value
                                  : value - decode(type, code - 1);
            const std::uint64_t tie = encode(T::FLOAT, value + step / 2);
            row.insert(row.end(), {encode(T::FLOAT, value), tie - 1, tie, tie + 1});
        }
        for (std::int64_t id = 0; id < awkward_count; ++id) row.push_back(awkward_bits(id));
        for (std::int64_t at = 0; at < volume(dims); ++at)
            tensors[x].set_bits_at(at, row[(at + at / dims[1]) % dims[1]]);
    };
    return {builder.graph(), prepare, 0, 0};
}

/// Each pair of awkward floats, through the operations that hardware does in pairs or with rules for NaN.
Case awkward_pairs() {
    GraphBuilder builder("edges_of_arithmetic");
    const Dims dims{awkward_count * awkward_count};
    const int a = builder.input(T::FLOAT, dims);
    const int b = builder.input(T::FLOAT, dims);
    for (const M mode : {M::ADD, M::SUB, M::MUL, M::MAX, M::MIN}) builder.output(builder.apply(mode, {a, b}));
    builder.output(builder.apply(M::MIN, {builder.apply(M::MAX, {builder.apply(M::NEG, {a}), b}), a}));
    for (const M mode : {M::RELU_FWD, M::TANH_FWD}) builder.output(builder.apply(mode, {a}));
    const auto prepare = [=](HostTensors& tensors) {
        for (std::int64_t at = 0; at < dims[0]; ++at) {
            tensors[a].set_bits_at(at, awkward_bits(at));
            tensors[b].set_bits_at(at, awkward_bits(at / awkward_count));
        }
    };
    return {builder.graph(), prepare, 0, 0};
}

/// Where a GPU's tanh passes from its series to its exponential, and on to 1.
Case tanh_handover() {
    GraphBuilder builder("edges_of_tanh");
    constexpr std::int64_t count = 8192;
    const int x = builder.input(T::FLOAT, {count});
    builder.output(builder.apply(M::TANH_FWD, {x}));
    const auto prepare = [=](HostTensors& tensors) {
        for (std::int64_t at = 0; at < count; ++at) {
            const Real share = static_cast<Real>(at) / count;
            tensors[x].set(at, at % 2 == 0 ? 0.4L + 0.4L * share : -10 * share);
        }
    };
    return {builder.graph(), prepare, 0, 0};
}

/// Rows that share a divisor, with quotients that underflow, overflow or are not numbers.
Case shared_divisors() {
    GraphBuilder builder("edges_of_division");
    const Dims dims{2 * awkward_count, 512};
    const int x = builder.input(T::FLOAT, dims);
    const int divisor = builder.input(T::FLOAT, {dims[0], 1});
    builder.output(builder.apply(M::DIV, {x, divisor}));
    const auto prepare = [=](HostTensors& tensors) {
        for (std::int64_t row = 0; row < awkward_count; ++row)
            tensors[divisor].set_bits_at(row, awkward_bits(row));
        for (std::int64_t at = 0; at < volume(dims); ++at) {
            const std::int64_t column = at % dims[1];
            tensors[x].set(at, std::ldexp(tensors[x].get(at), static_cast<int>(column * 5 / 8 - 150)));
            if (column >= dims[1] - awkward_count) tensors[x].set_bits_at(at, awkward_bits(column));
        }
    };
    return {builder.graph(), prepare, 0, 0};
}

/// One value that decides the result, at each place of a row in turn, so every exchange of lanes must be
/// right.
Case one_lane_decides(bool along_rows) {
    GraphBuilder builder(along_rows ? "edges_of_lanes_in_rows" : "edges_of_lanes_in_columns");
    constexpr std::int64_t length = 256;
    const Dims dims = along_rows ? Dims{length / 2, length} : Dims{length / 8, length, 4};
    const int x = builder.input(T::FLOAT, dims);
    Dims reduced = dims;
    reduced[1] = 1;
    builder.output(builder.reduce(R::MAX, x, reduced));
    builder.output(builder.reduce(R::MIN, x, reduced));
    builder.output(builder.reduce(R::ADD, builder.apply(M::CEIL, {x}), reduced));
    const auto prepare = [=](HostTensors& tensors) {
        const std::int64_t inner = along_rows ? 1 : 4;
        for (std::int64_t row = 0; row < length / 2; ++row) {
            const std::int64_t at = (row / inner * length + 2 * row) * inner + row % inner;
            tensors[x].set(at, row % 2 == 0 ? 100 : std::nanl(""));
        }
    };
    return {builder.graph(), prepare, 0, 0};
}

/// Rows that a card with no clusters splits, and sums relative to each part's own maximum. All but the last
/// are masked in part or whole, or have an infinity or a NaN.
Case split_softmax() {
    GraphBuilder builder("edges_of_a_split_softmax");
    const Dims dims{5, 70'001};
    const int x = builder.input(T::BFLOAT16, dims);
    const int maximum = builder.output(builder.reduce(R::MAX, x, {dims[0], 1}));
    const int powers = builder.apply(M::EXP, {builder.apply(M::SUB, {x, maximum})});
    const int sum = builder.output(builder.reduce(R::ADD, powers, {dims[0], 1}));
    builder.output(builder.apply(M::DIV, {powers, sum}, T::BFLOAT16));
    const auto prepare = [=](HostTensors& tensors) {
        for (std::int64_t at = dims[1] / 2; at < 2 * dims[1]; ++at) tensors[x].set(at, -infinity);
        tensors[x].set(2 * dims[1] + 12'345, infinity);
        tensors[x].set(4 * dims[1] - 1, std::nanl(""));
    };
    return {builder.graph(), prepare};
}

}  // namespace

std::vector<Case> instruction_cases() {
    std::vector<Case> cases = {awkward_pairs(),        tanh_handover(),         shared_divisors(),
                               one_lane_decides(true), one_lane_decides(false), split_softmax()};
    for (const T type : {T::BFLOAT16, T::FP8_E4M3, T::FP8_E5M2, T::FP8_E4M3_FNUZ, T::FP8_E5M2_FNUZ})
        cases.push_back(narrowing(type));
    return cases;
}

}  // namespace hipfuse::reference
