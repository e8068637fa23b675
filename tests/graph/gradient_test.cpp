// First and second gradients against central differences, on the reference, which compiles nothing.
#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "codegen/grad/gradients.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/functions.hpp"
#include "codegen/graph/indexing.hpp"
#include "codegen/graph/padding.hpp"
#include "codegen/graph/pruning.hpp"
#include "codegen/graph/statistics.hpp"
#include "src/reference/interpreter.hpp"
#include "src/reference/random.hpp"
#include "tests/catch.hpp"

namespace hipfuse::testing {
namespace {

using namespace reference;
using M = PointwiseMode;
using R = ReductionMode;
using Value = Builder::Value;
using Values = Builder::Values;
constexpr DataType real = DataType::DOUBLE;
constexpr DataType whole = DataType::INT32;

class Differences {
public:
    Builder b;
    Steps s{b, real};

    /// Each dim but 1 is a symbol. So many of the first elements are zero.
    Value input(const Dims& dims, double low = -2, double high = 2, int zeros = 0) {
        Extents shape;
        for (const std::int64_t dim : dims) shape.push_back(dim == 1 ? Extent(1) : b.symbols().add({dim}));
        variables_.push_back(b.input("x", real, shape));
        ranges_[variables_.back().tensor] = {low, high, zeros};
        return variables_.back();
    }

    /// The positions along the axis, times the factor, plus the offset, modulo the limit.
    Value index(const Extents& shape, std::int64_t axis, int factor, int offset, int limit) {
        const Steps counting{b, whole};
        const Value scaled = counting(M::MUL, {b.indices(shape, axis, whole), counting.number(factor)});
        return counting(M::MOD,
                        {counting(M::ADD, {scaled, counting.number(offset)}), counting.number(limit)});
    }

    Value reduce(R mode, Value x, const Dims& axes) { return b.reduce({mode}, x, axes, true, real, real); }

    /// Also at smaller shapes, where the guards allow those.
    void check(Value y) {
        Value loss = weighted_sum(s(M::SIN, {y}));
        for (int order = 0; order < 2; ++order) {
            Level& level = levels_.emplace_back(Level{b.output(loss, "loss", real)});
            Value next = s.number(0);
            for (const std::optional<Value>& found : grad::gradients(b, {{loss, s.number(1)}}, variables_)) {
                level.gradients.push_back(found ? b.output(*found, "gradient", real) : -1);
                if (found && order == 0) next = s(M::ADD, {next, weighted_sum(*found)});
            }
            loss = next;
        }
        const GraphSpec graph = b.finish(true);
        Dims values;
        for (const Symbol& symbol : graph.symbols) values.push_back(symbol.hint);
        compare(at_values(graph, values));
        const Dims hints = values;
        for (std::int64_t& value : values) {
            if (--value < 2 || !all_hold(graph.guards, values)) ++value;
        }
        if (values != hints) compare(at_values(graph, values));
    }

    /// Of the gradient alone.
    std::int64_t reductions_and_scatters(Value y) {
        const auto first = std::ssize(b.graph().tensors);
        b.output(*grad::gradients(b, {{y, b.input("dy", real, b.shape(y))}}, variables_)[0], "dx", real);
        const GraphSpec graph = pruned(b.finish(true));
        return std::ranges::count_if(graph.nodes, [&](const NodeSpec& node) {
            return graph.tensors[node.output].uid >= first && (std::holds_alternative<ReductionOp>(node.op) ||
                                                               std::holds_alternative<ScatterOp>(node.op));
        });
    }

private:
    struct Range {
        double low = -1;
        double high = 1;
        int zeros = 0;
    };
    struct Level {
        int loss = 0;
        std::vector<int> gradients;
    };

    Value weighted_sum(Value x) {
        x.is_scalar = false;
        const Value weights = b.input("w", real, b.shape(x));
        ranges_[weights.tensor] = {};
        Dims axes;
        while (axes.size() < b.shape(x).size()) axes.push_back(std::ssize(axes));
        return b.reduce({R::ADD}, s(M::MUL, {x, weights}), axes, false, real, real);
    }

