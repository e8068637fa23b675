// Scans, against the reference and against values written out here.
#include "src/reference/random_inputs.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

std::vector<Real> scanned(R mode, DataType type, const Dims& dims, std::int64_t axis,
                          const std::vector<Real>& values) {
    GraphBuilder builder("scan", type);
    const int x = builder.input(type, dims);
    const int y = builder.output(builder.scan(mode, x, axis));
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[x], values);
    run_graph(builder.graph(), tensors);
    return values_of(tensors[y]);
}

}  // namespace

TEST_CASE("scans in every kind of schedule", "[scans]") { check_cases(scan_cases(), on_device()); }

TEST_CASE("each scan has its formula", "[scans][literal]") {
    using Values = std::vector<Real>;
    const Values x{3, -1, 4, 2, 5, -9};
    CHECK(scanned(R::ADD, FLOAT, {2, 3}, 1, x) == Values{3, 2, 6, 2, 7, -2});
    CHECK(scanned(R::MUL, DOUBLE, {2, 3}, 0, x) == Values{3, -1, 4, 6, -5, -36});
    CHECK(scanned(R::MIN, INT64, {6}, 0, x) == Values{3, -1, -1, -1, -1, -9});
    CHECK(scanned(R::ADD, INT32, {3}, 0, {0x7FFFFFFF, 1, 1}) == Values{0x7FFFFFFF, -0x1p31L, 1 - 0x1p31L});
    const Values greatest = scanned(R::MAX, FLOAT, {4}, 0, {-infinity, 2, std::nanl(""), 7});
    CHECK(
        (greatest[0] == -infinity && greatest[1] == 2 && std::isnan(greatest[2]) && std::isnan(greatest[3])));
}

TEST_CASE("a long running sum keeps its bound, and its bits from run to run", "[scans][long]") {
    constexpr std::int64_t length = 1 << 21;
    for (const Dims& dims : {Dims{length}, Dims{length / 4, 4}}) {
        GraphBuilder builder("long_scan");
        const int x = builder.input(FLOAT, dims);
        const int y = builder.output(builder.scan(R::ADD, x, 0));
        const UidPlan plan(builder.graph(), device());

        HostTensors tensors = random_inputs(builder.graph(), 1);
        HostTensors again = tensors;
        run_plan(plan, tensors);
        run_plan(plan, again);
        CHECK(first_difference(builder.graph(), tensors, again) == "");

        std::ranges::fill(std::span(static_cast<float*>(tensors[x].data()), length), 0.1F);
        run_plan(plan, tensors);
        std::int64_t wrong = 0;
        for (std::int64_t i = 0; i < length; i += 101) {
            const std::int64_t terms = i / (length / dims[0]) + 1;
            wrong += is_near(tensors[y].get(i), terms * Real{0.1F}, 1e-5L) ? 0 : 1;
        }
        CHECK(wrong == 0);
    }
}
