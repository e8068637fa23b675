// Reducers with several fields, against the reference and against values written out here.
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

const Real nan_value = std::nanl("");

/// A result for each row.
std::vector<Real> reduce_rows(R mode, DataType type, const std::vector<std::vector<Real>>& rows) {
    GraphBuilder builder("rows", type);
    const Dims dims{std::ssize(rows), std::ssize(rows[0])};
    const int x = builder.input(type, dims);
    const int y = builder.output(builder.reduce(mode, x, {dims[0], 1}));
    HostTensors tensors = allocate_tensors(builder.graph());
    for (std::int64_t i = 0; i < volume(dims); ++i) tensors[x].set(i, rows[i / dims[1]][i % dims[1]]);
    run_graph(builder.graph(), tensors);
    return values_of(tensors[y]);
}

void check_near(const std::vector<Real>& actual, const std::vector<Real>& expected, Real tolerance) {
    CAPTURE(actual, expected);
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(is_near(actual[i], expected[i], tolerance));
}

}  // namespace

TEST_CASE("reducers with several fields in every kind of schedule", "[reducers]") {
    check_cases(reducer_cases(), on_device());
}

TEST_CASE("argmax and argmin take the first of ties, and NaN wins", "[reducers][literal]") {
    const std::vector<std::vector<Real>> rows{{1, 7, 7, -2, -2},
                                              {infinity, 3, nan_value, -infinity, nan_value},
                                              {-infinity, -infinity, -infinity, -infinity, -infinity},
                                              {-0.0L, 0, 0, -0.0L, 0}};
    CHECK(reduce_rows(R::ARGMAX, FLOAT, rows) == std::vector<Real>{1, 2, 0, 0});
    CHECK(reduce_rows(R::ARGMIN, FLOAT, rows) == std::vector<Real>{3, 2, 0, 0});
    CHECK(reduce_rows(R::ARGMAX, INT64, {{0x1p60L, 0x1p60L + 1, 0}, {-0x1p63L, -0x1p63L, -0x1p63L}}) ==
          std::vector<Real>{1, 0});
}

TEST_CASE("NORM2 keeps its bound where the squares overflow or vanish", "[reducers][literal]") {
    check_near(reduce_rows(R::NORM2, FLOAT,
                           {{3e20L, 4e20L},
                            {3e-30L, -4e-30L},
                            {1.8e38L, 2.4e38L},
                            {0.9e-38L, 1.2e-38L},
                            {1e30L, 1e-30L},
                            {0, 0},
                            {3e38L, 3e38L},
                            {-infinity, 1},
                            {infinity, nan_value}}),
               {5e20L, 5e-30L, 3e38L, 1.5e-38L, 1e30L, 0, infinity, infinity, nan_value}, 1e-6L);
    check_near(reduce_rows(R::NORM2, DOUBLE, {{3e200L, 4e200L}, {3e-300L, 4e-300L}, {0.9e308L, 1.2e308L}}),
               {5e200L, 5e-300L, 1.5e308L}, 1e-15L);
    check_near(reduce_rows(R::NORM2, FLOAT, {std::vector<Real>(1'000'000, 0x1p-135L)}), {0x1p-135L * 1000},
               1e-5L);
}

TEST_CASE("the error of a variance follows the spread, not the mean", "[reducers][literal]") {
    for (const int length : {4096, 1'000'003}) {
        std::vector<std::vector<Real>> rows(3, std::vector<Real>(length, 1000.1F));
        rows[1][length / 3] += 0x1p-14L;  // one step of a float
        rows[2][0] += 8192;
        const Real jump = static_cast<float>(rows[2][0]) - rows[2][1];
        const Real share = (length - 1.0L) / length / length;
        check_near(reduce_rows(R::VAR, FLOAT, rows), {0, 0x1p-28L * share, jump * jump * share}, 1e-5L);
    }
    check_near(
        reduce_rows(R::VAR, FLOAT, {{1, 2, 6}, {3e38L, 3e38L, 3e38L}, {1e30L, 0, -3e29L}, {1, infinity, 2}}),
        {14.0L / 3, 0, infinity, nan_value}, 1e-6L);
}

TEST_CASE("logsumexp neither overflows nor makes NaN of infinities", "[reducers][literal]") {
    check_near(reduce_rows(R::LOGSUMEXP, FLOAT,
                           {{1, 2},
                            {1000, 1000},
                            {-1000, -infinity},
                            {-infinity, -infinity},
                            {infinity, infinity},
                            {infinity, -infinity},
                            {nan_value, infinity}}),
               {2.31326169L, 1000.69314718L, -1000, -infinity, infinity, infinity, nan_value}, 1e-6L);
}
