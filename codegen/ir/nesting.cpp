#include "codegen/ir/nesting.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace hipfuse::ir {
namespace {

constexpr int longest_row = 16;
constexpr int most_cost = 512;  // of a whole row
constexpr int least_ratio = 8;  // of the results to what they are reduced to

/// The cost of a value and all that it needs, unless that has a reduction or a large load.
int cost_of_pairs(const Graph& graph, int value, std::int64_t largest_load) {
    int cost = 0;
    std::set<int> seen{value};
    for (std::vector<int> work{value}; !work.empty() && cost <= most_cost;) {
        const Value& own = graph.values[work.back()];
        work.pop_back();
        if (own.is_reduction() ||
            (own.op == Op::load && graph.most_points(graph.shape(own.shape)) > largest_load))
            return most_cost + 1;
        cost += cost_of(own);
        for (const int operand : own.operands) {
            if (seen.insert(operand).second) work.push_back(operand);
        }
    }
    return cost;
}

}  // namespace

Nesting::Nesting(const GraphSpec& spec) : reduced_to_(spec.tensors.size(), INT64_MAX) {
    if (spec.is_batch_invariant) return;  // the order of a sum must not depend on other axes
    for (const NodeSpec& node : std::views::reverse(spec.nodes)) {
        std::int64_t results = reduced_to_[node.output];
        if (std::holds_alternative<ReductionOp>(node.op))
            results = std::min(results, hipfuse::volume(spec.tensors[node.output].dims));
        for (const int input : node.inputs) reduced_to_[input] = std::min(reduced_to_[input], results);
    }
    for (std::size_t id = 0; id < spec.tensors.size(); ++id) {
        if (reduced_to_[id] > hipfuse::volume(spec.tensors[id].dims) / least_ratio)
            reduced_to_[id] = INT64_MAX;
    }
}

std::vector<Window> Nesting::points_to_unroll(const Graph& graph, const NodeSpec& node, int value,
                                              const Shape& domain, const Shape& result) const {
    const AxisMask reduced = varying_axes(domain) & ~varying_axes(result);
    const Extent length = volume(without(domain, ~reduced));
    if (reduced_to_[node.output] == INT64_MAX || reduced == 0 || !length.is_constant() ||
        length.constant() > longest_row)
        return {};
    if (length.constant() * cost_of_pairs(graph, value, graph.most_points(result) / 2) > most_cost) return {};

    std::vector<Window> points(length.constant(), whole_window(result));
    for (std::int64_t id = 0; id < length.constant(); ++id) {
        std::int64_t rest = id;
        for (std::size_t axis = domain.size(); axis-- > 0;) {
            if (!has_axis(reduced, axis)) continue;
            points[id][axis].offset = rest % domain[axis].length.constant();
            rest /= domain[axis].length.constant();
        }
    }
    return points;
}

}  // namespace hipfuse::ir
