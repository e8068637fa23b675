#include "src/reference/checker.hpp"

#include <cmath>
#include <set>

#include "codegen/base/modes.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/reference/interpreter.hpp"
#include "src/reference/pointwise.hpp"
#include "src/reference/random.hpp"
#include "src/reference/random_graph.hpp"
#include "src/reference/random_inputs.hpp"
#include "src/reference/reducer.hpp"
#include "src/reference/sample.hpp"
#include "tests/catch.hpp"

using namespace hipfuse;
using namespace hipfuse::reference;
using enum DataType;
using M = PointwiseMode;
using R = ReductionMode;

namespace {

const Real nan_value = std::nanl("");

bool accepts(const PointwiseOp& op, const std::vector<Real>& operands, Real result, DataType type = FLOAT) {
    GraphBuilder builder("one_node", type);
    std::vector<int> inputs;
    inputs.reserve(operands.size());
    for (const Real operand : operands) inputs.push_back(builder.constant(type, operand));
    const int y = builder.output(builder.apply(op, inputs));
    HostTensors tensors = allocate_tensors(builder.graph());
    tensors[y].set(0, result);
    return check_outputs(builder.graph(), tensors).passed();
}

Interval reduce(R mode, const std::vector<Interval>& terms, DataType type = FLOAT) {
    Reducer reducer(mode, type);
    reducer.add(terms);
    return reducer.result(Rounding::permitted);
}

Interval reduce_values(R mode, const std::vector<Real>& values, DataType type = FLOAT) {
    std::vector<Interval> terms;
    terms.reserve(values.size());
    for (const Real value : values) terms.push_back(Interval::of(convert(type, value)));
    return reduce(mode, terms, type);
}

/// A range of the type, and a value in it.
std::pair<Interval, Interval> range_and_member(Random& random, DataType type) {
    const double scale = random.pick({1e-3, 1.0, 1.0, 4.0, 100.0});
    std::vector<Real> values(3);
    for (Real& value : values) {
        value = convert(type, random.chance(0.1) ? random.pick({0.0L, -0.0L, infinity, -infinity})
                                                 : random.normal() * scale);
    }
    Interval range;
    for (const Real value : values) range.include(value);
    if (is_floating(type) && random.chance(0.1)) range.include(values[0] = nan_value);
    return {range, Interval::of(values[0])};
}

bool encloses(const Interval& outer, const Interval& inner) {
    return (!inner.has_nan || outer.has_nan) &&
           (!inner.has_numbers || (outer.contains(inner.low) && outer.contains(inner.high)));
}

HostTensors interpreted(const GraphSpec& graph, std::uint64_t seed = 0) {
    HostTensors tensors = random_inputs(graph, seed);
    interpret(graph, tensors);
    return tensors;
}

}  // namespace

TEST_CASE("exact modes allow one value") {
    CHECK(accepts({M::DIV}, {1, 3}, 0x1.555556p-2L));
    CHECK_FALSE(accepts({M::DIV}, {1, 3}, 0x1.555554p-2L));
    CHECK_FALSE(accepts({M::MUL}, {0x1p-100L, 0x1p-40L}, 0));
    CHECK(accepts({M::CEIL}, {-0.5L}, -0.0L));
    CHECK_FALSE(accepts({M::CEIL}, {-0.5L}, 0));
    CHECK(accepts({M::MAX}, {0, -1}, -0.0L));
    CHECK_FALSE(accepts({M::MAX}, {1, nan_value}, 1));
    CHECK_FALSE(accepts({M::ADD}, {1, 2}, nan_value));
    CHECK(accepts({M::DIV}, {-0x1p31L, -1}, -0x1p31L, INT32));
}

