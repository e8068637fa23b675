#include "src/inspect/path.hpp"

#include <fmt/core.h>

#include <cmath>

#include "src/inspect/budget.hpp"
#include "tests/backend/support.hpp"

// The count of issued instructions, on code that is short enough to count by hand.
using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

/// For a launch of waves of 64, whose arguments are a pointer and the number 5. Each line takes 4 bytes.
inspect::IssuedInstructions issued(const std::vector<std::string>& lines,
                                   LaunchShape launch = {.lanes = 64}) {
    std::string text;
    for (std::size_t id = 0; id < lines.size(); ++id)
        text += fmt::format("\t{} // {:012X}: 0\n", lines[id], 4 * id);
    const ProgramKernel kernel = {.source = {.parameters = {{0, 8, true}, {8, 4, false}}},
                                  .arguments = {{.kind = Argument::Kind::tensor}, {.value = 5}},
                                  .launch = launch};
    return inspect::count_issued(inspect::read_listing(text), {.wave_size = 64, .group_register = 2}, kernel);
}

const std::string work = "v_add_f32_e32 v1, v1, v2";

}  // namespace

TEST_CASE("only vector instructions count, each by its kind") {
    const auto counted =
        issued({"s_mov_b32 s4, 0", "global_load_dword v1, v0, s[0:1]", work,
                "v_pk_mul_f32 v[2:3], v[2:3], s[4:5] op_sel_hi:[1,0]",
                "v_dual_mov_b32 v1, 0 :: v_dual_mul_f32 v2, v3, v4", "v_exp_f32_e64 v1, -|v1|",
                "v_fma_f64 v[2:3], v[2:3], 1.0, v[4:5]", "s_endpgm"},
               {.groups = 1000, .lanes = 128});
    CHECK(counted.ordinary == 3 * 128'000);
    CHECK(counted.transcendental == 128'000);
    CHECK(counted.double_precision == 128'000);
    CHECK(inspect::slots_of({3, 1, 1}, gpu_target("gfx942")) == 8);
    CHECK(inspect::slots_of({3, 1, 1}, gpu_target("gfx950:xnack-")) == 6);
    CHECK(inspect::slots_of({3, 1, 1}, gpu_target("gfx1100")) == 39);
}

TEST_CASE("a loop counts for each trip that the arguments ask for") {
    CHECK(issued({"s_load_dword s4, s[0:1], 0x8", work, "s_add_i32 s4, s4, -1", "s_cmp_lg_u32 s4, 0",
                  "s_cbranch_scc1 65532", "s_endpgm"})
              .total() == 5 * 64);
    // Lane 0 needs 13 trips of 16 to pass 199, and the wave stays until then.
    CHECK(issued({"v_add_u32_e32 v0, 16, v0", "v_cmp_lt_u32_e32 vcc, 0xc7, v0", "s_andn2_b64 exec, exec, vcc",
                  "s_cbranch_execnz 65532", "s_endpgm"})
              .total() == 13 * 2 * 64);
}

TEST_CASE("code that a wave or a group skips does not count") {
    CHECK(issued({"v_cmp_gt_u32_e32 vcc, 0x41, v0", "s_and_saveexec_b64 s[4:5], vcc", "s_cbranch_execz 1",
                  work, "s_endpgm"},
                 {.lanes = 256})
              .total() == (4 + 2) * 64);
    CHECK(issued({"s_cmp_eq_u32 s2, 3", "s_cbranch_scc0 1", work, "s_endpgm"}, {.groups = 7, .lanes = 64})
              .total() == 64);
    CHECK(issued({"s_load_dwordx2 s[4:5], s[0:1], 0x0", "s_and_b32 s4, s4, 15", "s_cbranch_scc0 1", work,
                  "s_endpgm"})
              .total() == 0);
}

TEST_CASE("both sides of a branch on data count, unless one is marked as unusual") {
    const auto branches = [](const std::string& first) {
        return issued({"global_load_dword v0, v0, s[0:1]", "v_cmp_gt_u32_e32 vcc, 0, v0",
                       "s_and_saveexec_b64 s[4:5], vcc", "s_xor_b64 s[4:5], exec, s[4:5]",
                       "s_cbranch_execz 3", first, work, work, "s_andn2_saveexec_b64 s[4:5], s[4:5]",
                       "s_cbranch_execz 1", work, "s_endpgm"});
    };
    CHECK(branches("s_nop 0").total() == 4 * 64);
    CHECK(branches("s_setprio 0").total() == 2 * 64);
}

TEST_CASE("each card has its budget") {
    for (const auto& [name, tenths] :
         {std::pair("gfx950", 66), {"gfx942", 98}, {"gfx90a", 100}, {"gfx1100", 179}})
        CHECK(std::lround(10 * inspect::slots_per_byte(gpu_target(name)).value_or(0)) == tenths);
    CHECK_FALSE(inspect::slots_per_byte(gpu_target("gfx1250")));
}
