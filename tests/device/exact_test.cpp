// Graphs with one right answer, aimed at the vendor's compiler.
#include <fmt/core.h>

#include <set>
#include <utility>

#include "src/reference/exact_cases.hpp"
#include "tests/device/campaign/edited_device.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

/// Layouts and pointers have other tests, and a campaign gains more from further graphs.
constexpr TrialOptions one_run{.guard_bytes = 0, .repeats = false};

void check_chains(DataType type, std::int64_t usual_count, const Runner& run) {
    check_exact_graphs(
        fmt::format("graphs of chains in {}", find_type(type)->name), usual_count,
        [=](std::int64_t index) { return chain_case(type, index); }, run);
}

/// On the device without the prelude's defence against ptxas.
struct Undefended {
    std::shared_ptr<Device> edited =
        std::make_shared<EditedDevice>(device(), R"(asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(x));)", "");
    Trial operator()(const Case& test_case, std::uint64_t /*index*/) const {
        return run_trial(test_case, edited, one_run);
    }
};

}  // namespace

TEST_CASE("what compilers are known to get wrong", "[compiler_faults]") {
    check_cases(compiler_fault_cases(), on_device());
}

TEST_CASE("random graphs with exact results", "[exact]") {
    check_exact_graphs("exact graphs", 16, exact_case, on_device(one_run));
}

TEST_CASE("some chains of cheap modes", "[chains]") {
    check_chains(GENERATE(INT32, UINT32, INT64, FLOAT), 1, on_device(one_run));
}

TEST_CASE("every chain of two and three cheap modes", "[.][every_chain]") {
    for (const DataType type : {INT32, UINT32, INT64, UINT64, FLOAT, DOUBLE}) {
        DYNAMIC_SECTION(find_type(type)->name) {
            check_chains(type, chain_case_count(type), on_device(one_run));
        }
    }
}

TEST_CASE("the graphs of chains have every pair and triple", "[chains]") {
    std::set<std::vector<M>> chains;
    std::set<M> modes;
    for (std::int64_t index = 0; index < chain_case_count(INT32); ++index) {
        const GraphSpec graph = chain_case(INT32, index).graph;
        std::vector<M> chain;
        for (const NodeSpec& node : graph.nodes) {
            modes.insert(chain.emplace_back(std::get<PointwiseOp>(node.op).mode));
            if (!graph.tensors[node.output].is_virtual) chains.insert(std::exchange(chain, {}));
        }
    }
    CHECK(modes.size() >= 26);
    CHECK(chains.size() == modes.size() * modes.size() * (modes.size() + 1));
}

// These show what the campaigns can find. They fail where the compiler has the fault.
TEST_CASE("exact graphs with no defence", "[.][undefended_graphs]") {
    check_exact_graphs("exact graphs", 2000, exact_case, Undefended());
}

TEST_CASE("chains with no defence", "[.][undefended_chains]") {
    check_chains(INT32, chain_case_count(INT32), Undefended());
}

TEST_CASE("the known faults with no defence", "[.][undefended_faults]") {
    check_cases(compiler_fault_cases(), Undefended());
}
