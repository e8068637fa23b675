#include <cstdlib>

#include "src/formats/graph_file.hpp"
#include "tests/simulator/runners.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

TEST_CASE("the graph that HIPFUSE_TEST_FILE names", "[.][file]") {
    const char* path = std::getenv("HIPFUSE_TEST_FILE");
    REQUIRE(path != nullptr);
    check_cases({reference::Case{read_graph_file(path)}}, simulating({gpu_target("sm_90")}));
}
