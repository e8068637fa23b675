#include "src/reference/selftest.hpp"

#include "tests/device/campaign/edited_device.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

TEST_CASE("selftest fails on a planted wrong formula, and names it", "[selftest]") {
    const std::vector cases{selftest_cases(device()->target()).front()};
    std::string report;
    const auto write = [&](const std::string& text) { report += text; };
    CHECK(selftest(device(), cases, write));
    CHECK_THAT(report, mentions("PASSED: 1 of 1"));

    report.clear();
    // The two differ by less than 0.0005.
    const auto mistaken =
        std::make_shared<EditedDevice>(device(), "op::gelu_fwd", "op::gelu_approx_tanh_fwd");
    CHECK_FALSE(selftest(mistaken, cases, write));
    CHECK_THAT(report, mentions("gelu_fwd in float gives") && mentions("FAILED: 0 of 1"));
}
