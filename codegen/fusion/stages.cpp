#include "codegen/fusion/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "codegen/fusion/chunks.hpp"

namespace hipfuse {
namespace {

// Unrelated reductions share a kernel only to save a launch, so only while together they take about as long
// as one, and their rows fit on chip together.
constexpr std::int64_t most_shared_points = 1 << 20;
constexpr std::int64_t most_shared_row = 1 << 13;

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
            const bool only_finishes = source.op == ir::Op::partial || value.is_follower() ||
                                       (!value.is_reduction() && value.shape == source.shape);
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
        stages_.components = ir::find_components(graph);
        for (const ir::Output& output : graph.outputs) stores_.emplace(output.tensor, output);
    }

    Stages run(bool fuse) && {
        const std::vector<int> chunks = find_chunks(graph_, spec_.override_shape_enabled);
        Place start;
        int last_stage = 0;
        int last_node = -1;
        for (int id = 0; id < std::ssize(graph_.values); ++id) {
            const int node = graph_.values[id].node;
            const bool starts_node = !is_leaf(graph_, id) && std::exchange(last_node, node) != node;
            if (id > 0 && (std::ranges::binary_search(chunks, id) || (!fuse && starts_node))) {
                start = {last_stage + 2,
                         {},
                         start.chunk + 1,
                         note(fuse ? "the kernel before it reached the limit on size or arguments"
                                   : "fusion is off")};
            }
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
        const ir::Spill* spill = graph_.find_spill(value.buffer);
        if (spill != nullptr && spill->is_board) {
            place.reason = note(spill->reader, spill->why);
            return place;
        }
        const int start = place.stage;
        int writer = value.node;
        for (auto [store, end] = stores_.equal_range(value.buffer); store != end; ++store) {
            const ir::Output& output = store->second;
            if (!is_load && !output.is_base && graph_.values[output.value].round >= value.round) continue;
            const Place& stored = stages_.places[output.value];
            place.stage =
                std::max(place.stage, stored.stage + (covers(graph_, stored.space, output) ? 1 : 2));
            writer = output.node;
        }
        if (place.stage == start) return place;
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
            own.team = team_of(id, own);
            if (place.space.exists()) postpone(place, value, "scans what a reduction or another scan gives");
        } else if (const ir::Value& source = graph_.values[value.operands[0]]; source.op == ir::Op::partial) {
            own.domain = value.domain = source.shape;
            if (place.space.exists())
                postpone(place, value, "is split among groups, and this combines their results");
        } else {
            const ir::AxisMask host = value.host_axes;
            if (value.op == ir::Op::partial) own = {value.domain, host, value.reduced & ~host};
            if (host != 0) own.split_axes = 0;
            own.team = team_of(id, own);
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

    int team_of(int id, const Space& space) {
        std::map<int, int>& places = members_[space];
        const int place = places.try_emplace(stages_.components.labels[id], places.size()).first->second;
        if (stages_.components.is_crowd) return place;
        const ir::Shape& domain = graph_.shape(space.domain);
        const std::int64_t row =
            graph_.most_points(ir::without(domain, ~(space.row_axes | space.split_axes)));
        const std::int64_t room =
            std::min(most_shared_points / graph_.most_points(domain), most_shared_row / row);
        return static_cast<int>(place / std::max<std::int64_t>(room, 1));
    }

    /// The partial results of one kernel share their count, so one kernel can finish them.
    void count_partials(ir::Value& partial, const Place& place) {
        const auto [entry, is_new] = symbols_.try_emplace({place.stage, place.space}, graph_.partial_counts);
        if (is_new) ++graph_.partial_counts;
        ir::Shape shape = graph_.shape(partial.shape);
        shape[0].partials = entry->second;
        partial.shape = graph_.intern(shape);
    }

    ir::Graph& graph_;
    const GraphSpec& spec_;
    Delays delays_;
    Stages stages_;
    std::map<std::pair<int, Space>, int> symbols_;
    std::map<Space, std::map<int, int>> members_;     // the order in which components came to a space
    std::multimap<std::int64_t, ir::Output> stores_;  // by buffer
};

}  // namespace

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
