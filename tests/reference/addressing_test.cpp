#include <set>

#include "src/model/resolve.hpp"
#include "src/reference/checker.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/interpreter.hpp"
#include "src/reference/random_graph.hpp"
#include "src/reference/random_inputs.hpp"
#include "tests/catch.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using enum DataType;
using Values = std::vector<Real>;

namespace {

void fill(HostTensor& tensor, const Values& values) {
    for (int i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
}

/// One node, on x = [[1, 2, 3], [4, 5, 6]] and perhaps an integer tensor. The output starts as nines.
class OneNode {
public:
    OneNode(GraphBuilder::Op op, const Dims& dims, const Dims& second_dims = {}, const Values& second = {}) {
        std::vector inputs{builder_.input(FLOAT, {2, 3}, {1, -2})};
        if (!second.empty()) inputs.push_back(builder_.input(INT64, second_dims));
        builder_.output(builder_.address(std::move(op), inputs, dims));
        tensors_ = allocate_tensors(resolve_graph(builder_.graph()));
        fill(tensors_[0], {1, 2, 3, 4, 5, 6});
        fill(tensors_[1], second);
        fill(tensors_.back(), Values(volume(dims), 9));
        interpret(builder_.graph(), tensors_);
    }

    Values result() const {
        Values values(volume(tensors_.back().dims()));
        for (int i = 0; i < std::ssize(values); ++i) values[i] = tensors_.back().get(i);
        return values;
    }

    bool accepts(const Values& values) {
        fill(tensors_.back(), values);
        return check_outputs(builder_.graph(), tensors_).passed(0);
    }

private:
    GraphBuilder builder_;
    HostTensors tensors_;
};

}  // namespace

TEST_CASE("views move elements") {
    CHECK(OneNode(ReshapeOp{}, {3, 2}).result() == Values{1, 2, 3, 4, 5, 6});
    CHECK(OneNode(PermuteOp{{1, 0}}, {3, 2}).result() == Values{1, 4, 2, 5, 3, 6});
    CHECK(OneNode(SliceOp{1, 2, -2}, {2, 2}).result() == Values{3, 1, 6, 4});
    CHECK(OneNode(ConcatOp{1}, {2, 4}, {2, 1}, {7, 8}).result() == Values{1, 2, 3, 7, 4, 5, 6, 8});

    // A permutation that is not its own inverse.
    GraphBuilder builder;
    const int y =
        builder.output(builder.address(PermuteOp{{1, 2, 0}}, {builder.input(INT32, {2, 2, 2})}, {2, 2, 2}));
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[0], {0, 1, 2, 3, 4, 5, 6, 7});
    interpret(builder.graph(), tensors);
    CHECK(Values{tensors[y].get(1), tensors[y].get(2), tensors[y].get(4)} == Values{4, 1, 2});
}

TEST_CASE("a gather gives zero out of range") {
    CHECK(OneNode(GatherOp{1, OutOfRange::SKIP}, {2, 2}, {2, 2}, {2, -1, 0x1p32L, 0}).result() ==
          Values{3, 0, 0, 4});
    CHECK(OneNode(GatherOp{0, OutOfRange::SKIP}, {3, 3}, {3, 1}, {1, 2, 0}).result() ==
          Values{4, 5, 6, 0, 0, 0, 1, 2, 3});
}

TEST_CASE("a scatter leaves the rest alone, and its last write wins unless it promises that there is one") {
    CHECK(OneNode(ScatterOp{0, OutOfRange::SKIP}, {3, 3}, {2, 1}, {2, -1}).result() ==
          Values{9, 9, 9, 9, 9, 9, 1, 2, 3});
    OneNode last(ScatterOp{1, OutOfRange::SKIP}, {2, 2}, {2, 3}, {0, 2, 0, 1, 0, 7});
    CHECK(last.accepts({3, 9, 5, 4}));
    CHECK_FALSE(last.accepts({1, 9, 5, 4}));
    OneNode duplicates(ScatterOp{1, OutOfRange::SKIP, true}, {2, 2}, {2, 3}, {0, 2, 0, 1, 0, 7});
    CHECK(duplicates.accepts({1, 9, 5, 4}));
    CHECK(duplicates.accepts({3, 9, 5, 4}));
    CHECK_FALSE(duplicates.accepts({2, 9, 5, 4}));
    CHECK_FALSE(duplicates.accepts({9, 9, 5, 4}));
    CHECK_FALSE(duplicates.accepts({1, 0, 5, 4}));
}

TEST_CASE("a pad folds what lies beyond the ends") {
    const auto first_row = [](PadMode mode, const Dims& fill_dims = {}, const Values& fill = {}) {
        Values all = OneNode(PadOp{1, 5, mode}, {2, 12}, fill_dims, fill).result();
        all.resize(12);
        return all;
    };
    CHECK(first_row(PadMode::CONSTANT, {1}, {7}) == Values{7, 7, 7, 7, 7, 1, 2, 3, 7, 7, 7, 7});
    CHECK(first_row(PadMode::EDGE) == Values{1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3});
    CHECK(first_row(PadMode::REFLECT) == Values{2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3});
    CHECK(first_row(PadMode::SYMMETRIC) == Values{2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1});
    CHECK(first_row(PadMode::WRAP) == Values{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
}

TEST_CASE("random graphs with views are resolved, varied, and mostly decided") {
    std::set<std::size_t> kinds;
    Verdict total;
    for (int seed = 0; seed < 600; ++seed) {
        CAPTURE(seed);
        const GraphSpec graph = random_graph(seed, {.reductions = true, .views = true, .max_elements = 300});
        REQUIRE(resolve_graph(graph).tensors == graph.tensors);
        for (const NodeSpec& node : graph.nodes) kinds.insert(node.op.index());
        HostTensors tensors = random_inputs(graph, seed);
        interpret(graph, tensors);
        total += check_outputs(graph, tensors);
        REQUIRE(total.faults == "");
    }
    CHECK(kinds.size() == std::variant_size_v<GraphBuilder::Op>);
    CHECK(total.undecided < total.checked / 25);
}
