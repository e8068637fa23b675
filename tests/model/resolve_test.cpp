#include "src/model/resolve.hpp"

#include <algorithm>
#include <set>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using enum ErrorCode;
using enum DataType;

/// y = relu(a + b), with nothing given that can be inferred.
struct Sample {
    GraphSpec graph{.io_type = HALF,
                    .intermediate_type = FLOAT,
                    .compute_type = DOUBLE,
                    .tensors = {{.uid = 1, .name = "a", .dims = {2, 3}, .strides = {3, 1}},
                                {.uid = 2, .name = "b", .dims = {3}, .strides = {1}},
                                {.uid = 3, .name = "t", .is_virtual = true},
                                {.uid = 4, .name = "y"}},
                    .nodes = {{"sum", NOT_SET, PointwiseOp{PointwiseMode::ADD}, {0, 1}, 2},
                              {"last", NOT_SET, PointwiseOp{PointwiseMode::RELU_FWD}, {2}, 3}}};
    TensorSpec& a = graph.tensors[0];
    TensorSpec& b = graph.tensors[1];
    TensorSpec& t = graph.tensors[2];
    TensorSpec& y = graph.tensors[3];
    NodeSpec& sum = graph.nodes[0];
    NodeSpec& last = graph.nodes[1];

    static void shape(TensorSpec& tensor, const Dims& dims, const Dims& strides = {}) {
        tensor.dims = dims;
        tensor.strides = strides.empty() ? packed_strides(dims) : strides;
    }
    TensorSpec result() const { return resolve_graph(graph).tensors[3]; }
    void refused(ErrorCode code, Words words) const {
        check_refused([&] { resolve_graph(graph); }, code, words);
    }
    bool is_accepted() const {
        try {
            return !result().dims.empty();
        } catch (const Failure&) {
            return false;
        }
    }
};

