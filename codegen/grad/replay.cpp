#include "codegen/grad/replay.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "codegen/base/types.hpp"
#include "codegen/grad/sums.hpp"
#include "codegen/graph/extents.hpp"

namespace hipfuse::grad {
namespace {

using R = ReductionMode;

/// By tensor, whether the roots are made from it. The search does not go behind those that `stops` names.
std::vector<bool> ancestry(const Builder& builder, std::vector<int> pending, bool follows_stand_ins,
                           const std::vector<bool>& stops) {
    const Producers producers(builder);
    std::vector<bool> is_reached(builder.graph().tensors.size());
    while (!pending.empty()) {
        const int tensor = pending.back();
        pending.pop_back();
        if (is_reached[tensor]) continue;
        is_reached[tensor] = true;
        const std::optional<NodeSpec> node = producers.node_of(tensor);
        if (!node || stops[tensor]) continue;
        pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
        if (!follows_stand_ins) continue;
        const Step step = step_of(builder, *node);
        pending.insert(pending.end(), step.inputs.begin(), step.inputs.end());
        for (const auto& [place, slope] : step.slopes) pending.push_back(slope);
    }
    return is_reached;
}

/// By tensor, whether it is a reduction's result that a backward pass may be handed. An extreme is compared
/// with its elements, so it is not if those may come out with other bits in another kernel.
std::vector<bool> keepable(const Builder& builder) {
    const GraphSpec& graph = builder.graph();
    std::vector<bool> is_keepable(graph.tensors.size());
    std::vector<bool> may_differ(graph.tensors.size());
    for (const NodeSpec& node : graph.nodes) {
        const auto* scan = std::get_if<ScanOp>(&node.op);
        const auto* scatter = std::get_if<ScatterOp>(&node.op);
        const R combine = scan != nullptr ? scan->mode : scatter != nullptr ? scatter->combine : R::NOT_SET;
        bool differs = (is_floating(node.compute_type) && (combine == R::ADD || combine == R::MUL)) ||
                       std::ranges::any_of(node.inputs, [&](int input) { return may_differ[input]; });
        if (const auto* op = std::get_if<ReductionOp>(&node.op)) {
            differs &= op->mode == R::MIN || op->mode == R::MAX || op->mode == R::AMAX;
            is_keepable[node.output] =
                !differs && builder.shape({node.output}) != builder.shape({node.inputs[0]});
        }
        may_differ[node.output] = differs;
    }
    return is_keepable;
}

void move_axes_back(std::int64_t by, NodeOp& op) {
    const auto move = [&]<class Op>(Op& own) {
        if constexpr (requires { own.axis += by; }) own.axis += by;
        if constexpr (std::is_same_v<Op, ScatterOp>) {
            for (std::int64_t& axis : own.inner_axes) axis += by;
        }
        if constexpr (std::is_same_v<Op, PermuteOp>) {
            for (std::int64_t& axis : own.order) axis += by;
            for (std::int64_t axis = by; axis-- > 0;) own.order.insert(own.order.begin(), axis);
        }
    };
    std::visit(move, op);
}

/// False if it checked no index.
bool stop_checking(NodeOp& op) {
    const auto stop = [](auto& own) {
        if constexpr (requires { own.out_of_range; })
            return std::exchange(own.out_of_range, OutOfRange::SKIP) == OutOfRange::ERROR;
        return false;
    };
    return std::visit(stop, op);
}

class Copier {
public:
    Copier(Builder& builder, const Builder& from, const Inclusion& how)
        : builder_(builder), from_(from), how_(how) {
        const Extents symbols = free_symbols(from);
        for (std::size_t id = 0; id < symbols.size(); ++id)
            symbols_[symbols[id].symbols()[0]] = how.symbols.at(id);
    }

    Values copy(const Values& wanted) {
        const Producers producers(from_);
        std::vector<bool> is_cut(from_.graph().tensors.size());
        for (const auto& [old, value] : how_.given) {
            const std::optional<NodeSpec> node = producers.node_of(old.tensor);
            if (node && std::holds_alternative<ReductionOp>(node->op) && value) {
                kept_[old.tensor] = *value;
            } else {
                is_cut[old.tensor] = true;
                take(old.tensor, value);
            }
        }
        std::vector<int> roots;
        for (const Value& value : wanted) roots.push_back(value.tensor);
        const std::vector<bool> is_needed = ancestry(from_, roots, how_.batch.empty(), is_cut);
        std::vector<Step> steps;
        for (const NodeSpec& node : from_.graph().nodes) {
            if (!is_needed[node.output] || is_cut[node.output]) continue;
            if (add(node) && how_.batch.empty()) steps.push_back(step_of(from_, node));
        }
        for (const Step& step : steps) note(step);
        for (const int tensor : from_.notes().boundaries) {
            if (copies_.contains(tensor)) builder_.notes().boundaries.insert(copies_[tensor].tensor);
        }
        Values results;
        for (const Value& value : wanted) {
            const Value copy = how_.batch.empty() ? copy_of(value.tensor) : spread(value.tensor);
            results.push_back(
                builder_.reshape(copy, batched(value.is_scalar ? Extents{} : shape_of(value.tensor))));
        }
        return results;
    }

private:
    Extent translated(const Extent& extent) const {
        return from_.symbols().simplified(extent).substituted([&](int id) { return symbols_.at(id); });
    }

