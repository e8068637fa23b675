// Norms whose second sweep lags behind the first, in the simulator against the reference.
#include "codegen/compile.hpp"
#include "tests/device/campaign/lagged_cases.hpp"
#include "tests/simulator/runners.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using namespace hipfuse::testing;

TEST_CASE("groups share a long row through a board", "[schedules][lagged]") {
    // Its clusters hold little, so that short rows are already too long for them.
    Target target = shrunk("sm_90", INT32_MAX);
    target.compute_units = 4;
    target.max_cluster = 2;
    target.registers_per_unit = 16384;
    const std::vector<Case> cases = lagged_cases(target);
    for (const Case& own : cases) {
        CAPTURE(own.graph.name);
        const Program program = compile_graph(own.graph, target);
        CHECK_THAT(program.kernels.back().report.schedule, mentions("lags"));
        CHECK(program.kernels.size() == 2);
    }
    check_cases(cases, simulating({target}));
}
