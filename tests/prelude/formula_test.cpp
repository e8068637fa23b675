#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <regex>

#include "src/reference/graph_builder.hpp"
#include "src/reference/pointwise.hpp"
#include "tests/catch.hpp"
#include "tests/prelude/catalogue.hpp"
#include "tests/prelude/samples.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;
using reference::decode;
using reference::Interval;
using reference::Real;

namespace {

using Parameters = std::vector<float>;

std::vector<Parameters> parameter_choices(const Formula& formula) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    if (!formula.has_parameters) return {{}};
    if (formula.mode->parameters == ParameterSet::relu)
        return {{0, 6, 0}, {0, infinity, 0.01F}, {-1, 2, -0.5F}, {-infinity, 1, 0}, {2, 1, 0}};
    return {{1.702F}, {0.01F}, {100}, {-2}};
}

PointwiseOp op_with(const ModeInfo& mode, const Parameters& parameters) {
    if (parameters.size() == 3) return {mode.mode, parameters[0], parameters[1], parameters[2]};
    PointwiseOp op{mode.mode};
    if (!parameters.empty()) op.swish_beta = op.elu_alpha = op.softplus_beta = parameters[0];
    return op;
}

/// A formula's operands, and the results that the reference permits for them.
class Trial {
public:
    Trial(const Formula& formula, const Parameters& parameters, std::vector<Column> samples)
        : type_(widest_type(formula.expression.operands)),
          result_type_(widest_type(formula.expression.result)),
          operands_(std::move(samples)) {
        reference::GraphBuilder builder("formula", type_);
        const std::vector inputs(formula.mode->arity, builder.input(type_, {1}));
        builder.apply(op_with(*formula.mode, parameters), inputs, result_type_);
        const reference::PointwiseRule rule(builder.graph(), builder.graph().nodes[0],
                                            reference::Rounding::permitted);
        for (std::size_t i = 0; i < operands_[0].size(); ++i) {
            permitted_.push_back(rule(Interval::of(decode(type_, operands_[0][i])),
                                      Interval::of(decode(type_, operands_[1][i])), {}));
        }
        operands_.resize(formula.mode->arity);
        for (const float parameter : parameters)
            operands_.emplace_back(permitted_.size(), reference::encode(type_, parameter));
    }

    const std::vector<Column>& operands() const { return operands_; }

    /// The first result that is not permitted, or "".
    std::string first_fault(const Column& results) const {
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!permitted_[i].contains(decode(result_type_, results[i])))
                return fmt::format("{}, outside {}", describe(i, results[i]), to_text(permitted_[i]));
        }
        return "";
    }

    /// The first place where two columns differ by more than the payload of a NaN, or "".
    std::string first_difference(const Column& results, const Column& others) const {
        const auto is_nan = [&](std::uint64_t bits) { return std::isnan(decode(result_type_, bits)); };
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (results[i] != others[i] && !(is_nan(results[i]) && is_nan(others[i])))
                return fmt::format("{}, and elsewhere {}", describe(i, results[i]),
                                   decode(result_type_, others[i]));
        }
        return "";
    }

private:
    std::string describe(std::size_t index, std::uint64_t result) const {
        std::string text;
        for (const Column& column : operands_) text += fmt::format("{:.17g} ", decode(type_, column[index]));
        return fmt::format("{}gives {:.17g}", text, decode(result_type_, result));
    }

    DataType type_;
    DataType result_type_;
    std::vector<Column> operands_;
    std::vector<Interval> permitted_;
};

