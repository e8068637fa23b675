// Reducers with several fields, in the simulator against the reference.
#include "tests/simulator/runners.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using namespace hipfuse::testing;

TEST_CASE("reducers with several fields in the simulator", "[reducers]") {
    check_cases(reducer_cases(), simulating({gpu_target("sm_90"), shrunk("gfx942")}));
}

TEST_CASE("reducers with several fields on more machines and at smaller shapes",
          "[.thorough][reducer_shapes]") {
    std::vector<Case> cases = reducer_cases();
    for (Case& one : cases) one = with_smaller_shapes(one, 2);
    check_cases(cases, simulating({gpu_target("gfx942"), shrunk("sm_90"), cpu_target(64)}));
}