TEST_CASE("approximate modes allow their bound and no more") {
    for (const int ulps : {-4, 4}) {
        CHECK(accepts({M::RSQRT}, {1}, 1 + ulps * 0x1p-23L));
        CHECK_FALSE(accepts({M::RSQRT}, {1}, 1 + ulps * 1.25L * 0x1p-23L));
        CHECK_FALSE(accepts({M::EXP}, {0}, 1 + ulps * 1.25L * 0x1p-52L, DOUBLE));
    }
    CHECK(accepts({M::EXP}, {-100}, 0));
    CHECK_FALSE(accepts({M::EXP}, {-80}, 0));
    CHECK(accepts({M::SIGMOID_FWD}, {0}, 0.5L * (1 + 0.9e-5L)));
    CHECK_FALSE(accepts({M::SIGMOID_FWD}, {0}, 0.5L * (1 + 1.1e-5L)));
    CHECK_FALSE(accepts({M::SIGMOID_FWD}, {0}, 0.5L * (1 + 1.1e-13L), DOUBLE));
    CHECK(accepts({M::TANH_BWD}, {10, 200}, 0.9e-5L));
    CHECK_FALSE(accepts({M::TANH_BWD}, {10, 200}, 1.1e-5L));
    CHECK_FALSE(accepts({M::GELU_FWD}, {-1e30L}, nan_value));
    CHECK(accepts({M::GELU_FWD}, {-infinity}, nan_value));
}

TEST_CASE("reductions are bounded over every order, and exact where they must be") {
    CHECK(to_text(reduce_values(R::ADD, {1, 2.5L, -1000})) == "-996.5");
    CHECK(reduce_values(R::ADD, {1e8L, 1, -1e8L}).contains(0));
    CHECK_FALSE(reduce_values(R::ADD, {0.1L, 0.2L}).contains(0.30001L));
    CHECK(reduce_values(R::ADD, {3e38L, 3e38L, -3e38L}).contains(infinity));
    CHECK(to_text(reduce_values(R::ADD, {infinity, 1, -infinity})) == "nan");
    CHECK(to_text(reduce_values(R::AVG, {1, -infinity})) == "-inf");
    CHECK(to_text(reduce_values(R::AMAX, {1, nan_value})) == "nan");
    CHECK(to_text(reduce_values(R::MAX, {}, INT32)) == "-2147483648");
    CHECK(to_text(reduce_values(R::MUL, {65537, 65537}, INT32)) == "131073");
    CHECK(reduce_values(R::MUL_NO_ZEROS, {0, 3, -2}).contains(-6));
    CHECK_FALSE(reduce_values(R::MUL, {3, -2}).contains(-6.00001L));
    CHECK_FALSE(reduce_values(R::NORM2, {1e-30L}).contains(0));
    CHECK_FALSE(reduce_values(R::NORM2, {3, 4}).contains(5.0001L));
}

TEST_CASE("a node's interval encloses that of any operands within its operands' intervals") {
    Random random(1);
    for (const DataType type : {FLOAT, DOUBLE, INT32, UINT64}) {
        for (const ModeInfo& info : pointwise_modes()) {
            if (info.mode == M::GEN_INDEX || !allows_compute_type(info.domain, type)) continue;
            for (const PointwiseOp& op : {PointwiseOp{info.mode}, {info.mode, -0.5F, 1, -0.1F, -2, -1, 9}}) {
                GraphBuilder builder("one_node", type);
                builder.apply(op, std::vector(info.arity, builder.input(type, {1})));
                const PointwiseRule rule(builder.graph(), builder.graph().nodes[0], Rounding::permitted);
                std::string fault;
                for (int round = 0; round < 500 && fault.empty(); ++round) {
                    const auto [a, x] = range_and_member(random, type);
                    const auto [b, y] = range_and_member(random, type);
                    const auto [c, z] = range_and_member(random, type);
                    if (encloses(rule(a, b, c), rule(x, y, z))) continue;
                    for (const Interval& shown : {a, b, rule(a, b, c), x, y, rule(x, y, z)})
                        fault += to_text(shown) + "; ";
                }
                CAPTURE(info.name, type);
                CHECK(fault == "");
            }
        }
        for (const ReductionInfo& info : reduction_modes()) {
            if (!allows_compute_type(info.domain, type)) continue;
            std::string fault;
            for (int round = 0; round < 500 && fault.empty(); ++round) {
                const auto [a, x] = range_and_member(random, type);
                const auto [b, y] = range_and_member(random, type);
                const Interval outer = reduce(info.mode, {a, b}, type);
                const Interval inner = reduce(info.mode, {x, y}, type);
                if (encloses(outer, inner)) continue;
                for (const Interval& shown : {a, b, outer, x, y, inner}) fault += to_text(shown) + "; ";
            }
            CAPTURE(info.name, type);
            CHECK(fault == "");
        }
    }
}

