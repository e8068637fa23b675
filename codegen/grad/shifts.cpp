#include "codegen/grad/shifts.hpp"

#include <algorithm>
#include <map>

#include "codegen/graph/constants.hpp"

namespace hipfuse::grad {
namespace {

/// A value is `u + times * m`, or `u * exp(times * m)`, where u does not depend on m.
struct Dependence {
    bool is_factor = false;
    std::int64_t times = 0;  // 0 for a value that does not depend on m
    Dims axes;               // along which m varies, counted from the last, which is 1
    bool operator==(const Dependence&) const = default;
};

/// Nothing stands for any other dependence.
using Outcome = std::optional<Dependence>;

constexpr std::int64_t most_times = 1 << 20;

Outcome combined(const Dependence& a, const Dependence& b, int sign, bool is_factor) {
    if ((a.times != 0 && a.is_factor != is_factor) || (b.times != 0 && b.is_factor != is_factor) ||
        (a.times != 0 && b.times != 0 && a.axes != b.axes))
        return std::nullopt;
    const std::int64_t times = a.times + sign * b.times;
    if (std::abs(times) > most_times) return std::nullopt;
    return times == 0 ? Dependence{} : Dependence{is_factor, times, a.times != 0 ? a.axes : b.axes};
}

class Propagation {
public:
    Propagation(const Builder& builder, const Step& step, std::vector<Dependence> inputs)
        : builder_(builder), step_(step), x_(std::move(inputs)) {}

    Outcome operator()(const PointwiseOp& op) const {
        using enum PointwiseMode;
        switch (op.mode) {
            case IDENTITY: return x_[0];
            case NEG: return x_[0].is_factor ? x_[0] : combined({}, x_[0], -1, false);
            case ADD:
            case SUB:
                if (x_[0].is_factor && x_[0] == x_[1]) return x_[0];
                return combined(x_[0], x_[1], op.mode == ADD ? 1 : -1, false);
            case MUL:
            case DIV: return combined(x_[0], x_[1], op.mode == MUL ? 1 : -1, true);
            case RECIPROCAL: return combined({}, x_[0], -1, true);
            case EXP:
            case LOG:
                if (x_[0].is_factor != (op.mode == LOG)) return std::nullopt;
                return Dependence{op.mode == EXP, x_[0].times, x_[0].axes};
            case BINARY_SELECT:
                if (x_[0] == x_[1] || (x_[0].is_factor && is_zero(1))) return x_[0];
                return x_[1].is_factor && is_zero(0) ? Outcome(x_[1]) : std::nullopt;
            default: return std::nullopt;
        }
    }

    Outcome operator()(const ReductionOp& op) const {
        using enum ReductionMode;
        const bool passes = op.mode == AVG || op.mode == MAX || op.mode == MIN ||
                            op.mode == (x_[0].is_factor ? ADD : LOGSUMEXP);
        const Extents result = builder_.shape({step_.output});
        const auto is_kept = [&](std::int64_t back) { return result.end()[-back] != 1; };
        return passes && std::ranges::all_of(x_[0].axes, is_kept) ? Outcome(x_[0]) : std::nullopt;
    }

    Outcome operator()(const ReshapeOp& /*op*/) const {
        const Extents source = builder_.shape({step_.inputs[0]});
        const Extents result = builder_.shape({step_.output});
        Dependence moved = x_[0];
        for (std::int64_t& back : moved.axes) {
            const auto axis = axis_after_reshape(source, result, std::ssize(source) - back);
            if (!axis) return std::nullopt;
            back = std::ssize(result) - *axis;
        }
        return moved;
    }

    Outcome operator()(const SliceOp& op) const { return along(op.axis); }

    /// The zero of a skipped index is not shifted.
    Outcome operator()(const GatherOp& op) const {
        return op.out_of_range == OutOfRange::ERROR || x_[0].is_factor ? along(op.axis) : std::nullopt;
    }

    Outcome operator()(const auto& /*op*/) const { return std::nullopt; }

private:
    Outcome along(std::int64_t axis) const {
        const std::int64_t back = std::ssize(builder_.shape({step_.output})) - axis;
        return std::ranges::count(x_[0].axes, back) == 0 ? Outcome(x_[0]) : std::nullopt;
    }

    bool is_zero(std::size_t input) const {
        const TensorSpec& tensor = builder_.graph().tensors[step_.inputs[input]];
        return tensor.is_literal && !tensor.size && value_of(*tensor.constant) == 0;
    }

    const Builder& builder_;
    const Step& step_;
    std::vector<Dependence> x_;
};

}  // namespace

bool cancels_out(const Builder& builder, const Flow& flow, std::size_t step) {
    const int origin = flow.steps[step].output;
    if (flow.is_result[origin]) return false;
    std::map<int, Dependence> known{{origin, {false, 1}}};
    const Extents shape = builder.shape({origin});
    for (std::int64_t back = 1; back <= std::ssize(shape); ++back) {
        if (shape.end()[-back] != 1) known[origin].axes.push_back(back);
    }
    const auto depends = [&](int tensor) { return known.contains(tensor); };
    for (const Step& later : std::span(flow.steps).subspan(step + 1)) {
        if (std::ranges::none_of(later.inputs, depends)) continue;
        if (later.form != StandIn::Form::node || flow.is_variable[later.output]) return false;
        std::vector<Dependence> inputs;
        for (const int input : later.inputs) inputs.push_back(depends(input) ? known[input] : Dependence{});
        const Outcome outcome = std::visit(Propagation(builder, later, std::move(inputs)), later.op);
        if (!outcome || (outcome->times != 0 && flow.is_result[later.output])) return false;
        if (outcome->times != 0) known[later.output] = *outcome;
    }
    return true;
}

}  // namespace hipfuse::grad