/// Runs the statements on a new Sample `s`, which must then be refused.
#define REFUSED(statements, code, ...)  \
    do {                                \
        INFO(#statements);              \
        Sample s;                       \
        statements;                     \
        s.refused(code, {__VA_ARGS__}); \
    } while (false)

TEST_CASE_METHOD(Sample, "unset types come from the graph, and set ones stay") {
    b.type = INT8;
    last.compute_type = FLOAT;
    const GraphSpec resolved = resolve_graph(graph);
    CHECK(resolved.tensors[0].type == HALF);
    CHECK(resolved.tensors[1].type == INT8);
    CHECK(resolved.tensors[2].type == FLOAT);
    CHECK(resolved.tensors[3].type == HALF);
    CHECK(resolved.nodes[0].compute_type == DOUBLE);
    CHECK(resolved.nodes[1].compute_type == FLOAT);
}

TEST_CASE_METHOD(Sample, "dims broadcast at the right") {
    CHECK(result().dims == Dims{2, 3});
    shape(a, {4, 1});
    shape(b, {7, 1, 5});
    CHECK(result().dims == Dims{7, 4, 5});
    CHECK(result().strides == Dims{20, 5, 1});
    shape(b, {0});
    CHECK(result().dims == Dims{4, 0});
    shape(b, {1});
    y.dims = {6, 4, 9};
    CHECK(result().strides == Dims{36, 9, 1});
}

TEST_CASE_METHOD(Sample, "strides come from the first input of the same dims that an output can copy") {
    shape(b, {2, 3}, {1, 2});
    shape(a, {2, 3}, {8, 2});
    CHECK(result().strides == Dims{8, 2});
    for (const Dims& unusable : {Dims{-3, 1}, Dims{0, 1}, Dims{1, 1}}) {
        a.strides = unusable;
        CHECK(result().strides == Dims{1, 2});
    }
    b.strides = {3, -1};
    CHECK(result().strides == Dims{3, 1});
}

TEST_CASE_METHOD(Sample, "a reduction takes any set of axes, the empty one too") {
    last.op = ReductionOp{ReductionMode::NORM2};
    for (const Dims& dims : {Dims{1, 1}, Dims{2, 1}, Dims{1, 3}, Dims{2, 3}}) {
        y.dims = dims;
        CHECK(result().strides == Dims{dims[1], 1});
    }
    for (const Dims& dims : {Dims{2}, Dims{2, 2}, Dims{1, 2, 3}, Dims{4, 3}}) {
        y.dims = dims;
        refused(INVALID_VALUE, {"\"last\"", "cannot reduce", "[2, 3]"});
    }
    y.dims = {};
    refused(INVALID_VALUE, {"\"last\"", "needs the dims", "\"y\""});
}

TEST_CASE("a bad tensor is refused by name") {
    REFUSED(s.b.uid = 4, INVALID_VALUE, "\"b\"", "\"y\"", "same uid");
    REFUSED(s.graph.io_type = NOT_SET, ATTRIBUTE_NOT_SET, "\"a\"", "io data type");
    REFUSED(s.graph.intermediate_type = NOT_SET, ATTRIBUTE_NOT_SET, "\"t\"", "intermediate data type");
    REFUSED(s.b.type = INT4, GRAPH_NOT_SUPPORTED, "\"b\"", "int4");
    REFUSED(s.t.type = FP8_E8M0, GRAPH_NOT_SUPPORTED, "\"t\"", "fp8_e8m0");
    REFUSED(s.b.type = static_cast<DataType>(77), INVALID_VALUE, "\"b\"", "77");
    REFUSED(s.b.dims = s.b.strides = {}, ATTRIBUTE_NOT_SET, "\"b\"", "no dims");
    REFUSED(s.a.strides = {1}, INVALID_VALUE, "\"a\"", "2 dims but 1 strides");
    REFUSED(s.b.dims = {-3}, INVALID_VALUE, "\"b\"", "negative");
    REFUSED(s.b.is_virtual = true, INVALID_VALUE, "\"b\"", "\"sum\"", "written by no node");
    REFUSED(s.b.is_runtime_scalar = true, INVALID_VALUE, "\"b\"", "scalar", "[3]");
    REFUSED(s.t.constant = constant_from(FLOAT, 1.0F), INVALID_VALUE, "\"t\"");
    REFUSED(s.shape(s.y, {2, 3}, {0, 1}), INVALID_VALUE, "\"y\"", "overlaps itself");
    REFUSED(s.shape(s.y, {2, 3}, {-2, 1}), INVALID_VALUE, "\"y\"", "overlaps itself");
}

TEST_CASE("a bad node is refused by name") {
    REFUSED(s.sum.op = PointwiseOp{}, ATTRIBUTE_NOT_SET, "\"sum\"", "no mode");
    REFUSED(s.last.op = ReductionOp{}, ATTRIBUTE_NOT_SET, "\"last\"", "no mode");
    REFUSED(s.sum.op = PointwiseOp{static_cast<PointwiseMode>(99)}, INVALID_VALUE, "\"sum\"", "99");
    REFUSED(s.sum.inputs.pop_back(), INVALID_VALUE, "\"sum\"", "takes 2 inputs, but has 1");
    REFUSED(s.sum.inputs[1] = -1, INVALID_VALUE, "\"sum\"", "lacks input 1");
    REFUSED(s.last.output = -1, ATTRIBUTE_NOT_SET, "\"last\"", "no output");
    REFUSED(s.b.dims = {2}, INVALID_VALUE, "\"sum\"", "\"b\"", "broadcast");
    REFUSED(s.y.dims = {3}, INVALID_VALUE, "\"last\"", "\"t\"", "\"y\"", "broadcast");
    REFUSED(s.graph.compute_type = NOT_SET, ATTRIBUTE_NOT_SET, "\"sum\"", "compute data type");
    REFUSED(s.last.output = 2, INVALID_VALUE, "\"t\"", "\"sum\"", "\"last\"", "both");
    REFUSED(s.sum.inputs[1] = 3, INVALID_VALUE, "cycle");
    REFUSED(s.last.inputs[0] = 3, INVALID_VALUE, "cycle", "\"last\"");
    REFUSED(s.last.op = PointwiseOp{PointwiseMode::GEN_INDEX}, ATTRIBUTE_NOT_SET, "\"last\"", "no axis");
    for (const int axis : {-1, 2}) {
        const PointwiseOp op{.mode = PointwiseMode::GEN_INDEX, .axis = axis};
        REFUSED(s.last.op = op, INVALID_VALUE, "\"last\"", "out of range");
    }
}

TEST_CASE("sizes are refused just past their limits") {
    constexpr std::int64_t one = 1;
    Sample edge;
    Sample::shape(edge.a, Dims(16, 1));
    CHECK(edge.is_accepted());
    REFUSED(s.shape(s.a, Dims(17, 1)), GRAPH_NOT_SUPPORTED, "\"a\"", "rank 17");

    Sample::shape(edge.a, {2, 1}, {(one << 62) - 2, INT64_MIN});
    edge.b.dims = {1};
    edge.t.strides = {1, 1};
    CHECK(edge.is_accepted());
    REFUSED(s.shape(s.a, {2, 1}, {(one << 62) - 1, 1}), INVALID_VALUE, "\"a\"", "too large");
    REFUSED(s.shape(s.a, {2, 3}, {INT64_MIN, 1}), INVALID_VALUE, "\"a\"", "too large");
    REFUSED(s.shape(s.a, {one << 32, one << 31}, {0, 0}), INVALID_VALUE, "\"a\"", "too large");
    REFUSED((s.shape(s.a, {one << 40, 1}), s.shape(s.b, {one << 40})), INVALID_VALUE, "\"t\"", "too large");
}

TEST_CASE("a chain of 100,000 nodes in reverse order resolves, and one more is refused") {
    GraphSpec graph{.io_type = FLOAT, .intermediate_type = FLOAT, .compute_type = FLOAT};
    graph.tensors.push_back({.dims = {5}, .strides = {1}});
    for (int index = 100'000; index > 0; --index) {
        graph.tensors.push_back({.uid = index, .is_virtual = true});
        graph.nodes.push_back(
            {.op = PointwiseOp{PointwiseMode::NEG}, .inputs = {index - 1}, .output = index});
    }
    CHECK(std::ranges::is_sorted(resolve_graph(graph).nodes, {}, &NodeSpec::output));
    graph.nodes.emplace_back();
    check_refused([&] { resolve_graph(graph); }, GRAPH_NOT_SUPPORTED, {"100000 nodes"});
}

using Names = std::set<std::string_view>;

Names modes_accepted_in(DataType type) {
    Names names;
    for (const ModeInfo& mode : pointwise_modes()) {
        Sample s;
        s.y.type = FLOAT;  // BITCAST needs the size of its input
        s.last = {"last", type, PointwiseOp{.mode = mode.mode, .axis = 0}, std::vector(mode.arity, 2), 3};
        if (s.is_accepted()) names.insert(mode.name);
    }
    return names;
}

Names reductions_accepted_in(DataType type) {
    Names names;
    for (const ReductionInfo& mode : reduction_modes()) {
        Sample s;
        s.last = {"last", type, ReductionOp{mode.mode}, {2}, 3};
        s.y.dims = {2, 1};
        if (s.is_accepted()) names.insert(mode.name);
    }
    return names;
}

TEST_CASE("each compute type allows the modes that the semantics list") {
    for (const DataType type : {FLOAT, DOUBLE, HALF, BFLOAT16}) {
        CHECK(modes_accepted_in(type).size() == 70);
        CHECK(reductions_accepted_in(type).size() == 13);
    }
    Names modes{"identity", "binary_select", "gen_index", "bitcast", "wrap"};
    for (const DataType type : {INT8, UINT8, INT16, UINT16, FP8_E4M3, FP8_E5M2_FNUZ}) {
        CHECK(modes_accepted_in(type) == modes);
        CHECK(reductions_accepted_in(type).empty());
    }
    modes.insert({"cmp_eq", "cmp_neq", "cmp_ge", "cmp_gt", "cmp_le", "cmp_lt", "logical_and", "logical_or",
                  "logical_not", "min", "max"});
    CHECK(modes_accepted_in(BOOLEAN) == modes);
    CHECK(reductions_accepted_in(BOOLEAN) == Names{"min", "max", "argmax", "argmin"});
    modes.insert({"abs",
                  "neg",
                  "add",
                  "sub",
                  "mul",
                  "div",
                  "add_square",
                  "ceil",
                  "floor",
                  "relu_fwd",
                  "round",
                  "mod",
                  "bitwise_and",
                  "bitwise_or",
                  "bitwise_xor",
                  "bitwise_not",
                  "shift_left",
                  "shift_right",
                  "shift_right_logical",
                  "pow",
                  "philox"});
    for (const DataType type : {INT32, INT64, UINT32, UINT64}) {
        CHECK(modes_accepted_in(type) == modes);
        CHECK(reductions_accepted_in(type) ==
              Names{"add", "mul", "min", "max", "amax", "norm1", "mul_no_zeros", "argmax", "argmin"});
    }
    REFUSED(s.last.op = PointwiseOp{PointwiseMode::BITWISE_NOT}, GRAPH_NOT_SUPPORTED, "\"last\"",
            "use int32 or int64 or uint32");
    REFUSED((s.last.op = PointwiseOp{PointwiseMode::BITCAST}, s.y.type = INT8), INVALID_VALUE, "\"last\"",
            "one size", "int8");
    const PointwiseOp clipped{.mode = PointwiseMode::RELU_FWD, .relu_upper_clip = 6.0F};
    REFUSED((s.last.op = clipped, s.last.compute_type = INT32), GRAPH_NOT_SUPPORTED, "\"last\"", "int32");
}

TEST_CASE("random graphs are valid, and resolving twice changes nothing") {
    for (std::uint64_t seed = 0; seed < 500; ++seed) {
        CAPTURE(seed);
        const GraphSpec once = resolve_graph(reference::random_graph(seed, {.reductions = true}));
        REQUIRE(resolve_graph(once) == once);
    }
}

}  // namespace
}  // namespace hipfuse::testing
