#include "codegen/fusion/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace hipfuse {
namespace {

// Together these keep a kernel inside max_argument_bytes, and its compile within seconds.
constexpr int max_pointers = 96;
constexpr int max_pointers_with_strides = 32;  // whose sizes may be arguments too
constexpr int max_scalars = 256;
constexpr int max_cost = 4096;
constexpr int max_values = 1024;

/// Counts what a stretch of consecutive values would ask of a kernel.
class Budget {
public:
    Budget(const ir::Graph& graph, int most_pointers)
        : graph_(graph),
          most_pointers_(most_pointers),
          uses_left_(graph.values.size()),
          outputs_(graph.values.size()),
          seen_in_(graph.values.size(), -1) {
        for (const ir::Value& value : graph.values) {
            for (const int operand : value.operands) ++uses_left_[operand];
        }
        for (const ir::Output& output : graph.outputs) ++outputs_[output.value];
    }

    bool is_spent() const {
        return pointers_ >= most_pointers_ || scalars_ >= max_scalars || cost_ >= max_cost ||
               values_ >= max_values;
    }

    void start_chunk(int first_value) {
        first_ = first_value;
        pointers_ = scalars_ = cost_ = values_ = 0;
    }

    void add(int id) {
        const ir::Value& value = graph_.values[id];
        ++values_;
        cost_ += ir::cost_of(value);
        pointers_ += outputs_[id] + (value.is_reduction() ? 2 : 0);
        if (is_leaf(graph_, id)) return;
        if (value.op == ir::Op::load) ++pointers_;
        if (uses_left_[id] > 0) ++pointers_;  // it would have to be stored if the chunk ended here
        for (const int operand : value.operands) {
            const bool is_last_use = --uses_left_[operand] == 0;
            if (operand >= first_ && !is_leaf(graph_, operand)) {
                if (is_last_use) --pointers_;
            } else if (std::exchange(seen_in_[operand], first_) != first_) {
                const bool in_memory = graph_.values[operand].op == ir::Op::load || !is_leaf(graph_, operand);
                ++(in_memory ? pointers_ : scalars_);
            }
        }
    }

private:
    const ir::Graph& graph_;
    int most_pointers_;
    std::vector<int> uses_left_;
    std::vector<int> outputs_;
    std::vector<int> seen_in_;
    int first_ = 0;
    int pointers_ = 0;
    int scalars_ = 0;
    int cost_ = 0;
    int values_ = 0;
};

/// Stages that reductions wait for, by value.
using Delays = std::map<int, int>;

/// A reduction that nothing else waits for joins the last of its siblings, so that they share one pass.
Delays find_delays(const ir::Graph& graph, const Stages& stages) {
    std::vector<bool> is_awaited(graph.values.size());
    std::map<std::pair<int, Space>, int> last_stage;
    for (int id = static_cast<int>(graph.values.size()); id-- > 0;) {
        const ir::Value& value = graph.values[id];
        for (const int operand : value.operands) {
            const ir::Value& source = graph.values[operand];
            const bool only_finishes =
                source.op == ir::Op::partial || value.is_follower() || (!value.is_reduction() && value.shape == source.shape);
            if (is_awaited[id] || !only_finishes) is_awaited[operand] = true;
        }
        if (!value.is_reduction()) continue;
        const Place& place = stages.places[id];
        int& last = last_stage[{place.chunk, place.space}];
        last = std::max(last, place.stage);
    }
    Delays delays;
    for (int id = 0; id < std::ssize(graph.values); ++id) {
        if (!graph.values[id].is_reduction() || is_awaited[id]) continue;
        const Place& place = stages.places[id];
        if (const int last = last_stage[{place.chunk, place.space}]; last > place.stage) delays[id] = last;
    }
    return delays;
}

class Stager {
public:
    Stager(ir::Graph& graph, const GraphSpec& spec, Delays delays = {})
        : graph_(graph), spec_(spec), delays_(std::move(delays)) {
        stages_.reasons.emplace_back();
        for (const ir::Output& output : graph.outputs) stores_.emplace(output.tensor, output);
    }

    Stages run(bool fuse) && {
        Budget budget(graph_, spec_.override_shape_enabled ? max_pointers_with_strides : max_pointers);
        Place start;
        int last_stage = 0;
        int last_node = -1;
        for (int id = 0; id < std::ssize(graph_.values); ++id) {
            const int node = graph_.values[id].node;
            const bool starts_node = !is_leaf(graph_, id) && std::exchange(last_node, node) != node;
            if (budget.is_spent() || (!fuse && starts_node && id > 0)) {
                start = {last_stage + 2,
                         {},
                         start.chunk + 1,
                         note(fuse ? "the kernel before it reached the limit on size or arguments"
                                   : "fusion is off")};
                budget.start_chunk(id);
            }
            budget.add(id);
            stages_.places.push_back(place(id, start));
            last_stage = std::max(last_stage, stages_.places.back().stage);
        }
        return std::move(stages_);
    }

private:
    int note(std::string reason) {
        stages_.reasons.push_back(std::move(reason));
        return static_cast<int>(stages_.reasons.size()) - 1;
    }

