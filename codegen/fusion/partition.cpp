#include "codegen/fusion/partition.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/base/types.hpp"
#include "codegen/fusion/stages.hpp"

namespace hipfuse {
namespace {

/// Forms groups from the last stage to the first, since each group tells earlier ones what to store.
class Partitioner {
public:
    Partitioner(ir::Graph& graph, const GraphSpec& spec, bool fuse)
        : graph_(graph),
          fuses_(fuse),
          stages_(assign_stages(graph, spec, fuse)),
          first_wanted_(graph.values.size(), INT32_MAX),
          stored_in_(graph.values.size(), INT32_MAX) {}

    std::vector<Group> run() && {
        for (const Place& place : stages_.places) last_stage_ = std::max(last_stage_, place.stage);
        std::vector<int> checks;
        for (int id = 0; id < std::ssize(graph_.outputs); ++id) {
            const ir::Spill* spill = graph_.find_spill(graph_.outputs[id].tensor);
            spill != nullptr && spill->is_status ? checks.push_back(id) : request_output(id);
        }
        for (int id = static_cast<int>(graph_.values.size()); id-- > 0;) {
            const ir::Value& value = graph_.values[id];
            if (value.is_reduction()) first_wanted_[id] = stages_.places[id].stage;
            for (const int operand : value.operands) {
                first_wanted_[operand] = std::min(first_wanted_[operand], first_wanted_[id]);
            }
        }

        for (const int id : checks) request_check(id);
        std::vector<Group> groups;
        while (!requests_.empty()) {
            auto last = requests_.extract(std::prev(requests_.end()));
            std::vector<Group> stage = gather(last.key(), std::move(last.mapped()));
            for (Group& group : stage) collect(group);
            groups.insert(groups.end(), std::make_move_iterator(stage.rbegin()),
                          std::make_move_iterator(stage.rend()));
        }
        std::ranges::reverse(groups);
        if (!groups.empty()) groups.front().cut.clear();
        return groups;
    }

private:
    struct Request {
        Group::Root root;
        int shape = 0;
        Space space;
        std::string_view reason;
    };

    /// Whether an output follows quickly from single numbers, and belongs to none of a crowd's components.
    bool is_shared_number(const ir::Output& output) const {
        return fuses_ && output.window < 0 && !output.is_base && !stages_.components.is_owned[output.value] &&
               leaves_of_number(graph_, output.value) > 0 &&
               graph_.values[output.value].op != ir::Op::scatter;
    }

    void request_output(int id) {
        const ir::Output& output = graph_.outputs[id];
        const Place& place = stages_.places[output.value];
        Request request{{output.value, id}, output.shape, place.space, stages_.reasons[place.reason]};
        int stage = place.stage;
        if (!covers(graph_, place.space, output)) {
            ++stage;
            request.space = {};
            request.reason =
                "an output spreads a reduction's result over a shape that its kernel does not cover";
        }
        if (stages_.components.is_crowd && output.shape == 0 && is_shared_number(output)) {
            stage = last_stage_ + 2;
            request.reason = "it may replace a number that many kernels read";
        }
        if (const ir::Spill* spill = graph_.find_spill(output.tensor); spill != nullptr && spill->is_board)
            stage = -1;
        requests_[stage].push_back(request);
        first_wanted_[output.value] = std::min(first_wanted_[output.value], stage);
        if (!output.is_base) stored_in_[output.value] = std::min(stored_in_[output.value], stage);
    }

    /// The check of an index waits for the first kernel that tests its range anyway.
    void request_check(int id) {
        const int value = graph_.outputs[id].value;
        Place& place = stages_.places[value];
        const int test = graph_.values[value].operands[0];
        const bool is_in_last_chunk = stages_.places[test].chunk == stages_.places.back().chunk;
        if (first_wanted_[test] != INT32_MAX && first_wanted_[test] > place.stage && is_in_last_chunk)
            place = {first_wanted_[test], {}, place.chunk};
        request_output(id);
    }

    void request_workspace(int value) {
        const Place& place = stages_.places[value];
        stored_in_[value] = place.stage;
        requests_[place.stage].push_back(
            {{value}, graph_.values[value].shape, place.space, stages_.reasons[place.reason]});
    }

    /// Reductions found groups; other roots join one that covers their shape. Large shapes launch first, so a
    /// small output may replace an input that a large one reads.
    std::vector<Group> gather(int stage, std::vector<Request> requests) {
        std::ranges::stable_sort(requests, std::greater{}, [&](const Request& request) {
            return std::pair(request.space.exists(), graph_.most_points(graph_.shape(request.shape)));
        });
        std::vector<Group> groups;
        std::vector<Space> spaces;
        for (const Request& request : requests) {
            const int component = stages_.components.labels[request.root.value];
            std::size_t host = 0;
            for (; host < groups.size(); ++host) {
                const Group& group = groups[host];
                if (request.space.exists()) {
                    if (spaces[host] == request.space) break;
                } else if (std::ssize(group.roots) < max_roots) {
                    const bool may_mix = !stages_.components.is_crowd || request.shape == 0;
                    if (may_mix && group.domain == request.shape && !spaces[host].exists()) break;
                    if (group.component == component &&
                        ir::fits(graph_.shape(request.shape), graph_.shape(group.domain)))
                        break;
                }
            }
            if (host == groups.size()) {
                const bool reduces = request.space.exists();
                std::string_view reason = request.reason;
                if (host > 0 || reason.empty()) {
                    reason = reduces ? "it reduces other axes, or another shape, than the kernel before it"
                                     : "no kernel before it covers the shape of its outputs";
                }
                if (host > 0 && request.space.team > 0)
                    reason = "it has nothing in common with the kernels of its shape";
                groups.push_back({reduces ? request.space.domain : request.shape, request.space.row_axes,
                                  stage, component});
                groups.back().cut = reason;
                spaces.push_back(request.space);
            }
            groups[host].roots.push_back(request.root);
        }
        return groups;
    }

