#include "codegen/base/extent.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/base/symbols.hpp"
#include "src/reference/random.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using Values = std::vector<std::int64_t>;

/// A random formula of three symbols, with its value by plain arithmetic.
std::pair<Extent, std::int64_t> random_formula(reference::Random& random, const Values& values, int depth) {
    if (depth == 0) {
        const auto id = static_cast<int>(random.between(0, 2));
        const std::int64_t number = random.between(-6, 6);
        return random.chance(0.6) ? std::pair(Extent::symbol(id), values[id])
                                  : std::pair(Extent(number), number);
    }
    const auto [a, x] = random_formula(random, values, depth - 1);
    const auto [b, y] = random_formula(random, values, static_cast<int>(random.between(0, depth - 1)));
    switch (random.between(0, y == 0 ? 4 : 5)) {
        case 0: return {a + b, x + y};
        case 1: return {a - b, x - y};
        case 2: return {a * b, x * y};
        case 3: return {least_of(a, b), std::min(x, y)};
        case 4: return {greatest_of(a, b), std::max(x, y)};
        default:
            return {floor_quotient(a, b),
                    std::llround(std::floor(static_cast<double>(x) / static_cast<double>(y)))};
    }
}

TEST_CASE("An extent has its formula's value, lies in its range, and survives as text") {
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
        reference::Random random(seed);
        const Values values{random.between(1, 9), random.between(0, 9), random.between(-9, 9)};
        const auto [extent, value] = random_formula(random, values, 3);
        CAPTURE(seed, to_text(extent));
        REQUIRE(extent.at(values) == value);
        REQUIRE((parse_extent(to_text(extent), 3) == extent));
        const auto [least, most] =
            Symbols(std::vector<Symbol>{{1, 1, 9}, {0, 0, 9}, {0, -9, 9}}).range(extent);
        REQUIRE((least <= value && value <= most));
    }
}

TEST_CASE("Equal formulas have one form") {
    const Extent a = Extent::symbol(0);
    const Extent b = Extent::symbol(1);
    CHECK(to_text((a + 1) * (a - 1) - b * 2) == "s0*s0 - 2*s1 - 1");
    CHECK(to_text(floor_quotient(a * 4 + b + 5, 2)) == "2*s0 + div(s1 + 1, 2) + 2");
    CHECK(to_text(exact_quotient((a + b) * (b - 1) * 6, b * 3 - 3).value_or(0)) == "2*s0 + 2*s1");
    CHECK_FALSE(exact_quotient(a * b + 1, b).has_value());
    CHECK((greatest_of(a + 1, a) == a + 1));
}

TEST_CASE("Extents that overflow, grow without end or are misspelt are refused") {
    using enum ErrorCode;
    const Extent a = Extent::symbol(0);
    check_refused([&] { (a * a).at(Values{INT64_MAX}); }, INVALID_VALUE, {"overflows"});
    check_refused([&] { floor_quotient(1, a).at(Values{0}); }, INVALID_VALUE, {"zero"});
    const auto grow = [&] {
        for (Extent extent = a;;) extent = floor_quotient(extent, 3) + floor_quotient(extent, 5);
    };
    check_refused(grow, GRAPH_NOT_SUPPORTED, {"factors"});
    for (const char* text : {"", "s1", "s", "1 +", "2 3", "div(s0)", "9223372036854775808", "--1"})
        check_refused([&] { parse_extent(text, 1); }, INVALID_VALUE, {"the extent"});
}

TEST_CASE("An answer that cannot be proved becomes a guard") {
    Symbols symbols;
    const Extent n = symbols.add({12, 0, 100});
    CHECK(symbols.is_at_most(n, 100));
    CHECK(symbols.is_less(n, n + 1));
    CHECK_FALSE(symbols.is_equal(n, 200));
    CHECK(symbols.guards().empty());
    CHECK(symbols.is_less(8, n));
    CHECK_FALSE(symbols.is_equal(n, 16));
    REQUIRE(symbols.guards().size() == 2);
    CHECK(to_text(symbols.guards()[0]) == "s0 - 16 != 0");
    CHECK(to_text(symbols.guards()[1]) == "s0 - 9 >= 0");
    CHECK(symbols.fix(n * 2) == 24);
    CHECK(symbols.guards().empty());
}

TEST_CASE("Equal extents keep as much freedom as they can") {
    Symbols symbols;
    const Extent n = symbols.add({12});
    const Extent m = symbols.add({11});
    const Extent width = symbols.add({6});
    const auto text = [&](const Extent& extent) { return to_text(symbols.simplified(extent)); };
    CHECK(symbols.is_equal(m, n - 1));
    CHECK(text(m) == "s0 - 1");
    CHECK(symbols.is_equal(n * width, n * 6));
    CHECK(text(n * width) == "6*s0");
    CHECK(to_text(symbols.divide(n * width, 4)) == "3*s3");
    CHECK(text(n) == "2*s3");
    CHECK(symbols.is_equal(floor_quotient(n, 4) * 4, n));
    CHECK(text(n) == "4*s4");
    CHECK(symbols.hint(symbols.simplified(m)) == 11);
}

TEST_CASE("A chain of 100,000 equal symbols simplifies") {
    Symbols symbols;
    Extents all;
    while (all.size() < 100'000) all.push_back(symbols.add({5}));
    for (std::size_t id = all.size(); --id > 0;) symbols.is_equal(all[id], all[id - 1]);
    CHECK((symbols.simplified(all.back()) == all[0]));
}

}  // namespace
}  // namespace hipfuse::testing
