// The composites of reductions, against the same formulas in long double.
#include "codegen/graph/statistics.hpp"

#include <numeric>

#include "src/reference/random.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

TEST_CASE("the deviations of a norm follow the spread, and those of equal values are 0",
          "[reducers][centre]") {
    const std::int64_t length = GENERATE(4096, 100'003, 600'011);  // a GPU takes the last in one round
    const std::vector<std::pair<Real, Real>> rows{{1000.1L, 0},     {-3e38L, 0}, {1e30L, 0},
                                                  {1000.1L, 1e-3L}, {1e6L, 1},   {0, 1}};
    Builder builder;
    const Builder::Value x = builder.input("x", FLOAT, {std::ssize(rows), length});
    const Centred centred = centre(builder, x, {-1}, FLOAT);
    const int deviations = builder.output(centred.deviations, "deviations", FLOAT);
    const int plain = builder.output(centred.variance, "plain", FLOAT);
    const int unbiased = builder.output(variance(builder, x, {-1}, false, 1, FLOAT), "unbiased", FLOAT);
    const GraphSpec graph = builder.finish();

    HostTensors tensors = allocate_tensors(graph);
    Random random(1);
    for (std::int64_t i = 0; i < std::ssize(rows) * length; ++i)
        tensors[x.tensor].set(i, rows[i / length].first + rows[i / length].second * random.normal());
    run_graph(graph, tensors);

    const std::vector<Real> inputs = values_of(tensors[x.tensor]);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
        const auto own = std::span(inputs).subspan(row * length, length);
        const Real mean = std::accumulate(own.begin(), own.end(), 0.0L) / length;
        Real squares = 0;
        Real worst = 0;
        for (std::int64_t i = 0; i < length; ++i) {
            squares += (own[i] - mean) * (own[i] - mean);
            const Real error = std::fabs(tensors[deviations].get(row * length + i) - (own[i] - mean));
            worst = std::isnan(error) ? infinity : std::max(worst, error);
        }
        CAPTURE(length, row);
        CHECK(worst <= 1e-5L * rows[row].second);
        CHECK(is_near(tensors[unbiased].get(row), squares / (length - 1), 1e-5L));
        const bool squares_overflow = std::fabs(mean) > 1e25L;
        if (!squares_overflow) CHECK(is_near(tensors[plain].get(row), squares / length, 1e-5L));
    }
}