    double bytes_of(int value) const {
        return static_cast<double>(graph_.most_points(graph_.shape_of(value))) *
               size_of(graph_.values[value].type);
    }

    /// The values in memory that computing these again would read.
    std::set<int> sources_of(std::vector<int> work, int chunk) const {
        std::set<int> sources;
        for (std::set<int> seen(work.begin(), work.end()); !work.empty();) {
            const int id = work.back();
            work.pop_back();
            const ir::Value& own = graph_.values[id];
            if (own.op == ir::Op::load || own.is_reduction() || stages_.places[id].chunk != chunk) {
                sources.insert(id);
                continue;
            }
            for (const int operand : own.operands) {
                if (seen.insert(operand).second) work.push_back(operand);
            }
        }
        return sources;
    }

    double bytes_of(const std::set<int>& values) const {
        double bytes = 0;
        for (const int value : values) bytes += bytes_of(value);
        return bytes;
    }

    /// Whether a group takes a value from memory rather than computing it. The lesser traffic decides.
    /// `waiting` are the other values that it still needs.
    bool reloads(const Group& group, int chunk, int value,
                 const std::set<int, std::greater<>>& waiting) const {
        const Place& place = stages_.places[value];
        if (is_leaf(graph_, value) || place.stage == group.stage) return false;
        if (place.chunk != chunk) return !fuses_ || leaves_of_number(graph_, value) == 0;
        if (graph_.values[value].is_reduction()) return true;
        if (place.space.exists() && graph_.values[value].shape != group.domain &&
            (ir::varying_axes(graph_.shape_of(value)) & place.space.row_axes) == 0) {
            return true;  // worked out once per row there, but once per element here
        }
        const bool is_stored = stored_in_[value] < group.stage;
        if (!is_stored && first_wanted_[value] != place.stage) return false;  // no earlier kernel computes it
        const double through_memory = is_stored ? bytes_of(value) : 2 * bytes_of(value) + least_saving;
        std::set<int> sources = sources_of({value}, chunk);
        if (through_memory >= bytes_of(sources)) return false;
        if (is_stored) return true;
        // What the group reads anyway comes free.
        for (const int source : sources_of({waiting.begin(), waiting.end()}, chunk)) sources.erase(source);
        for (const int other : group.computed) sources.erase(other);
        return through_memory < bytes_of(sources);
    }

    void collect(Group& group) {
        int chunk = 0;
        std::set<int, std::greater<>> work;
        for (const Group::Root& root : group.roots) {
            work.insert(root.value);
            chunk = std::max(chunk, stages_.places[root.value].chunk);
        }
        while (!work.empty()) {
            const int value = work.extract(work.begin()).value();
            if (reloads(group, chunk, value, work)) {
                if (stored_in_[value] >= group.stage) request_workspace(value);
                group.reloaded.push_back(value);
            } else {
                group.computed.push_back(value);
                work.insert(graph_.values[value].operands.begin(), graph_.values[value].operands.end());
            }
        }
        std::ranges::reverse(group.computed);
        if (stages_.components.is_crowd) order_by_use(group);
    }

    /// Like parts of a crowd then have one text, whichever of them first needed the numbers that they share.
    void order_by_use(Group& group) const {
        std::set<int> waiting(group.computed.begin(), group.computed.end());
        group.computed.clear();
        const auto is_waiting = [&](int value) { return waiting.contains(value); };
        for (const Group::Root& root : group.roots) {
            for (std::vector<int> path(is_waiting(root.value) ? 1 : 0, root.value); !path.empty();) {
                const std::vector<int>& operands = graph_.values[path.back()].operands;
                if (const auto next = std::ranges::find_if(operands, is_waiting); next != operands.end()) {
                    path.push_back(*next);
                    continue;
                }
                waiting.erase(group.computed.emplace_back(path.back()));
                path.pop_back();
            }
        }
    }

    static constexpr double least_saving = 1024;  // bytes, for a value to be worth a place in the workspace
    static constexpr int max_roots = 96;          // many outputs of one value escape the budget of a chunk

    const ir::Graph& graph_;
    bool fuses_;
    Stages stages_;
    int last_stage_ = 0;
    std::vector<int> first_wanted_;  // the first stage that needs a value
    std::vector<int> stored_in_;     // the first stage that writes it to memory
    std::map<int, std::vector<Request>> requests_;
};

}  // namespace

std::vector<Group> partition(ir::Graph& graph, const GraphSpec& spec, bool fuse) {
    return Partitioner(graph, spec, fuse).run();
}

}  // namespace hipfuse
