#include "codegen/fusion/chunks.hpp"

#include <algorithm>
#include <utility>

#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

// Together these keep a kernel inside max_argument_bytes, and its compile within seconds.
constexpr int max_pointers = 96;
constexpr int max_pointers_with_strides = 32;  // whose sizes may be arguments too
constexpr int max_scalars = 256;
constexpr int max_cost = 4096;
constexpr int max_values = 1024;
constexpr int longest_number = 16;  // the values behind one that each kernel computes for itself

/// Counts what a stretch of consecutive values would ask of a kernel.
class Budget {
public:
    Budget(const ir::Graph& graph, const std::vector<int>& last_use, int most_pointers)
        : graph_(graph),
          most_pointers_(most_pointers),
          last_use_(last_use),
          outputs_(graph.values.size()),
          seen_in_(graph.values.size(), -1) {
        for (const ir::Output& output : graph.outputs) ++outputs_[output.value];
    }

    bool is_spent() const {
        return pointers_ >= most_pointers_ || scalars_ >= max_scalars || cost_ >= max_cost ||
               values_ >= max_values;
    }

    void start_chunk(int first_value) {
        first_ = first_value;
        ++attempt_;
        pointers_ = scalars_ = cost_ = values_ = 0;
    }

    void add(int id) {
        const ir::Value& value = graph_.values[id];
        ++values_;
        cost_ += ir::cost_of(value);
        pointers_ += outputs_[id] + (value.is_reduction() ? 2 : 0);
        if (is_leaf(graph_, id)) return;
        if (value.op == ir::Op::load) ++pointers_;
        if (last_use_[id] > id) ++pointers_;  // it would have to be stored if the chunk ended here
        for (const int operand : value.operands) {
            if (operand >= first_ && !is_leaf(graph_, operand)) {
                if (last_use_[operand] == id && std::exchange(seen_in_[operand], attempt_) != attempt_)
                    --pointers_;
            } else if (std::exchange(seen_in_[operand], attempt_) != attempt_) {
                const bool in_memory = graph_.values[operand].op == ir::Op::load || !is_leaf(graph_, operand);
                (in_memory ? pointers_ : scalars_) += std::max(leaves_of_number(graph_, operand), 1);
            }
        }
    }

private:
    const ir::Graph& graph_;
    int most_pointers_;
    const std::vector<int>& last_use_;
    std::vector<int> outputs_;
    std::vector<int> seen_in_;
    int first_ = 0;
    int attempt_ = 0;
    int pointers_ = 0;
    int scalars_ = 0;
    int cost_ = 0;
    int values_ = 0;
};

/// For each value, the bytes that a cut just before it would add to the traffic.
std::vector<double> costs_of_cuts(const ir::Graph& graph, const std::vector<int>& last_use) {
    std::vector<int> trips(last_use.size(), 2);
    for (const ir::Output& output : graph.outputs) trips[output.value] = 1;
    // Whole numbers, so that the sum is exactly 0 again wherever nothing is live.
    __extension__ using Sum = __int128;
    std::vector<Sum> changes(last_use.size() + 1);
    for (int id = 0; id < std::ssize(last_use); ++id) {
        if (is_leaf(graph, id)) continue;
        const Sum bytes =
            Sum{graph.most_points(graph.shape_of(id))} * size_of(graph.values[id].type) * trips[id];
        changes[id + 1] += bytes;
        changes[last_use[id] + 1] -= bytes;
    }
    std::vector<double> costs;
    Sum live = 0;
    for (const Sum change : changes) costs.push_back(static_cast<double>(live += change));
    return costs;
}

}  // namespace

int leaves_of_number(const ir::Graph& graph, int value) {
    int leaves = 0;
    std::vector<int> work{value};
    for (int steps = 0; !work.empty(); ++steps) {
        const ir::Value& own = graph.values[work.back()];
        work.pop_back();
        if (own.shape != 0 || own.is_reduction() || steps == longest_number) return 0;
        leaves += own.operands.empty() ? 1 : 0;
        work.insert(work.end(), own.operands.begin(), own.operands.end());
    }
    return leaves;
}

std::vector<int> find_chunks(const ir::Graph& graph, bool has_runtime_sizes) {
    const int values = static_cast<int>(graph.values.size());
    std::vector<int> last_use(values);
    for (int id = 0; id < values; ++id) {
        last_use[id] = id;
        for (const int operand : graph.values[id].operands) last_use[operand] = id;
    }
    Budget budget(graph, last_use, has_runtime_sizes ? max_pointers_with_strides : max_pointers);
    std::vector<double> costs;
    std::vector<int> starts{0};
    for (int id = 0; id < values; ++id) {
        if (budget.is_spent()) {
            if (costs.empty()) costs = costs_of_cuts(graph, last_use);
            // An early cut may cost a kernel more, unless it parts what has nothing in common.
            const int first = starts.back();
            int best = id;
            bool has_work = false;
            for (int cut = first + 1; cut <= id; ++cut) {
                has_work |= !is_leaf(graph, cut - 1);
                const bool is_late = 4 * (cut - first) >= 3 * (id - first);
                if (has_work && (is_late || costs[cut] == 0) && costs[cut] <= costs[best]) best = cut;
            }
            budget.start_chunk(id = starts.emplace_back(best));
        }
        budget.add(id);
    }
    return starts;
}

}  // namespace hipfuse
