// Scans in the simulator, against the reference. Its groups run one at a time and in any order, so a group
// that waited for one which has not started would never finish.
#include "tests/simulator/runners.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using namespace hipfuse::testing;

TEST_CASE("scans in the simulator", "[scans]") {
    CHECK(check_cases(scan_cases(), simulating({gpu_target("sm_90"), shrunk("gfx942")})).contains("scan"));
}

TEST_CASE("scans on more machines and at smaller shapes", "[.thorough][scan_shapes]") {
    std::vector<Case> cases = scan_cases();
    for (Case& one : cases) one = with_smaller_shapes(one, 2);
    check_cases(cases, simulating({shrunk("sm_90"), gpu_target("gfx942"), cpu_target(64)}));
}