    NodeOp translated(NodeOp op) const {
        NodeSpec node{.op = std::move(op)};
        for_each_extent(node,
                        [&](Extent& extent) { extent = builder_.symbols().simplified(translated(extent)); });
        return std::move(node.op);
    }

    Extents shape_of(int tensor) const {
        Extents shape = from_.shape({tensor});
        for (Extent& extent : shape) extent = builder_.symbols().simplified(translated(extent));
        return shape;
    }

    Extents batched(Extents shape) const {
        shape.insert(shape.begin(), how_.batch.begin(), how_.batch.end());
        return shape;
    }

    /// A new tensor even for a value that is given twice, since each may be a variable.
    void take(int tensor, std::optional<Value> value) {
        const DataType type = from_.type({tensor});
        const Extents shape = batched(shape_of(tensor));
        if (value && !how_.batch.empty() && builder_.shape(*value).size() == how_.batch.size())
            value = builder_.reshape(*value, shape);
        copies_[tensor] = builder_.add(PointwiseOp{PointwiseMode::IDENTITY},
                                       {value ? *value : builder_.literal(NAN, DataType::FLOAT)},
                                       DataType::FLOAT, type, shape);
        is_batched_.insert(tensor);
    }

    Value copy_of(int tensor) {
        if (!copies_.contains(tensor)) {
            TensorSpec constant = from_.graph().tensors[tensor];
            constant.uid = std::ssize(builder_.graph().tensors);
            copies_[tensor] = {constant.size ? builder_.size(translated(*constant.size)).tensor
                                             : builder_.add(std::move(constant))};
        }
        return copies_[tensor];
    }

    /// With the batch's axes, and then at least so many others.
    Value spread(int tensor, std::size_t rank = 0) {
        Extents shape = shape_of(tensor);
        if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
        return is_batched_.contains(tensor) ? builder_.reshape(copy_of(tensor), batched(shape))
                                            : builder_.broadcast_to(copy_of(tensor), batched(shape));
    }

    /// Whether the copy needs a stand-in.
    bool add(const NodeSpec& node) {
        if (const auto kept = kept_.find(node.output); kept != kept_.end()) {
            take(node.output, kept->second);
            return true;
        }
        NodeOp op = translated(node.op);
        const bool has_changed = !how_.checks_indices && stop_checking(op);
        Extents shape = shape_of(node.output);
        const bool is_batched = !how_.batch.empty() && std::ranges::any_of(node.inputs, [&](int input) {
            return is_batched_.contains(input);
        });
        const std::size_t rank = std::holds_alternative<ReshapeOp>(op) ? 0 : shape.size();
        Values inputs;
        for (const int input : node.inputs)
            inputs.push_back(is_batched ? spread(input, rank) : copy_of(input));
        if (is_batched) {
            move_axes_back(std::ssize(how_.batch), op);
            shape = batched(std::move(shape));
            is_batched_.insert(node.output);
        }
        copies_[node.output] =
            builder_.add(std::move(op), inputs, node.compute_type, from_.type({node.output}), shape);
        return has_changed || from_.notes().stand_ins.contains(node.output);
    }

    void note(const Step& step) {
        Values inputs;
        for (const int input : step.inputs) inputs.push_back(copy_of(input));
        const int tensor =
            builder_.standing_for(copies_[step.output], step.form, translated(step.op), inputs).tensor;
        for (const auto& [place, slope] : step.slopes)
            builder_.notes().stand_ins[tensor].slopes[place] = copy_of(slope).tensor;
    }

    Builder& builder_;
    const Builder& from_;
    const Inclusion& how_;
    std::map<int, Extent> symbols_;
    std::map<int, Value> copies_;
    std::map<int, Value> kept_;
    std::set<int> is_batched_;
};

}  // namespace

Needs needs_of(Builder builder, const Values& results, const Values& variables, const Values& sources,
               const Options& options) {
    std::vector<bool> stops = keepable(builder);
    std::vector<Seed> seeds;
    for (const Value& result : results)
        seeds.push_back({result, builder.input("", builder.type(result), builder.shape(result))});
    std::vector<int> roots;
    for (const std::optional<Value>& gradient : gradients(builder, seeds, variables, options)) {
        if (gradient) roots.push_back(gradient->tensor);
    }
    stops.resize(builder.graph().tensors.size());
    const std::vector<bool> is_keepable = stops;
    std::vector<bool> is_source(stops.size());
    for (const Value& source : sources) stops[source.tensor] = is_source[source.tensor] = true;

    Needs needs;
    const std::vector<bool> is_read = ancestry(builder, roots, false, stops);
    for (int tensor = 0; tensor < std::ssize(stops); ++tensor) {
        if (is_read[tensor] && is_keepable[tensor]) needs.reductions.push_back({tensor});
    }
    const std::vector<bool> is_ever_read = ancestry(builder, roots, true, is_source);
    for (const Value& source : sources) needs.sources.push_back(is_ever_read[source.tensor]);
    return needs;
}

Extents free_symbols(const Builder& builder) {
    Extents found;
    for (int id = 0; id < std::ssize(builder.symbols().all()); ++id) {
        const Extent symbol = Extent::symbol(id);
        if (builder.symbols().simplified(symbol) == symbol) found.push_back(symbol);
    }
    return found;
}

Values include(Builder& builder, const Builder& from, const Inclusion& how, const Values& wanted) {
    return Copier(builder, from, how).copy(wanted);
}

}  // namespace hipfuse::grad
