#include "tests/prelude/samples.hpp"

#include <cmath>
#include <numbers>

#include "src/reference/interval.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::testing {
namespace {

using reference::encode;
using reference::Random;
using reference::Real;

constexpr int seeded_count = 32'000;

std::uint64_t mask_of(DataType type) { return ~0ULL >> (64 - 8 * size_of(type)); }

Column special_values(DataType type) {
    Column values{encode(type, std::nanl(""))};
    for (const Real size :
         {0.0L, 0x1p-1074L, 0x1p-1022L, 0x1p-149L, 0x1p-126L, 0.5L, 1.0L, 2.0L, 6.0L, 90.0L, 200.0L, 0x1p23L,
          0x1p31L, 0x1p52L, 0x1p63L, 0x1.fffffep127L, 0x1.fffffffffffffp1023L, reference::infinity}) {
        values.push_back(encode(type, size));
        values.push_back(encode(type, -size));
    }
    return values;
}

/// Where formulas switch branches, and where their results overflow or vanish.
Real threshold(Random& random) {
    return random.pick({0.0625L,
                        0.5L,
                        0.6L,
                        0.70710678118654752L,
                        0.751791525L,
                        1.0L,
                        1.41421356237309505L,
                        6.0L,
                        20.0L,
                        87.336544750553109L,
                        88.029691931113054L,
                        88.722839111672999L,
                        100.0L,
                        103.97207708399179L,
                        708.39641853226411L,
                        709.08956571282405L,
                        709.782712893384L,
                        745.13321910194111L,
                        0x1p16L,
                        0x1p30L,
                        0x1p-126L});
}

std::uint64_t seeded_value(DataType type, Random& random) {
    const Real sign = random.pick({-1, 1});
    const auto nudged = [&](Real value) {
        return (encode(type, value) + random.between(-8, 8)) & mask_of(type);
    };
    const auto scale = [&](int low, int high) {
        return std::exp2(low + (high - low) * Real{random.uniform()});
    };
    if (!is_floating(type))
        return nudged((range_of(type).lowest < 0 ? sign : 1) * scale(0, 8 * size_of(type)));
    switch (random.between(0, 7)) {
        case 0: return random.bits() & mask_of(type);
        case 1: return nudged(sign * threshold(random));
        case 2: return nudged(sign * std::floor(scale(0, 40)) * std::numbers::pi_v<Real> / 2);
        case 3: return nudged(sign * std::floor(scale(0, 54)) / 2);
        case 4: return encode(type, sign * scale(-30, 10));
        case 5: return encode(type, sign * scale(2, 10));
        default: return encode(type, 2 * random.normal());
    }
}

}  // namespace

std::vector<Column> sample_pairs(Register held_in) {
    const DataType type = widest_type(held_in);
    std::vector<Column> columns(2);
    const Column specials = special_values(type);
    for (const std::uint64_t first : specials) {
        columns[0].insert(columns[0].end(), specials.size(), first);
        columns[1].insert(columns[1].end(), specials.begin(), specials.end());
    }
    Random random(static_cast<int>(held_in));
    // Powers that are finite although their exponents are large, or shifts by every count.
    for (int i = 0; i < seeded_count / 4; ++i) {
        const Real base = i % 2 == 0 ? 0.7 + 0.72 * random.uniform() : std::exp(4 * random.normal());
        const Real logarithm = (2 * random.uniform() - 1) * (type == DataType::FLOAT ? 105 : 750);
        columns[0].push_back(is_floating(type) ? encode(type, base) : seeded_value(type, random));
        columns[1].push_back(encode(type, is_floating(type) ? logarithm / std::log(base) : i % 70 - 2));
    }
    // Exact powers and their roots, and powers of ten.
    for (int i = 0; is_floating(type) && i < seeded_count / 8; ++i) {
        const Real root =
            std::ldexp(Real(random.between(1, 1 << random.between(1, 12))), random.pick({0, 0, -3, 40, -70}));
        const int degree = random.pick({1, 1, 1, 2, 3, 4});
        const Real exponent = random.between(-2, random.pick({3, 12, 60}));
        columns[0].push_back(
            encode(type, i % 16 == 0 ? std::pow(10.0L, i / 16 % 23) : std::pow(root, degree)));
        columns[1].push_back(encode(type, exponent / degree));
    }
    for (Column& column : columns) {
        for (int i = 0; i < seeded_count; ++i) column.push_back(seeded_value(type, random));
    }
    return columns;
}

Column sample_near_values_of(DataType type, Register held_in) {
    const DataType source = widest_type(held_in);
    Column values = special_values(source);
    Random random(static_cast<int>(type));
    for (int i = 0; i < seeded_count / 8; ++i) values.push_back(seeded_value(source, random));

    const auto add_around = [&](Real value) {
        for (const int step : {-1, 0, 1}) values.push_back((encode(source, value) + step) & mask_of(source));
    };
    const auto add_code = [&](std::uint64_t code) {
        const Real value = reference::decode(type, code);
        const Real half_step = (value - reference::decode(type, (code - 1) & mask_of(type))) / 2;
        for (const Real near : {value - half_step, value, value + half_step}) add_around(near);
    };
    for (const std::uint64_t code : special_values(type)) {
        add_code(code);
        add_code((code - 1) & mask_of(type));  // the largest finite value lies below infinity
    }
    for (std::uint64_t i = 0; i < 256; ++i) add_code(i);
    for (int i = 0; size_of(type) > 1 && i < seeded_count / 16; ++i) add_code(random.bits() & mask_of(type));
    return values;
}

}  // namespace hipfuse::testing
