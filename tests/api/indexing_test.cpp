// Indexing and padding in expressions. The expected values are NumPy's.
#include <cmath>
#include <limits>

#include "tests/api/expression_bench.hpp"

namespace hipfuse::testing {
namespace {

using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;

TEST_CASE("Expressions pad, roll and assign", "[indexing]") {
    Bench bench;
    const Expr x = bench.floats({2, 3}, counting(6, 1));
    const Expr line = bench.floats({6}, counting(6));
    bench.expect(pad(x, {{1, 0}, {0, 2}}, PadMode::CONSTANT, 9), {3, 5},
                 {9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 4, 5, 6, 9, 9});
    bench.expect(pad(-x, {{0, 1}, {1, -1}}, PadMode::EDGE), {3, 3}, {-1, -1, -2, -4, -4, -5, -4, -4, -5});
    bench.expect(pad(x, {{0, -1}, {5, 1}}, PadMode::REFLECT), {1, 9}, {2, 1, 2, 3, 2, 1, 2, 3, 2});
    bench.expect(pad(line, {{2, 1}}, PadMode::SYMMETRIC), {9}, {1, 0, 0, 1, 2, 3, 4, 5, 5});
    bench.expect(pad(slice(line, 0, 0, 0), {{1, 1}}), {2}, {0, 0});
    bench.expect(roll(roll(x, 1, 0), -7, 1), {2, 3}, {5, 6, 4, 2, 3, 1});
    bench.expect(roll(roll(line, 1, 0), 2, 0), {6}, {3, 4, 5, 0, 1, 2});
    bench.expect(tril(x), {2, 3}, {1, 0, 0, 4, 5, 0});
    bench.expect(triu(x, 1), {2, 3}, {0, 2, 3, 0, 0, 6});
    bench.expect(assign_slice(x, {{0, 1}, {1, 1}}, slice(line, 0, 0, 2)), {2, 3}, {1, 2, 3, 4, 0, 1});
    bench.expect(assign_slice(line, {{0, {}, {}, -2}}, slice(line, 0, 0, 3) * 10), {6}, {0, 20, 2, 10, 4, 0});
    bench.expect(assign_slice(x, {{-1, 0, {}, 2}}, 0), {2, 3}, {0, 2, 0, 0, 5, 0});
    bench.check();
}

TEST_CASE("Expressions take by one index or several, from either end", "[indexing]") {
    Bench bench;
    const Expr x = bench.floats({2, 2, 3}, counting(12));
    const Expr i = bench.given(INT8, {2}, std::vector<std::int8_t>{-1, 0});
    const Expr j = bench.given(INT64, {2, 1}, Longs{-3, 2});
    bench.expect(take(x, j, 2), {2, 2, 2, 1}, {0, 2, 3, 5, 6, 8, 9, 11});
    bench.expect(take(x, -1, 0), {2, 3}, counting(6, 6));
    bench.expect(take(x, j * 2, 2, OutOfRange::SKIP), {2, 2, 2, 1}, Floats(8));
    bench.expect(take_along_axis(x, reshape(j, {1, 2, 1}), -1), {2, 2, 1}, {0, 5, 6, 11});
    bench.expect(index_by(x, {i, j}, {1, 2}), {2, 2, 2}, {3, 0, 5, 2, 9, 6, 11, 8});
    bench.expect(index_by(x, {i, j}, {0, 2}), {2, 2, 2}, {6, 9, 0, 3, 8, 11, 2, 5});
    bench.check();
}

TEST_CASE("Expressions write onto a base, and read the result", "[indexing]") {
    Bench bench;
    const Expr x = bench.floats({2, 3}, counting(6));
    const Expr i = bench.given(INT32, {4}, Ints{1, -2, 1, -1});
    const Expr j = bench.given(INT32, {4}, Ints{2, 0, -1, 1});
    const Expr v = bench.floats({4}, {10, 20, 30, 40});
    const ScatterOptions adds{.combine = ReductionMode::ADD};
    bench.expect(index_put(x, {i, j}, {0, 1}, v), {2, 3}, {20, 1, 2, 3, 40, 30});
    bench.expect(index_put(x, {i, j}, {0, 1}, v, adds) * 2, {2, 3}, {40, 2, 4, 6, 88, 90});
    bench.expect(index_put(x, {i, j}, {0, 1}, v, {.combine = ReductionMode::ADD, .is_deterministic = true}),
                 {2, 3}, {20, 1, 2, 3, 44, 45});
    // (0, 3) is no other name for (1, 0).
    bench.expect(index_put(x, {0, 3}, {0, 1}, 7, {OutOfRange::SKIP}), {2, 3}, counting(6));
    bench.expect(index_put(reshape(x, {2, 3, 1}), {i, 0}, {0, 2}, reshape(v, {4, 1})), {2, 3, 1},
                 {20, 20, 20, 40, 40, 40});
    bench.expect(put_along_axis(x, reshape(j, {2, 2}), reshape(v, {2, 2}), 1), {2, 3},
                 {20, 1, 10, 3, 40, 30});
    bench.expect(scatter_onto(x, j, -v, 1, {OutOfRange::SKIP, false, ReductionMode::MIN}), {2, 3},
                 {-20, -40, -10, -20, -40, -10});
    bench.expect(scatter_onto(scatter_onto(x, 0, 8, 0), 2, 9, 1), {2, 3}, {8, 8, 9, 3, 4, 9});
    bench.expect(sum(scatter_onto(x, 1, 1, 0)), {}, {6});
    const Expr bytes = bench.given(INT8, {2}, std::vector<std::int8_t>{100, 3});
    bench.expect(index_put(bytes, {i}, {0}, 50, adds), {2}, {-106, -103});
    bench.expect(index_put(bytes, {i}, {0}, 2, {.combine = ReductionMode::MUL}), {2}, {-56, 24});
    bench.check();
}

TEST_CASE("Indexing that makes no sense is refused by name", "[indexing]") {
    Graph graph;
    const Expr x = input(graph, "x", FLOAT, {2, 3});
    const Expr i = input(graph, "i", INT32, {4});
    rejected([&] { take(x, x, 0); }, {"take", "integer type"});
    rejected([&] { take_along_axis(x, i, 0); }, {"ranks differ"});
    rejected([&] { index_by(x, {i, i}, {1, 0}); }, {"rising"});
    rejected([&] { index_put(x, {i}, {0}, x); }, {"index_put", "[2, 3]"});
    rejected([&] { scatter_onto(x, i, 2, 0, {.combine = ReductionMode::MUL}); }, {"multiply floats"});
    rejected([&] { scatter_onto(x, i, 2, 0, {.combine = ReductionMode::AVG}); }, {"only by add"});
    rejected([&] { scatter(i, i, 0, "y", {4}, {}, {.combine = ReductionMode::ADD}); }, {"scatter_onto"});
    rejected([&] { pad(x, {{1, 1}}); }, {"2 widths"});
    rejected([&] { pad(x, {{-2, -1}, {}}); }, {"crop"});
    rejected([&] { pad(x, {{}, {1, 1}}, PadMode::CONSTANT, x); }, {"scalar"});
    rejected([&] { pad(slice(x, 0, 0, 0), {{1, 1}, {}}, PadMode::WRAP); }, {"empty"});
    rejected([&] { tril(i); }, {"two axes"});
    rejected([&] { assign_slice(x, {{0, 1}, {-2, 1}}, 0); }, {"twice"});
}

/// Runs graphs whose one index is given at each call.
struct IndexedGraph : RunningGraph {
    DeviceBuffer indices;

