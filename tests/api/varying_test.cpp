// Expressions whose shapes vary through views, against values that are worked out here.
#include <cmath>

#include "tests/api/expression_bench.hpp"

namespace hipfuse::testing {
namespace {

constexpr std::int64_t longest = 3000;

/// A graph whose inputs hold 0, 1, 2 and so on, modulo 17.
struct Varying : RunningGraph {
    std::unordered_map<TensorPtr, void*> pointers;
    std::deque<DeviceBuffer> buffers;
    TensorPtr y;

    static float at(std::int64_t place) { return static_cast<float>(place % 17); }

    Expr given(const std::string& name, const Shape& shape) {
        Expr x = ops::input(graph, name, FLOAT, shape);
        Floats values(x.tensor()->get_volume());
        for (std::size_t place = 0; place < values.size(); ++place)
            values[place] = at(static_cast<std::int64_t>(place));
        pointers[x.tensor()] = buffers.emplace_back(upload(values)).data();
        return x;
    }

    void finish(const Expr& result) {
        y = ops::output(result, "y");
        pointers[y] = buffers.emplace_back(upload(Floats(y->get_volume()))).data();
        graph.set_override_shape_enabled(true);
        build();
    }

    template <class Expected>
    void check(Graph::Layouts layouts, const Shape& shape, const Expected& expected) {
        succeeds(graph.execute(handle, pointers, workspace.data(), layouts));
        succeeds(graph.infer_layouts(layouts));
        REQUIRE(layouts.at(y).dims == shape);
        const Floats result = download(buffers.back());
        const std::int64_t count =
            std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
        std::int64_t wrong = 0;
        for (std::int64_t place = 0; place < count; ++place) {
            const double wanted = expected(place);
            wrong += std::abs(result[place] - wanted) <= 1e-5 * std::abs(wanted) ? 0 : 1;
        }
        REQUIRE(wrong == 0);
    }

    /// 200 lengths from 1 on, with at most 8 kernels between them.
    template <class Run>
    void each_length(const Run& run_at) {
        const auto distinct = [] { return get_cache_counts().misses + get_cache_counts().disk_hits; };
        const std::uint64_t before = distinct();
        for (std::int64_t step = 0; step < 200; ++step) {
            const std::int64_t length = 1 + step + step * step / 15;
            CAPTURE(length);
            run_at(length);
        }
        CHECK(distinct() - before <= 8);
    }
};

TEST_CASE_METHOD(Varying, "differences of neighbours follow the length", "[varying]") {
    const Expr x = given("x", {longest, 3});
    finish(slice(x, 0, 1, {}) - slice(x, 0, {}, -1));
    each_length([&](std::int64_t n) {
        check({{x.tensor(), {n, 3}}}, {n - 1, 3},
              [](std::int64_t place) { return at(place + 3) - at(place); });
    });
    fails(graph.execute(handle, pointers, workspace.data(), {{x.tensor(), {0, 3}}}),
          {"needs s0 - 1 >= 0", "axis 0", "\"x\""});
}

TEST_CASE_METHOD(Varying, "a concatenation follows both of its parts", "[varying]") {
    const Expr past = given("past", {2, longest, 4});
    const Expr next = given("next", {2, 5, 4});
    finish(concat({past, next}, 1));
    const auto run_at = [&](std::int64_t n, std::int64_t added) {
        check({{past.tensor(), {2, n, 4}}, {next.tensor(), {2, added, 4}}}, {2, n + added, 4},
              [&](std::int64_t place) {
                  const std::int64_t batch = place / 4 / (n + added);
                  const std::int64_t row = place / 4 % (n + added);
                  return at(4 * (row < n ? batch * n + row : batch * added + row - n) + place % 4);
              });
    };
    each_length([&](std::int64_t n) { run_at(n, 1 + n % 3); });
    run_at(0, 4);
    run_at(7, 0);
}

TEST_CASE_METHOD(Varying, "a norm of merged axes follows both", "[varying]") {
    const Expr x = given("x", {3, longest, 8});
    const Expr rows = reshape(x, {-1, 8});
    finish(rows / sum(rows, -1, keepdims));
    each_length([&](std::int64_t n) {
        const std::int64_t batch = 1 + n % 2;
        check({{x.tensor(), {batch, n, 8}}}, {batch * n, 8}, [](std::int64_t place) {
            double total = 0;
            for (std::int64_t column = 0; column < 8; ++column) total += at(place / 8 * 8 + column);
            return at(place) / total;
        });
    });
}

TEST_CASE_METHOD(Varying, "a size is that of each execution", "[varying]") {
    const Expr x = given("x", {longest, 5});
    finish(sum(x, 0) / size(x, 0));
    each_length([&](std::int64_t n) {
        check({{x.tensor(), {n, 5}}}, {5}, [&](std::int64_t column) {
            double total = 0;
            for (std::int64_t row = 0; row < n; ++row) total += at(5 * row + column);
            return total / static_cast<double>(n);
        });
    });
}

TEST_CASE_METHOD(Varying, "a length that a reshape divides must stay a multiple", "[varying]") {
    const Expr x = given("x", {48});
    finish(max(reshape(x, {-1, 4}), 1));
    check({{x.tensor(), {12}}}, {3}, [](std::int64_t row) { return at(4 * row + 3); });
    fails(graph.execute(handle, pointers, workspace.data(), {{x.tensor(), {14}}}), {"\"x\"", "4*s0"});
}

TEST_CASE("Expressions find places, spreads and running totals", "[expressions]") {
    Bench bench;
    const Expr x = bench.floats({2, 3}, {1, 4, 4, 7, -1, 0});
    bench.expect(argmax(x, 1), {2}, {1, 0});
    bench.expect(argmin(x), {}, {4});
    bench.expect(var(x, 0), {3}, {9, 6.25, 4});
    bench.expect(var(x, 0, keepdims, 1), {1, 3}, {18, 12.5, 8});
    bench.expect(round(logsumexp(x * 1000, 1)), {2}, {4001, 7000});
    bench.expect(cumsum(x, 1), {2, 3}, {1, 5, 9, 7, 6, 6});
    bench.expect(cumprod(cast(x, INT8), 0), {2, 3}, {1, 4, 4, 7, -4, 0});
    bench.expect(cummax(x, -1) - cummin(x, -1), {2, 3}, {0, 3, 3, 0, 8, 8});
    bench.check();
}

}  // namespace
}  // namespace hipfuse::testing
