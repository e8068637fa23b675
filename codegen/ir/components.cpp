#include "codegen/ir/components.hpp"

#include <map>
#include <numeric>
#include <set>

namespace hipfuse::ir {
namespace {

constexpr std::size_t least_crowd = 9;

/// Labels the values so that those which are connected share a label.
template <class Connects>
std::vector<int> label_values(const Graph& graph, const Connects& connects) {
    std::vector<int> label(graph.values.size());
    std::iota(label.begin(), label.end(), 0);
    const auto find = [&](int id) {
        while (label[id] != id) id = label[id] = label[label[id]];
        return id;
    };
    std::map<std::int64_t, int> first_load;  // by buffer
    for (int id = 0; id < std::ssize(label); ++id) {
        if (graph.values[id].op == Op::load)
            label[id] = first_load.try_emplace(graph.values[id].buffer, id).first->second;
        for (const int operand : graph.values[id].operands) {
            if (graph.values[operand].shape != 0 || connects(operand)) label[find(id)] = find(operand);
        }
    }
    std::map<std::int64_t, int> first_store;
    for (const Output& output : graph.outputs)
        label[find(output.value)] = find(first_store.try_emplace(output.tensor, output.value).first->second);
    for (int id = 0; id < std::ssize(label); ++id) label[id] = find(id);
    return label;
}

/// Gives each single number to the one component that uses it, or else to one that it is computed from.
void adopt_numbers(const Graph& graph, const std::set<int>& large, std::vector<int>& labels) {
    constexpr int none = -1;
    constexpr int several = -2;
    std::vector<int> owners(labels.size(), none);
    for (std::size_t id = labels.size(); id-- > 0;) {
        if (large.contains(labels[id])) owners[id] = labels[id];
        for (const int operand : graph.values[id].operands) {
            if (owners[id] != none && owners[operand] != owners[id])
                owners[operand] = owners[operand] == none ? owners[id] : several;
        }
    }
    for (std::size_t id = 0; id < labels.size(); ++id) {
        int source = none;
        for (const int operand : graph.values[id].operands) {
            if (owners[operand] >= 0)
                source = source == none || source == owners[operand] ? owners[operand] : several;
        }
        if (owners[id] == none) owners[id] = source;
        if (owners[id] >= 0) labels[id] = owners[id];
    }
}

}  // namespace

Components find_components(const Graph& graph) {
    std::vector<int> labels = label_values(graph, [](int) { return false; });
    std::set<int> large;
    for (std::size_t id = 0; id < labels.size(); ++id) {
        if (graph.values[id].shape != 0) large.insert(labels[id]);
    }
    if (large.size() < least_crowd)
        return {label_values(graph, [&](int value) { return !is_leaf(graph, value); })};
    adopt_numbers(graph, large, labels);
    std::vector<bool> is_owned;
    for (const int label : labels) is_owned.push_back(large.contains(label));
    return {std::move(labels), true, std::move(is_owned)};
}

}  // namespace hipfuse::ir
