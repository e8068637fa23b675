// The addressing nodes and our own modes: their rules, and their place in files.
#include "src/formats/graph_file.hpp"
#include "tests/formats/sample.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using enum ErrorCode;

std::string sample(const std::string& extension) { return read_sample("addressing_v1." + extension); }

std::string with(std::string_view from, std::string_view to, const std::string& text = sample("json")) {
    return replaced(text, from, to);
}

void check_edit_refused(std::string_view from, std::string_view to, Words words) {
    check_refused([&] { read_graph_json(with(from, to)); }, INVALID_VALUE, words);
}

TEST_CASE("The samples of version 1 mean what they say") {
    const GraphSpec graph = read_graph_json(sample("json"));
    const std::vector<decltype(NodeSpec::op)> ops{ReshapeOp{},
                                                  PermuteOp{{1, 0}},
                                                  SliceOp{1, 2, -2},
                                                  ConcatOp{1},
                                                  GatherOp{0, OutOfRange::SKIP},
                                                  PointwiseOp{PointwiseMode::ROUND},
                                                  ScatterOp{0, OutOfRange::SKIP}};
    const std::vector<Dims> dims{{3, 4}, {4, 3}, {4, 2}, {4, 5}, {5, 5}, {5, 5}, {7, 5}};
    REQUIRE(graph.nodes.size() == ops.size());
    for (std::size_t i = 0; i < ops.size(); ++i) {
        CHECK((graph.nodes[i].op == ops[i]));
        CHECK(graph.tensors[graph.nodes[i].output].dims == dims[i]);
    }
    CHECK(graph.nodes[3].inputs == std::vector{3, 4});
    CHECK((read_graph_binary(sample("bin")) == graph));
    CHECK((read_graph_json(write_graph_json(graph)) == graph));
    CHECK((read_graph_binary(write_graph_binary(graph)) == graph));
}

TEST_CASE("Only a graph that needs a version states one") {
    GraphSpec graph = sample_graph();
    for (const PointwiseMode mode : {PointwiseMode::RELU_FWD, PointwiseMode::COS, PointwiseMode::LOG1P}) {
        std::get<PointwiseOp>(graph.nodes[1].op).mode = mode;
        const bool is_own = mode == PointwiseMode::LOG1P;
        CHECK((write_graph_json(graph).find("hipfuse") != std::string::npos) == is_own);
        CHECK((write_graph_binary(graph).substr(4, 4) == "HF01") == is_own);
    }
}

TEST_CASE("A newer version is refused as such, whatever else it holds") {
    const std::string unversioned = with(R"("hipfuse_format_version": 1,)", "");
    const std::string newer = with(R"("axis": 0}]})", R"("axis": 0}], "hipfuse_format_version": 3})",
                                   with("Reshape", "Sort", unversioned));
    check_refused([&] { read_graph_json(newer); }, UNSUPPORTED_GRAPH_FORMAT,
                  {"version 3", "up to version 2"});
    check_refused([] { read_graph_binary(with("HF01", "HF12", sample("bin")).substr(0, 40)); },
                  UNSUPPORTED_GRAPH_FORMAT, {"version 12"});
    check_edit_refused(R"(version": 1)", R"(version": 0)", {"version 0"});
    check_refused([&] { read_graph_json(unversioned); }, GRAPH_NOT_SUPPORTED,
                  {R"(node "a" (reshape))", "hipfuse_format_version"});
    check_refused([] { read_graph_binary(with("HF01", std::string(4, '\0'), sample("bin"))); },
                  GRAPH_NOT_SUPPORTED, {"format version"});
}

TEST_CASE("An addressing node that does not fit is refused by name") {
    check_edit_refused("[3, 4]}", "[3, 5]}", {R"("a" (reshape))", "[12]", "[3, 5]"});
    check_edit_refused(R"(, "dims": [3, 4])", "", {"(reshape)", "needs the dims"});
    check_edit_refused("[1], \"out", "[1, 1], \"out", {"(reshape)", "takes 1 input"});
    check_edit_refused(R"("in_tensor_uids": [1], )", "", {R"("a")", "in_tensor_uids"});
    for (const char* order : {"[1, 1]", "[0]", "[2, 0]", "[-1, 0]"})
        check_edit_refused("[1, 0]", order, {"(permute)", order});
    check_edit_refused(R"(4, "virtual": true)", R"(4, "virtual": true, "dims": [3, 4])",
                       {"(permute)", "[4, 3]"});
    check_edit_refused(R"("step": -2)", R"("step": 0)", {"(slice)", "step of 0"});
    check_edit_refused(R"("step": -2)", R"("step": 9223372036854775807)", {"(slice)", "leaves axis 1"});
    check_edit_refused(R"("start": 2)", R"("start": 1)", {"(slice)", "leaves axis 1"});
    check_edit_refused(R"("start": 2)", R"("start": 3)", {"(slice)", "leaves axis 1"});
    check_edit_refused(R"("start": 2, )", "", {R"("c")", "start"});
    check_edit_refused("[4, 2]}", "[3, 2]}", {"(slice)", "only on axis 1"});
    check_edit_refused(R"(6, "axis": 1)", R"(6, "axis": 0)", {"(concat)", "only on axis 0"});
    check_edit_refused(R"(6, "axis": 1)", R"(6, "axis": 2)", {"(concat)", "axis 2"});
    check_edit_refused("int32", "uint8", {"(gather)", "int32 or int64"});
    check_edit_refused(R"([5, 1], "strides": [1, 1])", R"([5], "strides": [1])",
                       {"(gather)", "ranks differ"});
    check_edit_refused("[5, 1]", "[5, 2]", {"(gather)", "broadcast"});
    check_edit_refused("[7, 5]", "[7, 4]", {"(scatter)", "[7, 4]"});
    check_edit_refused(R"("name": "y")", R"("virtual": true)", {"(scatter)", "virtual target"});
}

}  // namespace
}  // namespace hipfuse::testing
