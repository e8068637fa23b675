#include <algorithm>

#include "src/backend/backend.hpp"
#include "src/inspect/inspection.hpp"
#include "tests/backend/support.hpp"

// The inspection must be able to fail, so it is shown kernels with one fault each.
using namespace hipfuse;
using namespace hipfuse::testing;
using Faults = std::vector<std::string>;

namespace {

struct Sample {
    Target target = gpu_target("gfx90a");
    ProgramKernel kernel;
    std::string binary;

    explicit Sample(const std::string& expression) {
        open_or_skip(inspect::find_disassembler);
        kernel = {.source = sample_kernel(expression), .launch = {.lanes = sample_lanes}};
        binary = open_compiler(target)->compile(kernel.source);
    }
    inspect::Inspection inspection() const { return inspect::inspect_kernel(kernel, target, binary); }
};

}  // namespace

TEST_CASE("the inspection compares a binary with its schedule") {
    Sample sample("x * a + b");
    CHECK(sample.inspection().faults == Faults{});
    CHECK(sample.inspection().instructions.multiply_adds == 0);
    CHECK(sample.inspection().occupancy == 1);

    sample.target.wave_size = 32;
    sample.kernel.launch.lanes = 128;
    sample.kernel.source.parameters[2].offset = 12;
    sample.kernel.report.operands = {{.access_bytes = 16}, {.is_written = true, .access_bytes = 16}};
    CHECK(sample.inspection().faults ==
          Faults{"waves of 64 lanes", "groups of 64 lanes", "another argument layout"});
    CHECK(sample.inspection().waste == Faults{"too few 128-bit loads", "too few 128-bit stores"});
    CHECK_THAT(failure_of([&] { inspect::read_code_object(sample.binary.substr(0, 100)); }),
               mentions("cut short"));
}

TEST_CASE("the inspection finds slow and wrong code") {
    CHECK(Sample("__builtin_fmaf(x, a, b)").inspection().instructions.multiply_adds == 1);
    CHECK(Sample("in[i / (unsigned)a]").inspection().waste == Faults{"an integer division"});
    CHECK(Sample("in[(long)out / (long)in]").inspection().waste == Faults{"an integer division"});
    CHECK(Sample("in[i / 7]").inspection().waste == Faults{});
    CHECK_THAT(Sample("({ volatile float kept[99]; kept[i] = x; kept[3]; })").inspection().waste.at(0),
               mentions("scratch"));

    // The bits of the kernel's descriptor that keep subnormals, cleared wherever they appear.
    Sample flushing("x * a");
    for (std::size_t at = 50; at < flushing.binary.size(); at += 64) {
        if (flushing.binary[at] == '\xAF') flushing.binary[at] = '\xAC';
    }
    CHECK(flushing.inspection().faults == Faults{"flushes subnormals or rounds another way"});
}

TEST_CASE("occupancy follows registers and LDS") {
    const Target mi300 = gpu_target("gfx942");
    CHECK(inspect::occupancy({.max_lanes = 256, .vector_registers = 64}, mi300) == 1);
    CHECK(inspect::occupancy({.max_lanes = 256, .vector_registers = 65}, mi300) == 7.0 / 8);
    CHECK(inspect::occupancy({.max_lanes = 256, .vector_registers = 8, .shared_bytes = 32768}, mi300) ==
          0.25);
    CHECK(inspect::occupancy({.max_lanes = 128, .vector_registers = 97}, gpu_target("gfx1100")) == 12.0 / 16);
}