    int note(int id, std::string_view why) {
        const NodeSpec& node = spec_.nodes[id];
        if (node.name.empty())
            return note(fmt::format("the node that gives {} {}", describe(spec_.tensors[node.output]), why));
        return note(fmt::format("node \"{}\" {}", node.name, why));
    }

    void postpone(Place& place, const ir::Value& value, std::string_view why) {
        place = {place.stage + 1, {}, place.chunk, note(value.node, why)};
    }

    /// A buffer can be loaded once all of it is stored, and scattered to after its earlier rounds.
    Place earliest(const ir::Value& value, Place place) {
        const bool is_load = value.op == ir::Op::load;
        if (!is_load && value.op != ir::Op::scatter) return place;
        const int start = place.stage;
        int writer = value.node;
        for (auto [store, end] = stores_.equal_range(value.buffer); store != end; ++store) {
            const ir::Output& output = store->second;
            if (!is_load && !output.is_base && graph_.values[output.value].round >= value.round) continue;
            const Place& stored = stages_.places[output.value];
            place.stage = std::max(place.stage, stored.stage + (covers(graph_, stored.space, output) ? 1 : 2));
            writer = output.node;
        }
        if (place.stage == start) return place;
        const ir::Spill* spill = graph_.find_spill(value.buffer);
        place.reason = !is_load           ? note(writer, "scatters over what an earlier kernel stores")
                       : spill != nullptr ? note(spill->reader, spill->why)
                                          : note(writer, "is a scatter whose result is read");
        return place;
    }

    Place place(int id, const Place& start) {
        ir::Value& value = graph_.values[id];
        if (value.is_follower()) {
            const ir::Value& leader = graph_.values[value.operands[0]];
            value.shape = leader.shape;
            value.domain = leader.domain;
            return stages_.places[value.operands[0]];
        }
        Place place = earliest(value, start);
        bool conflicts = false;
        for (const int operand : value.operands) {
            const Place& other = stages_.places[operand];
            if (other.stage > place.stage || (other.stage == place.stage && !place.space.exists())) {
                place = other;
                conflicts = false;
            } else if (other.stage == place.stage && other.space.exists()) {
                conflicts |= other.space != place.space;
            }
        }
        if (conflicts) postpone(place, value, "needs reductions over different axes or shapes");

        if (!value.is_reduction()) {
            if (place.space.exists() &&
                !ir::fits(graph_.shape(value.shape), graph_.shape(place.space.domain))) {
                const bool follows_split = ir::has_axis(place.space.row_axes, 0);
                postpone(place, value,
                         follows_split
                             ? "needs the whole result of a split reduction"
                             : "spreads a reduction's result over a shape that its kernel does not cover");
            }
            return place;
        }

        Space own{value.domain, value.reduced, 0, value.op == ir::Op::scan};
        if (own.scans) {
            if (place.space.exists()) postpone(place, value, "scans what a reduction or another scan gives");
        } else if (const ir::Value& source = graph_.values[value.operands[0]]; source.op == ir::Op::partial) {
            own.domain = value.domain = source.shape;
            if (place.space.exists())
                postpone(place, value, "is split among groups, and this combines their results");
        } else {
            const ir::AxisMask host = value.host_axes;
            if (value.op == ir::Op::partial) own = {value.domain, host, value.reduced & ~host};
            if (host != 0) own.split_axes = 0;
            if (place.space.exists() && place.space != own) {
                postpone(place, value, "reduces other axes than a reduction that it depends on");
            }
        }
        if (const auto delay = delays_.find(id); delay != delays_.end() && delay->second > place.stage) {
            postpone(place, value, "shares a pass with a later reduction over the same axes");
            place.stage = delay->second;
        }
        place.space = own;
        if (value.op == ir::Op::partial) count_partials(value, place);
        return place;
    }

    /// The partial results of one kernel share their count, so one kernel can finish them.
    void count_partials(ir::Value& partial, const Place& place) {
        const auto [entry, is_new] =
            symbols_.try_emplace({place.stage, place.space}, static_cast<int>(graph_.symbols.size()));
        if (is_new) graph_.symbols.push_back(1);
        ir::Shape shape = graph_.shape(partial.shape);
        shape[0].symbol = entry->second;
        partial.shape = graph_.intern(shape);
    }

    ir::Graph& graph_;
    const GraphSpec& spec_;
    Delays delays_;
    Stages stages_;
    std::map<std::pair<int, Space>, int> symbols_;
    std::multimap<std::int64_t, ir::Output> stores_;  // by buffer
};

}  // namespace

bool is_leaf(const ir::Graph& graph, int value) {
    const ir::Value& own = graph.values[value];
    return own.operands.empty() ||
           (own.op == ir::Op::convert && graph.values[own.operands[0]].op == ir::Op::scalar);
}

bool covers(const ir::Graph& graph, const Space& space, const ir::Output& output) {
    return !space.exists() || ir::fits(graph.shape(output.shape), graph.shape(space.domain));
}

Stages assign_stages(ir::Graph& graph, const GraphSpec& spec, bool fuse) {
    Stages earliest = Stager(graph, spec).run(fuse);
    Delays delays = find_delays(graph, earliest);
    if (delays.empty()) return earliest;
    return Stager(graph, spec, std::move(delays)).run(fuse);
}

}  // namespace hipfuse