TEST_CASE("a check with no power to tell does not pass") {
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {100});
    const int round_trip = builder.apply(M::LOG, {builder.apply(M::EXP, {x})});
    builder.output(builder.apply(M::CMP_GT, {round_trip, x}, BOOLEAN));
    const Verdict verdict = check_outputs(builder.graph(), interpreted(builder.graph()));
    CHECK(verdict.wrong == 0);
    CHECK(verdict.undecided == 100);
    CHECK_FALSE(verdict.passed());
}

TEST_CASE("a wrong element is named") {
    GraphBuilder builder;
    const int y =
        builder.output(builder.apply(M::LOGICAL_NOT, {builder.input(FLOAT, {3, 5})}, BOOLEAN), {1, 4});
    HostTensors tensors = interpreted(builder.graph());
    tensors[y].set_bits_at(tensors[y].offset_of(7), 2);
    CHECK(check_outputs(builder.graph(), tensors).faults ==
          "tensor \"t1\" (uid 2) at [1, 2] is 2 (boolean 0x2); logical_not in float gives 0\n");
}

TEST_CASE("a sample has the edges, and evaluates only what it needs") {
    const Dims dims{1 << 20, 1 << 20};
    const std::vector<std::int64_t> indices = sample_indices(dims, 2000);
    const std::set distinct(indices.begin(), indices.end());
    CHECK(distinct.size() == 2000);
    for (const std::int64_t corner : Dims{0, dims[1] - 1, volume(dims) - dims[1], volume(dims) - 1})
        CHECK(distinct.contains(corner));
    CHECK(sample_indices({3, 5}, 2000).size() == 15);

    // Zero strides give 2^40 elements with no memory behind them.
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {1 << 30, 1 << 10}, {0, 1});
    const int y = builder.output(builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {1 << 30, 1})}), {0, 1});
    HostTensors tensors = random_inputs(builder.graph(), 0);
    for (int i = 0; i < 1 << 10; ++i) {
        tensors[x].set(i, i);
        tensors[y].set(i, i - 1023);
    }
    const Verdict verdict = check_outputs(builder.graph(), tensors, Coverage::sample);
    CHECK(verdict.passed(0));
    CHECK(verdict.checked > 1000);
    tensors[y].set(1023, 1);
    CHECK_FALSE(check_outputs(builder.graph(), tensors, Coverage::sample).passed());
}

TEST_CASE("reductions may nest as deep as the graph is long") {
    GraphBuilder builder("deep", INT32);
    int value = builder.input(INT32, {1});
    const int step = builder.input(INT32, {2});
    for (int level = 0; level < 50'000; ++level)
        value = builder.reduce(R::MAX, builder.apply(M::ADD, {value, step}), {1});
    builder.output(value);
    HostTensors tensors = allocate_tensors(builder.graph());
    tensors[step].set(1, 3);
    interpret(builder.graph(), tensors);
    CHECK(tensors[value].get(0) == 150'000);
}

TEST_CASE("random graphs are resolved, varied, and mostly decided") {
    for (const bool reductions : {false, true}) {
        std::set<PointwiseMode> modes;
        std::set<ReductionMode> reducers;
        std::set<DataType> types;
        double undecided = 0;
        constexpr int count = 400;
        for (int seed = 0; seed < count; ++seed) {
            CAPTURE(seed, reductions);
            const GraphSpec graph = random_graph(seed, {.reductions = reductions, .max_elements = 500});
            REQUIRE(resolve_graph(graph).tensors == graph.tensors);
            for (const NodeSpec& node : graph.nodes) {
                if (const auto* op = std::get_if<PointwiseOp>(&node.op)) modes.insert(op->mode);
                if (const auto* op = std::get_if<ReductionOp>(&node.op)) reducers.insert(op->mode);
                types.insert(graph.tensors[node.output].type);
            }
            const Verdict verdict = check_outputs(graph, interpreted(graph, seed));
            CHECK(verdict.faults == "");
            undecided += verdict.worst_undecided_share / count;
        }
        CHECK(modes.size() >= pointwise_modes().size() - 1);
        CHECK(reducers.size() == (reductions ? reduction_modes().size() : 0));
        CHECK(types.size() == 17);
        CHECK(undecided < 0.08);
    }
}