void check_formulas(const std::vector<Flavour>& flavours) {
    const std::vector<Formula> list = formulas();
    std::vector<Expression> expressions(list.size());
    std::ranges::transform(list, expressions.begin(), &Formula::expression);
    const std::vector<Probe> probes = make_probes(expressions, flavours);

    for (const Register held_in : all_registers) {
        const std::vector<Column> samples = sample_pairs(held_in);
        for (std::size_t i = 0; i < list.size(); ++i) {
            if (expressions[i].operands != held_in) continue;
            for (const Parameters& parameters : parameter_choices(list[i])) {
                const Trial trial(list[i], parameters, samples);
                Column accepted;
                for (const Probe& probe : probes) {
                    INFO(expressions[i].text << " in " << find_type(widest_type(held_in))->name << ", "
                                             << probe.flavour().name);
                    const Column results = probe.evaluate(i, trial.operands());
                    if (results == accepted) continue;
                    CHECK(trial.first_fault(results) == "");
                    if (accepted.empty()) accepted = results;
                    // Kernels of one graph may use packs of different widths, and fusing must not show.
                    if (probe.flavour().hidden_features.empty())
                        CHECK(trial.first_difference(results, accepted) == "");
                }
            }
        }
    }
}

}  // namespace

TEST_CASE("every formula keeps its bound on the CPU") { check_formulas(cpu_flavours()); }

TEST_CASE("every formula keeps its bound on the GPU", "[.][gpu]") { check_formulas(gpu_flavours()); }

TEST_CASE("each pack of a bundle gets the bits that it gets alone") {
    std::vector<Formula> list = formulas();
    std::erase_if(list, [](const Formula& formula) {
        return !formula.mode->takes_bundles || formula.expression.operands != Register::f32;
    });
    REQUIRE(!list.empty());
    std::vector<Expression> expressions;
    for (std::size_t i = 0; i < list.size(); ++i) {
        Expression bundled = list[i].expression;
        std::array<std::string, 4> packs{"-$&", "$& / 2", "F32{}", "$& * 3"};
        packs[i % 4] = "$&";
        bundled.text = std::regex_replace(bundled.text, std::regex("x[0-9]"),
                                          fmt::format("math::Bundle({})", fmt::join(packs, ", "))) +
                       fmt::format(".pack[{}]", i % 4);
        expressions.insert(expressions.end(), {list[i].expression, bundled});
    }
    std::vector<Flavour> flavours = cpu_flavours();
    std::erase_if(flavours, [](const Flavour& flavour) { return flavour.pack == 1; });
    const std::vector<Probe> probes = make_probes(expressions, flavours);

    const std::vector<Column> samples = sample_pairs(Register::f32);
    for (std::size_t i = 0; i < list.size(); ++i) {
        const Trial trial(list[i], parameter_choices(list[i])[0], samples);
        for (const Probe& probe : probes) {
            INFO(expressions[2 * i + 1].text << ", " << probe.flavour().name);
            CHECK(trial.first_difference(probe.evaluate(2 * i + 1, trial.operands()),
                                         probe.evaluate(2 * i, trial.operands())) == "");
        }
    }
}

TEST_CASE("the sample catches formulas that are nearly right") {
    const std::vector<std::pair<PointwiseMode, std::string>> impostors{
        {PointwiseMode::EXP, "math::rough_exp(x0)"},
        {PointwiseMode::TANH_FWD, "2 * op::sigmoid_fwd(2 * x0) - 1"},
        {PointwiseMode::DIV, "x0 * (1 / x1)"},
        {PointwiseMode::MAX, "x0 > x1 ? x0 : x1"},
        {PointwiseMode::NEG, "0 - x0"}};
    std::vector<Expression> expressions;
    expressions.reserve(impostors.size());
    for (const auto& [mode, text] : impostors)
        expressions.push_back({text, Register::f32, Register::f32, "activation.hpp"});
    const Probe probe(expressions, cpu_flavours()[0]);
    for (std::size_t i = 0; i < impostors.size(); ++i) {
        INFO(expressions[i].text);
        const Trial trial({find_mode(impostors[i].first), false, expressions[i]}, {},
                          sample_pairs(Register::f32));
        CHECK(trial.first_fault(probe.evaluate(i, trial.operands())) != "");
    }
}
