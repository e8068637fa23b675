#include "codegen/ir/order.hpp"

#include "codegen/ir/components.hpp"

#include <algorithm>
#include <set>

namespace hipfuse::ir {

std::vector<bool> find_live_values(const Graph& graph) {
    std::vector<bool> is_live(graph.values.size());
    std::multimap<std::int64_t, int> unread;  // from a spill to the values in it
    for (const Output& output : graph.outputs) {
        if (graph.is_temporary(output.tensor)) {
            unread.emplace(output.tensor, output.value);
        } else {
            is_live[output.value] = true;
        }
    }
    for (std::size_t id = is_live.size(); id-- > 0;) {
        if (!is_live[id]) continue;
        const Value& value = graph.values[id];
        for (const int operand : value.operands) is_live[operand] = true;
        if (value.op != Op::load) continue;
        while (const auto stored = unread.extract(value.buffer)) is_live[stored.mapped()] = true;
    }
    return is_live;
}

std::vector<bool> drop_unused_spills(Graph& graph) {
    std::vector<bool> is_live = find_live_values(graph);
    std::set<int> read;
    for (std::size_t id = 0; id < is_live.size(); ++id) {
        if (is_live[id] && graph.values[id].op == Op::load) read.insert(graph.values[id].buffer);
    }
    std::erase_if(graph.outputs, [&](const Output& output) {
        return graph.is_temporary(output.tensor) && !read.contains(output.tensor);
    });
    return is_live;
}

std::vector<int> live_values(const Graph& graph) {
    std::vector<int> order = depth_first_order(graph);
    std::ranges::sort(order);
    return order;
}

std::vector<int> depth_first_order(const Graph& graph) {
    std::vector<int> height(graph.values.size());
    for (std::size_t value = 0; value < height.size(); ++value) {
        for (const int operand : graph.values[value].operands) {
            height[value] = std::max(height[value], height[operand] + 1);
        }
    }

    std::vector<int> order;
    std::vector<bool> placed(graph.values.size());
    std::vector<int> path;
    for (const Output& output : graph.outputs) {
        if (!placed[output.value]) path.push_back(output.value);
        while (!path.empty()) {
            int tallest = -1;
            for (const int operand : graph.values[path.back()].operands) {
                if (!placed[operand] && (tallest < 0 || height[operand] > height[tallest])) tallest = operand;
            }
            if (tallest >= 0) {
                path.push_back(tallest);
            } else {
                placed[path.back()] = true;
                order.push_back(path.back());
                path.pop_back();
            }
        }
    }
    return order;
}

void keep_components_together(Graph& graph) {
    const Components components = find_components(graph);
    if (!components.is_crowd) return;
    std::set<int> written;
    std::map<int, std::size_t> ranks;  // by component
    for (const Output& output : graph.outputs) {
        written.insert(output.tensor);
        ranks.try_emplace(components.labels[output.value], ranks.size());
    }
    // A load of what the graph stores relies on the order of the outputs.
    if (std::ranges::any_of(graph.values, [&](const Value& own) {
            return own.op == Op::load && written.contains(own.buffer);
        }))
        return;
    std::ranges::stable_sort(graph.outputs, {},
                             [&](const Output& output) { return ranks[components.labels[output.value]]; });
    keep_values(graph, depth_first_order(graph));
}

void keep_values(Graph& graph, const std::vector<int>& order) {
    std::vector<int> new_id(graph.values.size(), -1);
    std::vector<Value> kept;
    kept.reserve(order.size());
    for (const int value : order) {
        new_id[value] = static_cast<int>(kept.size());
        kept.push_back(std::move(graph.values[value]));
        for (int& operand : kept.back().operands) operand = new_id[operand];
    }
    graph.values = std::move(kept);
    for (Output& output : graph.outputs) output.value = new_id[output.value];
    for (int& value : graph.node_results) value = value < 0 ? value : new_id[value];
}

}  // namespace hipfuse::ir
