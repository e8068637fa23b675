// Composites, the further integer types and random numbers, against the C library and literal values.
#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <hipfuse/ops.hpp>
#include <limits>
#include <numbers>

#include "tests/api/support.hpp"

namespace hipfuse::testing {
namespace {

using ops::Expr;
using ops::uniform;
using enum DataType;
using Doubles = std::vector<double>;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Values go in and come out as doubles. One build serves all of a test's results.
class Sheet : public RunningGraph {
public:
    Expr given(DataType type, const Doubles& values) {
        const Expr x = ops::input(graph, "x", DOUBLE, {std::ssize(values)});
        succeeds(buffers_.emplace_back().assign(handle, values));
        pointers_[x.tensor()] = buffers_.back().data();
        return cast(x, type);
    }
    Expr scalar(std::uint64_t* value) {
        const Expr x = ops::runtime_scalar(graph, "scalar", UINT64);
        pointers_[x.tensor()] = value;
        return x;
    }

    /// Filled by `execute`, in the order of memory.
    const Doubles& result(const Expr& x, const Sizes& strides = {}) {
        const auto count = std::accumulate(x.shape().begin(), x.shape().end(), 1L, std::multiplies());
        Result& result = results_.emplace_back(Doubles(count));
        succeeds(result.buffer.assign(handle, result.values));
        pointers_[ops::output(cast(cast(x, x.type()), DOUBLE), "y", strides)] = result.buffer.data();
        return result.values;
    }
    void expect(const Expr& x, const Doubles& expected, double tolerance = 0) {
        result(x);
        results_.back().expected = expected;
        results_.back().tolerance = tolerance;
    }