    void* set_index(const Longs& values) {
        succeeds(indices.assign(handle, values));
        return indices.data();
    }
    /// On a GPU a fault comes with the synchronisation.
    Error run_and_wait(const std::unordered_map<TensorPtr, void*>& pointers) const {
        HIPFUSE_CHECK_ERROR(run(pointers));
        return handle.synchronize();
    }
};

TEST_CASE_METHOD(IndexedGraph, "An index out of range fails once, naming its node", "[indexing]") {
    constexpr std::int64_t count = 37;
    const Expr x = ops::input(graph, "table", FLOAT, {5, 40});
    const Expr index = ops::input(graph, "ids", INT64, {count});
    TensorPtr y;
    std::string kind = "(gather)";
    SECTION("rows") { y = ops::output(gather(x, index, 0), "y"); }
    SECTION("elements") { y = ops::output(gather(slice(x, 1, 0, 5), index, 1), "y"); }
    SECTION("rows of which only the first are used") {
        y = ops::output(slice(gather(x, index, 0), 0, 0, 2), "y");
    }
    SECTION("rows that are summed") { y = ops::output(sum(gather(x, index, 0), 0), "y"); }
    SECTION("rows with no elements") {
        y = ops::output(sum(x) + sum(gather(slice(x, 1, 0, 0), index, 0)), "y");
    }
    SECTION("a scatter") {
        y = ops::output(scatter_onto(x, index, 1, 0), "y");
        kind = "(scatter)";
    }
    build();
    const DeviceBuffer xs = upload(counting(200));
    const DeviceBuffer ys = upload(Floats(count * 40));
    const auto call = [&](std::int64_t place, std::int64_t value) {
        Longs values(count, 4);
        values[place] = value;
        return run_and_wait({{x.tensor(), xs.data()}, {index.tensor(), set_index(values)}, {y, ys.data()}});
    };
    for (const auto& [place, value] :
         {std::pair<int, std::int64_t>{0, 5}, {20, -1}, {count - 1, 1LL << 32}}) {
        const Error error = call(place, value);
        fails(error, ErrorCode::INVALID_VALUE, {kind, "\"ids\"", "out_of_range"});
        CHECK(error.cause == ErrorCause::INDEX_OUT_OF_RANGE);
        succeeds(call(place, 0));
    }
}

TEST_CASE_METHOD(IndexedGraph, "The last write to a place wins, whole", "[indexing]") {
    const auto [writes, length] =
        GENERATE(table<int, int>({{8, 1 << 15}, {40, 100}, {3000, 33}, {50'000, 1}}));
    constexpr std::int64_t places = 3;
    const Expr rows = ops::input(graph, "rows", FLOAT, {writes, length}, {1, 0});
    const Expr index = ops::input(graph, "index", INT64, {writes});
    const TensorPtr y = scatter(rows, index, 0, "y", {places, length});
    build();
    CHECK((workspace.size() == 0) == (writes <= 64));
    Longs where(writes);
    for (int write = 0; write < writes; ++write) where[write] = write == writes - 2 ? 2 : 0;
    const DeviceBuffer values = upload(counting(writes));
    const DeviceBuffer ys = upload(Floats(places * length, -1));
    Floats expected(places * length, -1);
    std::fill_n(expected.begin(), length, static_cast<float>(writes - 1));
    std::fill_n(expected.end() - length, length, static_cast<float>(writes - 2));
    const std::unordered_map<TensorPtr, void*> pointers{
        {rows.tensor(), values.data()}, {index.tensor(), set_index(where)}, {y, ys.data()}};
    for (int repeat = 0; repeat < 10; ++repeat) {
        succeeds(run(pointers));
        CHECK((download(ys) == expected));
    }
    if (workspace.size() > 0)
        fails(graph.execute(handle, pointers, nullptr), {"workspace is null", "unique"});
}

TEST_CASE_METHOD(IndexedGraph, "A base that the output replaces is not copied", "[indexing]") {
    const Expr cache = ops::input(graph, "cache", BOOLEAN, {3, 4});
    const Expr index = ops::input(graph, "index", INT64, {1});
    const TensorPtr y = ops::output(scatter_onto(scatter_onto(cache, index, false, 0), index, true, 1), "y");
    build();
    CHECK(workspace.size() == 0);
    // A copy would write 1 for each 7.
    using Bytes = std::vector<std::uint8_t>;
    DeviceBuffer memory;
    succeeds(memory.assign(handle, Bytes(12, 7)));
    succeeds(run({{cache.tensor(), memory.data()}, {index.tensor(), set_index({1})}, {y, memory.data()}}));
    Bytes result;
    succeeds(memory.download(handle, result));
    CHECK(result == Bytes{7, 1, 7, 7, 0, 1, 0, 0, 7, 1, 7, 7});
}

TEST_CASE_METHOD(IndexedGraph, "A deterministic sum has the same bits in any order, at any scale",
                 "[indexing]") {
    constexpr int count = 6000;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const DataType type = GENERATE(FLOAT, DOUBLE);
    const Expr values = ops::input(graph, "values", FLOAT, {count});
    const Expr index = ops::input(graph, "index", INT64, {count});
    const Expr sums = scatter_onto(broadcast_to(constant(graph, 0, type), {6}), index, cast(values, type), 0,
                                   {.combine = ReductionMode::ADD, .is_deterministic = true});
    const TensorPtr y = ops::output(cast(sums, FLOAT), "y");
    build();

    Floats terms(count);
    Longs where(count);
    std::vector<double> exact(6);
    for (int term = 0; term < count; ++term) {
        where[term] = term % 5;
        terms[term] =
            term == 4 ? infinity : std::ldexp(1 + std::sin(static_cast<float>(term)), term % 5 * 50 - 135);
        exact[where[term]] += terms[term];
    }
    const DeviceBuffer ys = upload(Floats(6));
    const auto total = [&] {
        const DeviceBuffer given = upload(terms);
        succeeds(run({{values.tensor(), given.data()}, {index.tensor(), set_index(where)}, {y, ys.data()}}));
        return download(ys);
    };
    const Floats forward = total();
    std::ranges::reverse(terms);
    std::ranges::reverse(where);
    CHECK(total() == forward);
    for (int place = 0; place < 4; ++place) CHECK(std::fabs(forward[place] / exact[place] - 1) < 2e-7);
    CHECK(forward[4] == infinity);
    CHECK(forward[5] == 0);
}

}  // namespace
}  // namespace hipfuse::testing
