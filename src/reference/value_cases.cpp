#include <fmt/core.h>

#include <array>
#include <cmath>

#include "codegen/base/modes.hpp"
#include "src/reference/cases.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/interval.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::reference {
namespace {

using M = PointwiseMode;
using T = DataType;

/// Zeros, limits, and the places where formulas change course. Conversion saturates the limits to each
/// type's.
std::vector<Real> special_values(T type) {
    const Precision precision(type, Rounding::nearest);
    std::vector<Real> values{std::nanl("")};
    for (const Real value : {0.0L,
                             precision.least_subnormal,
                             precision.least_normal,
                             1e-20L,
                             1e-4L,
                             0.25L,
                             0.5L,
                             1.0L,
                             1.5707963267948966L,
                             2.0L,
                             6.0L,
                             10.5L,
                             20.0L,
                             88.5L,
                             90.0L,
                             200.0L,
                             710.0L,
                             65504.0L,
                             0x1p31L - 1,
                             0x1p53L + 1,
                             1e22L,
                             precision.largest,
                             infinity}) {
        values.insert(values.end(), {value, -value});
    }
    return values;
}

/// Narrow compute types get float tensors, to show that operands and results round by themselves.
T tensor_type(T compute_type) {
    return is_floating(compute_type) && size_of(compute_type) < 4 ? T::FLOAT : compute_type;
}

void fill_operands(HostTensor& a, HostTensor& b) {
    std::int64_t index = 0;
    const std::vector<Real> specials = special_values(a.type());
    for (const Real x : specials) {
        for (const Real y : specials) {
            a.set(index, x);
            b.set(index++, y);
        }
    }
    Random random(0);
    for (int i = 0; i < 1500; ++i, index += 2) {
        for (HostTensor* tensor : {&a, &b}) {
            tensor->set_bits_at(index, random.bits());
            const int exponent = static_cast<int>(random.between(-8, 7));
            tensor->set(index + 1, std::ldexp(random.normal(), exponent));
        }
    }
}

std::vector<PointwiseOp> variants(const ModeInfo& info, T compute_type) {
    std::vector<PointwiseOp> ops{{.mode = info.mode, .axis = 0}};
    if (!is_floating(compute_type) || info.parameters == ParameterSet::none) return ops;
    // Each mode must pick out its own parameters.
    ops.push_back({info.mode, -0.5F, 6, 0.1F, 1.702F, 1.67F, 2.5F});
    if (info.parameters == ParameterSet::relu) ops.push_back({.mode = info.mode, .relu_upper_clip = 2});
    return ops;
}

/// Values on and beside the points halfway between neighbours in each narrower type, where rounding twice
/// shows.
void fill_ties(HostTensor& tensor) {
    std::int64_t index = 0;
    for (const Real value : special_values(tensor.type())) tensor.set(index++, value);
    const auto around = [&](Real value) {
        const std::uint64_t bits = encode(tensor.type(), value);
        for (const int step : {-1, 0, 1}) tensor.set_bits_at(index++, bits + step);
    };
    for (const Real limit : {127.0L, 128.0L, 255.0L, 256.0L, 248.0L, 464.0L, 32767.0L, 61440.0L, 65520.0L,
                             65535.0L, 0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L}) {
        around(limit);
        around(-limit);
    }
    Random random(0);
    const std::vector<T> types = element_types();
    while (index + 4 <= volume(tensor.dims())) {
        const T narrow = random.pick(types);
        const std::uint64_t code = random.bits();
        around((decode(narrow, code) + decode(narrow, code + 1)) / 2);
        tensor.set_bits_at(index++, random.bits());
    }
}

/// Rows with a special value at some place in each, rows of one special value, then the random rows.
void fill_rows(HostTensor& tensor) {
    const std::int64_t length = tensor.dims()[1];
    std::int64_t row = 0;
    for (const Real value : {std::nanl(""), infinity, -infinity, 0.0L, -3.0L}) {
        for (const std::int64_t column : {std::int64_t{0}, length / 2, length - 1})
            tensor.set(row++ * length + column, value);
        for (std::int64_t column = 0; column < length; ++column) tensor.set(row * length + column, value);
        ++row;
    }
    tensor.set(row * length, infinity);
    tensor.set(row * length + 1, -infinity);
}

}  // namespace

std::vector<Case> mode_cases() {
    std::vector<Case> cases;
    for (const T compute_type : compute_types()) {
        GraphBuilder builder(fmt::format("modes_in_{}", find_type(compute_type)->name), compute_type);
        const T type = tensor_type(compute_type);
        const Dims dims{6151};
        const std::array operands{builder.input(type, dims), builder.input(type, dims),
                                  builder.input(T::BOOLEAN, dims)};
        for (const ModeInfo& info : pointwise_modes()) {
            if (!allows_compute_type(info.domain, compute_type)) continue;
            for (const PointwiseOp& op : variants(info, compute_type)) {
                builder.output(builder.apply(op, {operands.begin(), operands.begin() + info.arity}, type));
            }
        }
        // In half, much of float's range is infinite, and an infinite dy has no bound.
        cases.push_back({builder.graph(), [](HostTensors& tensors) { fill_operands(tensors[0], tensors[1]); },
                         0, compute_type == T::HALF ? 0.25 : 0.05});
    }
    return cases;
}

std::vector<Case> conversion_cases() {
    std::vector<Case> cases;
    for (const int bytes : {1, 2, 4, 8}) {
        GraphBuilder builder(fmt::format("conversions_from_{}_bits", bytes * 8));
        const std::int64_t count = bytes <= 2 ? 1 << 8 * bytes : 20'003;
        std::vector<int> inputs;
        for (const T from : element_types()) {
            if (size_of(from) != bytes) continue;
            inputs.push_back(builder.input(from, {count}));
            for (const T to : element_types()) {
                builder.output(builder.apply(M::IDENTITY, {inputs.back()}, to));
                if (is_integer(from) && is_integer(to))
                    builder.output(builder.apply(M::WRAP, {inputs.back()}, to));
            }
        }
        const auto prepare = [=](HostTensors& tensors) {
            for (const int input : inputs) {
                for (std::int64_t code = 0; code < count; ++code) tensors[input].set_bits_at(code, code);
                if (bytes > 2) fill_ties(tensors[input]);
            }
        };
        cases.push_back({builder.graph(), prepare, 0, 0});
    }
    return cases;
}

std::vector<Case> reduction_cases() {
    std::vector<Case> cases;
    for (const T compute_type : compute_types()) {
        GraphBuilder builder(fmt::format("reductions_in_{}", find_type(compute_type)->name), compute_type);
        const T type = tensor_type(compute_type);
        const std::array inputs{builder.input(type, {211, 19}), builder.input(type, {211, 0})};
        for (const ReductionInfo& info : reduction_modes()) {
            if (!allows_compute_type(info.domain, compute_type)) continue;
            for (const int input : inputs) builder.output(builder.reduce(info.mode, input, {211, 1}, type));
        }
        cases.push_back({builder.graph(), [](HostTensors& tensors) { fill_rows(tensors[0]); }});
    }
    return cases;
}

Case random_case(std::uint64_t seed, const RandomGraphOptions& options) {
    return {random_graph(seed, options), nullptr, seed, 1};
}

}  // namespace hipfuse::reference