    void compare(const GraphSpec& graph) {
        Random random(1);
        HostTensors here = allocate_tensors(graph);
        for (const auto& [tensor, range] : ranges_) {
            for (std::int64_t at = 0; at < volume(here[tensor].dims()); ++at)
                here[tensor].set(
                    at, at < range.zeros ? 0 : range.low + (range.high - range.low) * random.uniform());
        }
        interpret(graph, here);

        // Along one random direction, which a wrong element is sure to show in.
        constexpr double step = 0x1p-22;
        HostTensors ahead = here;
        HostTensors behind = here;
        std::array<Real, 2> slopes{};
        for (std::size_t id = 0; id < variables_.size(); ++id) {
            const int tensor = variables_[id].tensor;
            for (std::int64_t at = 0; at < volume(here[tensor].dims()); ++at) {
                const double direction = random.normal();
                ahead[tensor].set(at, here[tensor].get(at) + step * direction);
                behind[tensor].set(at, here[tensor].get(at) - step * direction);
                for (std::size_t order = 0; order < 2; ++order) {
                    const int gradient = levels_[order].gradients[id];
                    if (gradient >= 0) slopes.at(order) += here[gradient].get(at) * direction;
                }
            }
        }
        GraphSpec losses = graph;
        for (const int gradient : levels_[1].gradients) {
            if (gradient >= 0) losses.tensors[gradient].is_virtual = true;
        }
        interpret(losses, ahead);
        interpret(losses, behind);
        for (std::size_t order = 0; order < 2; ++order) {
            const int loss = levels_[order].loss;
            const Real difference = (ahead[loss].get(0) - behind[loss].get(0)) / (2 * step);
            CAPTURE(order, slopes.at(order), difference);
            CHECK(std::abs(slopes.at(order) - difference) <= 1e-6 * (1 + std::abs(difference)));
        }
    }

