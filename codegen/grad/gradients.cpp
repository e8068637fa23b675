// The reverse walk.
#include "codegen/grad/gradients.hpp"

#include <algorithm>
#include <map>

#include "codegen/base/types.hpp"
#include "codegen/grad/rules.hpp"
#include "codegen/grad/shifts.hpp"
#include "codegen/graph/shape_inference.hpp"

namespace hipfuse::grad {
namespace {

using M = PointwiseMode;
using T = DataType;

/// It broadcasts to its tensor. Where the mask is false it is zero, whatever the value is. Applying the mask
/// last keeps an infinite slope, in a branch that was not chosen, from making NaN of that zero.
struct Cotangent {
    Value value;
    std::optional<Value> mask;
};

T working_type(T type) { return type == T::DOUBLE ? type : T::FLOAT; }

Values results_of(const std::vector<Seed>& seeds) {
    Values results;
    for (const Seed& seed : seeds) results.push_back(seed.result);
    return results;
}

class Walk {
public:
    Walk(Builder& builder, const std::vector<Seed>& seeds, const Values& variables, const Options& options)
        : builder_(builder), options_(options), flow_(builder, results_of(seeds), variables), sums_(builder) {
        for (const auto& [result, gradient] : seeds) {
            check_broadcasts(builder.symbols(), builder.shape(gradient), builder.shape(result));
            if (flow_.carries[result.tensor]) give(result.tensor, {gradient});
        }
        for (std::size_t id = flow_.steps.size(); id-- > 0;) {
            const std::optional<Cotangent> dy = collected(flow_.steps[id].output);
            if (dy && !(is_extreme(flow_.steps[id]) && cancels_out(builder, flow_, id)))
                pass(flow_.steps[id], *dy);
        }
    }

    std::optional<Value> gradient(Value variable) {
        if (!flow_.carries[variable.tensor]) return std::nullopt;
        const std::optional<Cotangent> found = collected(variable.tensor);
        const Steps s = steps_for(variable.tensor);
        const Value value = found ? plain(s, *found) : s.number(0);
        return Value{builder_.broadcast_to({value.tensor}, builder_.shape({variable.tensor})).tensor,
                     variable.is_scalar};
    }

private:
    Steps steps_for(int tensor) const { return {builder_, working_type(builder_.type({tensor}))}; }

    static Value plain(const Steps& s, const Cotangent& dy) {
        return dy.mask ? s.where(*dy.mask, dy.value, s.number(0)) : dy.value;
    }

    /// A front end redirects the gradient of an extreme whose ties its library breaks in another way.
    static bool is_extreme(const Step& step) {
        const auto* op = step.as<ReductionOp>();
        if (op != nullptr) return op->mode == ReductionMode::MAX || op->mode == ReductionMode::MIN;
        return step.form == StandIn::Form::slopes && step.inputs.size() == 1;
    }

    void give(int tensor, Cotangent dy) {
        const Steps s = steps_for(tensor);
        const T type = builder_.type(dy.value);
        if (!is_floating(type) || working_type(type) != s.type) dy.value = builder_.convert(dy.value, s.type);
        if (builder_.notes().boundaries.contains(tensor)) dy = {plain(s, dy)};
        const auto [entry, is_first] = totals_.try_emplace(tensor, dy);
        if (is_first) return;
        Cotangent& total = entry->second;
        if (total.mask && dy.mask && total.mask->tensor == dy.mask->tensor) {
            total.value = s(M::ADD, {total.value, dy.value});
            return;
        }
        total.value = s(M::ADD, {plain(s, total), plain(s, dy)});
        if (total.mask && dy.mask) {
            total.mask = s.logic(M::LOGICAL_OR, *total.mask, *dy.mask);
        } else {
            total.mask.reset();
        }
    }

    std::optional<Cotangent> collected(int tensor) {
        if (auto entry = parts_.extract(tensor))
            give(tensor, {joined(steps_for(tensor), builder_.shape({tensor}), std::move(entry.mapped()))});
        const auto found = totals_.find(tensor);
        if (found == totals_.end()) return std::nullopt;
        return found->second;
    }

    void pass(const Step& step, const Cotangent& dy) {
        if (is_empty(step.output)) return;
        const Steps s{builder_, step.compute_type == T::DOUBLE ? T::DOUBLE : steps_for(step.output).type};
        const bool is_elementwise = step.form != StandIn::Form::node || step.as<PointwiseOp>();
        const Value value = is_elementwise ? dy.value : plain(s, dy);
        const Site at{builder_, flow_, sums_, options_, step, {s, {value.tensor}}};
        for (std::size_t input = 0; input < step.inputs.size(); ++input) {
            const int tensor = step.inputs[input];
            if (!flow_.carries[tensor] || !is_differentiable(builder_, step, input) || is_empty(tensor))
                continue;
            if (is_elementwise) {
                pass_elementwise(at, input, dy.mask);
            } else {
                std::visit([&](const auto& op) { pass_other(at, op, input); }, step.op);
            }
        }
    }

    bool is_empty(int tensor) const { return std::ranges::count(builder_.shape({tensor}), 0) > 0; }

    void pass_elementwise(const Site& at, std::size_t input, std::optional<Value> mask) {
        const std::optional<Value> value = elementwise_gradient(at, input);
        if (!value) return;
        const Steps& s = at.dy.s;
        if (const auto* op = at.step.as<PointwiseOp>(); op != nullptr && op->mode == M::BINARY_SELECT) {
            const Value is_first = builder_.convert(at.x(2), T::BOOLEAN);
            const Value is_chosen = input == 0 ? is_first : s(M::LOGICAL_NOT, {is_first});
            mask = mask ? s.logic(M::LOGICAL_AND, *mask, is_chosen) : is_chosen;
        }
        const Extents whole = at.shape(at.y());
        if (at.shape(at.x(input)) == whole) return give(at.step.inputs[input], {*value, mask});
        give(at.step.inputs[input], {at.summed(plain(s, {*value, mask}), whole, input)});
    }

    void pass_other(const Site& /*at*/, const PointwiseOp& /*op*/, std::size_t /*input*/) {}

    void pass_other(const Site& at, const SliceOp& op, std::size_t input) {
        const AxisSlice slice{op.axis, op.start, at.shape(at.y())[op.axis], op.step};
        parts_[at.step.inputs[input]].push_back({slice, at.whole(at.dy)});
    }

    void pass_other(const Site& at, const GatherOp& op, std::size_t /*input*/) {
        const auto [tensor, value] = gather_gradient(at, op);
        give(tensor, {value});
    }

    void pass_other(const Site& at, const auto& op, std::size_t input) {
        give(at.step.inputs[input], {gradient_of(at, op, input)});
    }

    Builder& builder_;
    const Options& options_;
    Flow flow_;
    Sums sums_;
    std::map<int, Cotangent> totals_;
    std::map<int, std::vector<Part>> parts_;
};

}  // namespace

std::vector<std::optional<Value>> gradients(Builder& builder, const std::vector<Seed>& seeds,
                                            const Values& variables, const Options& options) {
    Walk walk(builder, seeds, variables, options);
    std::vector<std::optional<Value>> found;
    for (const Value& variable : variables) found.push_back(walk.gradient(variable));
    return found;
}

std::vector<bool> depend_on(const Builder& builder, const Values& results, const Values& variables) {
    const std::vector<bool> is_active = active_tensors(builder, variables);
    std::vector<bool> answers;
    for (const Value& result : results) answers.push_back(is_active[result.tensor]);
    return answers;
}

}  // namespace hipfuse::grad
