#include <algorithm>

#include "codegen/compile.hpp"
#include "src/reference/graph_builder.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

using T = DataType;

struct Layout {
    Dims dims;
    Dims strides = {};
    DataType type = T::BFLOAT16;
};

/// The kernel for out = a + b.
KernelReport sum_of(const Layout& a, const Layout& b, const Dims& out_strides = {}) {
    reference::GraphBuilder builder;
    const std::vector inputs{builder.input(a.type, a.dims, a.strides),
                             builder.input(b.type, b.dims, b.strides)};
    builder.output(builder.apply(PointwiseMode::ADD, inputs, a.type), out_strides);
    KernelReport report = compile_graph(builder.graph(), gpu_target("gfx942")).kernels.at(0).report;
    std::ranges::sort(report.operands, {}, &KernelReport::Operand::tensor);
    return report;
}

Dims extents_of(const KernelReport& report) {
    Dims extents;
    for (const KernelReport::Axis& axis : report.axes) extents.push_back(axis.extent);
    return extents;
}

}  // namespace

TEST_CASE("axes take the order of memory, and merge where every operand allows") {
    const Dims nchw{8, 64, 7, 5};
    const Dims nhwc{2240, 1, 320, 64};
    CHECK(extents_of(sum_of({nchw}, {nchw})) == Dims{17920});
    CHECK(extents_of(sum_of({nchw}, {{1, 64, 1, 1}})) == Dims{8, 64, 35});
    CHECK(extents_of(sum_of({nchw, nhwc}, {{1, 64, 1, 1}}, nhwc)) == Dims{280, 64});
    CHECK(sum_of({nchw}, {{1, 64, 1, 1}}).operands[1].strides == Dims{0, 1, 0});
}

TEST_CASE("the largest offset, not the count of elements, picks the index type") {
    CHECK(sum_of({{1 << 30}}, {{1}}).index_bits == 32);
    CHECK(sum_of({{40, 8}, {1 << 26, 1}}, {{1}}).index_bits == 64);
    CHECK(sum_of({{65536, 1}}, {{1, 32769}}).index_bits == 64);
}

TEST_CASE("dense operands keep 16-byte accesses") {
    const Dims odd{4099, 3001};
    const std::vector reports{
        sum_of({odd}, {{3001}}),                         // a vector straddles rows
        sum_of({odd}, {{4099, 1}, {}, T::FLOAT}),        // a broadcast column of another type
        sum_of({odd}, {odd, {}, T::FLOAT}),              // a wider input
        sum_of({odd, {3003, 1}}, {{3001}}, {3003, 1}),   // padded rows that start out of step
        sum_of({{1 << 20}, {-1}}, {{1 << 20}}),          // reversed
        sum_of({{512, 1024}, {1, 512}}, {{512, 1024}}),  // transposed
    };
    for (const KernelReport& report : reports) {
        INFO(report.schedule);
        CHECK(report.operands[0].access_bytes == 16);
        CHECK(report.operands[2].access_bytes == 16);
    }
}

TEST_CASE("a large narrow transpose with a short axis is copied as slabs") {
    const KernelReport report = sum_of({{4099, 2001, 3}, {3, 12'297, 1}}, {{4099, 1, 1}});
    CHECK(report.kind == "slab");
    CHECK(report.operands[0].access == "slab");
    CHECK(report.operands[0].access_bytes == 16);
    CHECK(report.operands[2].access == "slab");
}

TEST_CASE("a transpose in registers that would read scraps is copied as slabs") {
    const Dims dims{40, 16, 30, 4096};
    CHECK(sum_of({dims, {1'966'080, 1, 16, 480}}, {dims}, {1'966'080, 122'880, 4096, 1}).kind == "slab");
}

TEST_CASE("a large norm over odd pieces takes two passes, not single loads") {
    const auto kernels = [](std::int64_t side) {
        reference::GraphBuilder builder;
        const int x = builder.input(T::BFLOAT16, {128, 288, side, side});
        const int mean = builder.reduce(ReductionMode::AVG, x, {1, 288, 1, 1});
        builder.output(builder.apply(PointwiseMode::SUB, {x, mean}, T::BFLOAT16));
        return compile_graph(builder.graph(), gpu_target("sm_90")).kernels.size();
    };
    CHECK(kernels(35) == 3);
    CHECK(kernels(36) == 1);
}

TEST_CASE("a variance's row has no more lanes than it can keep busy") {
    const auto schedule = [](std::int64_t rows) {
        reference::GraphBuilder builder;
        builder.output(
            builder.reduce(ReductionMode::VAR, builder.input(T::BFLOAT16, {rows, 2048}), {rows, 1}));
        return compile_graph(builder.graph(), gpu_target("sm_90")).kernels.at(0).report.schedule;
    };
    CHECK(schedule(600).ends_with("row 2048 as unroll 4 x lanes 64 x vector 8"));
    CHECK(schedule(50'000).ends_with("row 2048 as loop 8 x unroll 4 x lanes 8 x vector 8"));
}

TEST_CASE("an operand that is transposed and odd goes through shared memory") {
    const KernelReport report = sum_of({{1001, 999}}, {{1001, 999}, {1, 1001}});
    CHECK(report.kind == "transpose");
    CHECK(report.operands[1].access == "staged");
    CHECK(report.shared_bytes > 0);
}

}  // namespace hipfuse