    Values variables_;
    std::map<int, Range> ranges_;
    std::vector<Level> levels_;
};

void check(std::string_view name, const std::function<Value(Differences&)>& make) {
    CAPTURE(name);
    Differences d;
    d.check(make(d));
}

TEST_CASE("Each elementwise function has the gradients that differences show", "[gradients]") {
    const std::map<std::string_view, std::pair<double, double>> domains{
        {"log", {0.2, 3}},  {"log2", {0.2, 3}},      {"log10", {0.2, 3}},   {"log1p", {-0.5, 3}},
        {"sqrt", {0.2, 3}}, {"rsqrt", {0.2, 3}},     {"pow", {0.2, 2}},     {"acosh", {1.2, 3}},
        {"tan", {-1, 1}},   {"asin", {-0.9, 0.9}},   {"acos", {-0.9, 0.9}}, {"atanh", {-0.9, 0.9}},
        {"div", {0.5, 2}},  {"reciprocal", {0.5, 2}}};
    for (const FunctionInfo& function : elementwise_functions()) {
        if (function.is_predicate || function.domain == ComputeDomain::bits) continue;
        check(function.name, [&](Differences& d) {
            const auto [low, high] =
                domains.contains(function.name) ? domains.at(function.name) : std::pair(-2.0, 2.0);
            Values operands{d.input({3, 4}, low, high)};
            while (std::ssize(operands) < function.arity) operands.push_back(d.input({4}, low, high));
            return apply_function(d.b, function.name, operands, real);
        });
    }
    for (const ModeInfo& mode : pointwise_modes()) {
        if (mode.parameters == ParameterSet::none) continue;
        check(mode.name, [&](Differences& d) {
            Values operands{d.input({12})};
            if (mode.arity == 2) operands.push_back(d.input({12}));
            return apply_mode(d.b, {mode.mode, -0.5F, 1.25F, 0.25F, 1.5F, 0.75F, 2.5F}, operands, real);
        });
    }
    check("a branch with no slope where it is not chosen", [](Differences& d) {
        const Value x = d.input({12});
        const Value root = d.s(M::MUL, {d.s(M::SQRT, {x}), d.s(M::LOG, {x})});
        return d.s.where(d.s(M::CMP_GT, {x, d.s.number(0)}), root, d.input({1}));
    });
}

TEST_CASE("Reductions and scans have the gradients that differences show", "[gradients]") {
    for (const ReductionInfo& mode : reduction_modes()) {
        if (mode.gives_index) continue;
        for (const Dims& axes : {Dims{1}, {0, 2}, {}})
            check(mode.name, [&](Differences& d) { return d.reduce(mode.mode, d.input({2, 3, 2}), axes); });
        if (!is_combiner(mode.mode)) continue;
        for (const std::int64_t axis : {0, 1})
            check(mode.name,
                  [&](Differences& d) { return d.b.scan({mode.mode, axis}, d.input({3, 4}), real, real); });
    }
    for (const int zeros : {1, 2, 3}) {
        check("a product with zeros",
              [&](Differences& d) { return d.reduce(R::MUL, d.input({2, 4}, -2, 2, zeros), {1}); });
        check("a running product with zeros", [&](Differences& d) {
            const Value x = roll(d.b, d.input({6}, -2, 2, zeros), 1, 0);
            return d.b.scan({R::MUL, 0}, x, real, real);
        });
    }
    check("centred", [](Differences& d) {
        const auto [deviations, mean, variance] = centre(d.b, d.input({3, 4}), {1}, real);
        return d.s(M::ADD, {d.s(M::MUL, {deviations, variance}), mean});
    });
}

TEST_CASE("Views and pads have the gradients that differences show", "[gradients]") {
    using Bounds = std::tuple<std::optional<Extent>, std::optional<Extent>, int>;
    const std::vector<std::vector<Bounds>> slicings{
        {{1, {}, 1}},           {{{}, {}, -1}},         {{4, 1, -1}},
        {{1, {}, 3}},           {{{}, {}, -2}},         {{0, 3, 1}, {3, 6, 1}},
        {{0, 2, 1}, {3, 5, 1}}, {{0, 4, 1}, {2, 6, 1}}, {{0, {}, 2}, {1, {}, 2}},
        {{0, 3, 1}, {0, 3, 1}}};
    for (const std::vector<Bounds>& slices : slicings) {
        check("slices", [&](Differences& d) {
            const Value x = d.input({2, 6});
            Value y = d.s.number(1);
            for (const auto& [start, stop, step] : slices)
                y = d.s(M::MUL, {y, d.b.slice(x, 1, start, stop, step)});
            return y;
        });
    }
    check("views", [](Differences& d) {
        const Value joined = d.b.concat({d.input({2, 3, 4}), d.input({2, 2, 4})}, 1, real);
        return d.b.reshape(d.b.permute(joined, {2, 0, 1}), {-1});
    });
    for (const PadMode mode :
         {PadMode::CONSTANT, PadMode::EDGE, PadMode::REFLECT, PadMode::SYMMETRIC, PadMode::WRAP}) {
        for (const PadWidth& width : {PadWidth{2, 1}, {0, 3}, {4, 4}, {9, 5}, {-1, 2}, {3, -2}, {-5, 3}}) {
            CAPTURE(mode, width.before.constant(), width.after.constant());
            check("pad", [&](Differences& d) {
                const Value fill = mode == PadMode::CONSTANT ? d.input({1}) : d.s.number(0);
                return pad(d.b, d.input({2, 4}), std::array{PadWidth{}, width}, mode, fill);
            });
        }
    }
}

TEST_CASE("Gathers and scatters have the gradients that differences show", "[gradients]") {
    constexpr auto skip = OutOfRange::SKIP;
    check("one index a row", [](Differences& d) {
        const Value x = d.input({5, 4});
        return d.b.gather({1, skip}, x, d.index({d.b.shape(x)[0], 1}, 0, 3, 1, 5));
    });
    check("repeated indices",
          [](Differences& d) { return d.b.gather({1, skip}, d.input({2, 4}), d.index({1, 7}, 1, 3, 1, 5)); });
    check("rows of a table",
          [](Differences& d) { return take(d.b, d.input({4, 3}), d.index({2, 3}, 1, 2, 1, 4), 0, skip); });
    for (const int factor : {0, 1, 2}) {
        check("three indices", [&](Differences& d) {
            const Value rows = factor == 0 ? d.b.indices({3}, 0, whole) : d.index({3}, 0, factor, 1, 5);
            return index_by(d.b, d.input({2, 4, 3, 3}),
                            {rows, d.index({2, 1}, 0, 1, 1, 3), d.index({3}, 0, 2, 0, 4)}, {1, 2, 3}, skip);
        });
    }
    for (const R combine : {R::NOT_SET, R::ADD, R::MIN, R::MAX}) {
        for (const bool is_deterministic : {false, true}) {
            CAPTURE(combine, is_deterministic);
            if (is_deterministic && combine != R::ADD) continue;
            const ScatterOptions options{skip, false, combine, is_deterministic};
            check("a scatter", [&](Differences& d) {
                return scatter_onto(d.b, d.input({2, 4}), d.index({1, 7}, 1, 3, 1, 5), d.input({2, 7}), 1,
                                    options);
            });
            check("a scatter by two indices", [&](Differences& d) {
                const Values indices{d.index({6}, 0, 1, 0, 2), d.index({6}, 0, 1, 1, 4)};
                return index_put(d.b, d.input({3, 2, 3}), indices, {0, 2}, d.input({6, 1}), options);
            });
        }
    }
}

/// It keeps the shape, and values of a moderate size.
Value random_step(Differences& d, Random& random, Value x, Value other) {
    const Extents shape = d.b.shape(x);
    const std::int64_t axis = random.between(0, 2);
    const auto bounded = [&](Value value) { return d.s(M::TANH_FWD, {value}); };
    switch (random.between(0, 8)) {
        case 0: return d.s(random.pick({M::SIN, M::SWISH_FWD, M::ERF, M::ASINH, M::NEG, M::ELU_FWD}), {x});
        case 1: return d.s(random.pick({M::ADD, M::SUB, M::MUL, M::GELU_BWD}), {x, bounded(other)});
        case 2:
            return d.s(M::SUB,
                       {x, d.reduce(random.pick({R::MAX, R::AVG, R::LOGSUMEXP, R::VAR}), other, {axis})});
        case 3: {
            const Value e = d.s(M::EXP, {d.s(M::SUB, {x, d.reduce(R::MAX, x, {axis})})});
            const Value total = d.reduce(R::ADD, e, {random.between(0, 2)});
            return d.s(M::DIV, {e, random.chance(0.5) ? total : d.s(M::ADD, {total, d.s.number(0.5)})});
        }
        case 4: return d.s.where(d.s(M::CMP_GT, {d.index(shape, axis, 1, 0, 2), d.s.number(0)}), x, other);
        case 5: return bounded(d.b.scan({random.pick({R::ADD, R::MUL}), axis}, x, real, real));
        case 6: return d.b.concat({d.b.slice(x, axis, 1, {}), d.b.slice(other, axis, {}, 1)}, axis, real);
        case 7: {
            std::array<PadWidth, 3> widths{};
            widths.at(axis) = {1, -1};
            return pad(d.b, x, widths, random.pick({PadMode::CONSTANT, PadMode::REFLECT, PadMode::WRAP}));
        }
        default:
            return d.b.gather({axis, OutOfRange::SKIP}, x, d.index(shape, random.between(0, 2), 2, 1, 3));
    }
}

TEST_CASE("Random graphs have the gradients that differences show", "[gradients]") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        check("a random graph", [&](Differences& d) {
            Random random(seed);
            Values made{d.input({2, 3, 3})};
            made.push_back(d.s(M::MUL, {made[0], d.input({3, 1})}));
            for (int step = 0; step < 6; ++step)
                made.push_back(random_step(d, random, made.back(), random.pick(made)));
            return made.back();
        });
    }
}

TEST_CASE_METHOD(Differences, "A cross-entropy's gradient needs no reduction and no scatter", "[gradients]") {
    const Value x = input({5, 4});
    const Extents shape = b.shape(x);
    const Value shifted = s(M::SUB, {x, reduce(R::MAX, x, {1})});
    const Value scores = s(M::SUB, {shifted, s(M::LOG, {reduce(R::ADD, s(M::EXP, {shifted}), {1})})});
    const Value labels = index({shape[0], 1}, 0, 3, 1, 2);
    const Value one_hot =
        b.convert(Steps{b, whole}(M::CMP_EQ, {labels, b.indices({shape[1]}, 0, whole)}), real);
    const std::array losses{
        take_along_axis(b, scores, labels, 1),
        index_by(b, scores, {b.indices({shape[0]}, 0, whole), b.reshape(labels, {-1})}, {0, 1}),
        reduce(R::ADD, s(M::MUL, {one_hot, scores}), {1})};
    const Value loss = losses.at(GENERATE(0, 1, 2));
    CHECK(reductions_and_scatters(loss) == 0);
    check(loss);
}

}  // namespace
}  // namespace hipfuse::testing