    void execute() {
        succeeds(run(pointers_));
        for (std::size_t index = 0; index < results_.size(); ++index) {
            auto& [values, expected, tolerance, buffer] = results_[index];
            succeeds(buffer.download(handle, values));
            for (std::size_t i = 0; i < expected.size(); ++i) {
                CAPTURE(index, i, values.at(i), expected[i]);
                const bool is_same =
                    values[i] == expected[i] && std::signbit(values[i]) == std::signbit(expected[i]);
                CHECK((std::isnan(expected[i]) ? std::isnan(values[i])
                                               : is_same || std::abs(values[i] - expected[i]) <
                                                                tolerance * (std::abs(expected[i]) + 0.1)));
            }
        }
    }
    void check() {
        build();
        execute();
    }

private:
    struct Result {
        Doubles values;
        Doubles expected = {};
        double tolerance = 0;
        DeviceBuffer buffer = {};
    };
    std::deque<DeviceBuffer> buffers_;
    std::deque<Result> results_;
    std::unordered_map<TensorPtr, void*> pointers_;
};

template <class Real>
void check_against_the_library(DataType type, double tolerance) {
    using Limits = std::numeric_limits<Real>;
    Doubles as;
    Doubles bs;
    const Doubles sizes{0, Limits::denorm_min(), Real(0.1), 1, 2.5, 30, 1000, Limits::max(), inf};
    for (const double a : sizes) {
        for (const double b : sizes) {
            as.insert(as.end(), {a, a, -a, -a});
            bs.insert(bs.end(), {b, -b, b, -b});
        }
    }
    const auto each = [&](auto function) {
        Doubles results(as.size());
        std::ranges::transform(as, bs, results.begin(),
                               [&](Real a, Real b) -> double { return function(a, b); });
        return results;
    };
    Sheet sheet;
    const Expr x = sheet.given(type, as);
    const Expr y = sheet.given(type, bs);
    sheet.expect(trunc(x), each([](Real a, Real) { return std::trunc(a); }));
    sheet.expect(signbit(x), each([](Real a, Real) { return std::signbit(a); }));
    sheet.expect(isinf(x), each([](Real a, Real) { return std::isinf(a); }));
    sheet.expect(isnan(x / y), each([](Real a, Real b) { return std::isnan(a / b); }));
    sheet.expect(isfinite(x / y), each([](Real a, Real b) { return std::isfinite(a / b); }));
    sheet.expect(nextafter(x, y), each([](Real a, Real b) { return std::nextafter(a, b); }));
    sheet.expect(atan(x), each([](Real a, Real) { return std::atan(a); }), 4 * Limits::epsilon());
    sheet.expect(logaddexp(x, y), each([](long double a, long double b) {
                     return std::max(a, b) > 1e4 || std::max(a, b) < -1e4
                                ? std::max(a, b)
                                : std::log(std::exp(a) + std::exp(b));
                 }),
                 tolerance);
    sheet.check();
}

TEST_CASE("Composites agree with the C library", "[functions]") {
    check_against_the_library<float>(FLOAT, 1e-5);
    check_against_the_library<double>(DOUBLE, 1e-13);
}

TEST_CASE("Composites have NumPy's results", "[functions]") {
    Sheet sheet;
    const Expr a = sheet.given(DOUBLE, {7, -7, 7, -6, 1, 1, 0, -1, inf, -0.0});
    const Expr b = sheet.given(DOUBLE, {2, 2, -2, 2, 0.1, 0, 0, inf, 2, 3});
    sheet.expect(floor_divide(a, b), {3, -4, -4, -3, 9, inf, not_a_number, -1, not_a_number, -0.0});
    sheet.expect(remainder(a, b),
                 {1, 1, -1, 0, 0.09999999999999995, not_a_number, not_a_number, inf, not_a_number, 0});
    const Expr i = sheet.given(INT8, {7, -7, 7, -7, -6, -5, -128});
    const Expr j = sheet.given(INT8, {2, 2, -2, -2, 2, 0, -1});
    sheet.expect(floor_divide(i, j), {3, -4, -4, 3, -3, 0, -128});
    sheet.expect(remainder(i, j), {1, 1, -1, -1, 0, 0, 0});
    sheet.expect(sign(j), {1, 1, -1, -1, 1, 0, -1});
    sheet.expect(ops::elementwise("logical_xor", {i + 7, j}), {0, 1, 0, 1, 0, 1, 0});

    const Expr odd = sheet.given(HALF, {not_a_number, inf, -inf, -0.0, -3, 1});
    sheet.expect(sign(odd), {not_a_number, 1, -1, 0, -1, 1});
    sheet.expect(nan_to_num(odd), {0, 65504, -65504, -0.0, -3, 1});
    sheet.expect(nan_to_num(odd * 30000, 5, 6, 7), {5, 6, 7, -0.0, 7, 30000});
    sheet.expect(nextafter(odd, 2), {not_a_number, 65504, -65504, 0x1p-24, -3 + 0x1p-9, 1 + 0x1p-10});
    sheet.expect(isclose(odd, sheet.given(FLOAT, {not_a_number, inf, inf, 1e-9, -3.0001, 1.000001})),
                 {0, 1, 0, 1, 0, 1});
    sheet.expect(lerp(1e8, 1, sheet.given(FLOAT, {0, 1, 0.25, 2})), {1e8, 1, 7.5e7, -1e8});
    sheet.check();

    rejected([&] { ops::elementwise("sinc", {a}); }, {"sinc"});
    rejected([&] { ops::elementwise("lerp", {a}); }, {"takes 3 operands"});
    rejected([&] { ops::elementwise("shift_left", {a, b}); }, {"takes integers"});
}

TEST_CASE("Integers of every width promote, wrap and compare", "[functions]") {
    Sheet sheet;
    const Expr shorts = sheet.given(INT16, {32767, -32768, -1});
    const Expr words = sheet.given(UINT32, {0xFFFFFFFF, 0x80000000, 1});
    const Expr longs = cast(words, UINT64) << 32;
    CHECK((shorts + cast(shorts, UINT8)).type() == INT16);
    CHECK((shorts + cast(shorts, UINT16)).type() == INT32);
    CHECK((shorts + words).type() == INT64);
    CHECK((words + longs).type() == UINT64);
    CHECK(sum(longs).type() == UINT64);
    rejected([&] { shorts + longs; }, {"no type holds both"});
    rejected([&] { words + -1; }, {"out of range for uint32"});
    rejected([&] { words + ~0ULL; }, {"18446744073709551615 is out of range"});

    sheet.expect(shorts + 1, {-32768, -32767, 0});
    sheet.expect(wrap(shorts, UINT16), {32767, 32768, 65535});
    sheet.expect(cast(shorts, UINT16), {32767, 0, 0});
    sheet.expect(wrap(words, INT8), {-1, 0, 1});
    sheet.expect(words * 3, {0xFFFFFFFD, 0x80000000, 3});
    sheet.expect(longs > shorts, {1, 1, 1});
    sheet.expect(longs > -1, {1, 1, 1});
    sheet.expect(shorts < ~0ULL, {1, 1, 1});
    sheet.expect(cast(words, UINT64) * 0x9E3779B97F4A7C15ULL >> 40, {0xE11302, 0xBFA53E, 0x9E3779});
    sheet.expect(cast(shorts, DOUBLE) * 0 + (1ULL << 63), {0x1p63, 0x1p63, 0x1p63});
    sheet.expect(ops::elementwise("pow", {shorts, 2}), {1, 0, 1});
    sheet.expect(pow(shorts, -1) < 0, {0, 1, 1});
    sheet.check();
}

std::uint64_t philox(std::uint64_t counter, std::uint64_t key) {
    auto left = static_cast<std::uint32_t>(counter);
    auto right = static_cast<std::uint32_t>(counter >> 32);
    for (int round = 0; round < 10; ++round, key += 0x9E3779B9) {
        const std::uint64_t product = std::uint64_t{left} * 0xD256D193;
        left = static_cast<std::uint32_t>(product >> 32 ^ key ^ right);
        right = static_cast<std::uint32_t>(product);
    }
    return std::uint64_t{right} << 32 | left;
}

TEST_CASE("Random numbers follow the manual's formulas, in any layout", "[functions]") {
    std::uint64_t seed = 0xFEDCBA9876543210;
    Sheet sheet;
    const Expr seeds = sheet.scalar(&seed);
    const Expr offset = sheet.given(INT32, {7});  // in the device's memory
    const Expr x = broadcast_to(sheet.given(FLOAT, {3}), {5, 37, 11});
    const Doubles& floats = sheet.result(uniform(sheet.graph, {2035}, seeds, offset));
    const Doubles& reversed = sheet.result(uniform_like(x, seeds, offset), {1, 5, 185});
    const Doubles& doubles = sheet.result(uniform(sheet.graph, {55, 37}, seeds, offset, DOUBLE));
    const Doubles& narrow = sheet.result(uniform(sheet.graph, {2035}, seeds, offset, BFLOAT16));
    const Doubles& normals = sheet.result(normal_like(x, seeds, offset));
    const Doubles& dropped = sheet.result(dropout(x, 0.25, seeds, offset));
    sheet.expect(dropout(x, 0, seeds, offset), Doubles(2035, 3));
    sheet.expect(dropout(x, 1, seeds, offset), Doubles(2035, 0));
    sheet.build();
    for (int call = 0; call < 2; ++call, ++seed) {
        sheet.execute();
        int wrong = 0;
        for (int i = 0; i < 2035; ++i) {
            const std::uint64_t bits = philox(philox(7, seed >> 32) + i, seed + 7);
            const auto low = static_cast<std::uint32_t>(bits);
            const double angle = static_cast<std::int32_t>(bits >> 32) * 0x1p-31 * std::numbers::pi;
            wrong += floats[i] != (low >> 8) * 0x1p-24;
            wrong += reversed[i / 407 + i / 11 % 37 * 5 + i % 11 * 185] != floats[i];
            wrong += doubles[i] != static_cast<double>(bits >> 11) * 0x1p-53;
            wrong += narrow[i] != (low >> 24) * 0x1p-8;
            wrong += std::abs(normals[i] -
                              std::sqrt(-2 * std::log((low + 0.5) * 0x1p-32)) * std::cos(angle)) > 1e-5;
            wrong += dropped[i] != (floats[i] < 0.25 ? 0 : 4);
        }
        CHECK(wrong == 0);
    }
    rejected([&] { dropout(x, 1.5, seeds, offset); }, {"from 0 to 1"});
    rejected([&] { dropout(x, 0.5, x, offset); }, {"seed must be one integer"});
    rejected([&] { uniform(sheet.graph, {2}, 1, 2, INT32); }, {"floating type"});
}

/// Kolmogorov and Smirnov's statistic, which exceeds 1.95 once in a thousand samples.
double distance_from_uniform(Doubles values) {
    std::ranges::sort(values);
    const auto count = static_cast<double>(values.size());
    double worst = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
        worst = std::max(worst, std::abs(values[i] - static_cast<double>(i) / count));
    return worst * std::sqrt(count);
}

TEST_CASE("Random numbers have their distributions, and neighbouring keys are independent", "[functions]") {
    Sheet sheet;
    const auto draw = [&](std::uint64_t seed, std::uint64_t offset) {
        return uniform(sheet.graph, {1 << 16}, seed, offset);
    };
    const Expr first = draw(0, 1);
    std::vector samples{&sheet.result(first),
                        &sheet.result((1 + erf(normal_like(first, 0, 1) / std::numbers::sqrt2)) / 2)};
    // The difference of two independent ones, modulo 1, is uniform too.
    for (const Expr& other :
         {draw(0, 2), draw(1, 1), draw(1, 0), draw(1ULL << 32, 1), draw(0, (1ULL << 32) + 1)})
        samples.push_back(&sheet.result(remainder(first - other, 1)));
    samples.push_back(&sheet.result(remainder(slice(first, 0, 1, {}) - slice(first, 0, {}, -1), 1)));
    sheet.check();
    for (const Doubles* sample : samples) CHECK(distance_from_uniform(*sample) < 1.95);
}

}  // namespace
}  // namespace hipfuse::testing
