#include "src/reference/addressing.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "codegen/base/types.hpp"
#include "codegen/graph/node_rules.hpp"

namespace hipfuse::reference {
namespace {

// An index with more possible values than this could give anything.
constexpr int most_choices = 8;

/// The dims are aligned at the right, and an axis of length 1 broadcasts.
std::int64_t index_of(const Dims& coordinates, const Dims& dims) {
    const std::size_t first = coordinates.size() - dims.size();
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        index = index * dims[axis] + (dims[axis] == 1 ? 0 : coordinates[first + axis]);
    }
    return index;
}

std::int64_t index_with(Dims& coordinates, std::int64_t axis, std::int64_t position, const Dims& dims) {
    coordinates[axis] = position;
    return index_of(coordinates, dims);
}

/// The values of an index that lie on an axis, from `first` up to `end`.
struct Choices {
    Choices(const Interval& index, std::int64_t length)
        : first(static_cast<std::int64_t>(std::clamp<Real>(index.low, 0, length))),
          end(static_cast<std::int64_t>(std::clamp<Real>(index.high + 1, 0, length))),
          may_miss(index.low < 0 || index.high >= length) {}
    std::int64_t first;
    std::int64_t end;
    bool may_miss;
};

/// What one line of a scatter's index does to the line of the target.
struct Line {
    std::multimap<std::int64_t, std::int64_t> writers;  // from a place in the target to places in the index
    std::map<std::int64_t, std::int64_t> last_sure_writer;  // by place in the target
    bool is_exact = true;
    bool is_known = true;

    void add(std::int64_t writer, const Choices& choices) {
        const std::int64_t count = choices.end - choices.first;
        is_exact &= count == 0 || (count == 1 && !choices.may_miss);
        if (count > most_choices) {
            is_known = false;
            return;
        }
        for (std::int64_t place = choices.first; place < choices.end; ++place) writers.emplace(place, writer);
        if (!choices.may_miss && count == 1) last_sure_writer[choices.first] = writer;
    }
};

}  // namespace

Dims coordinates_of(std::int64_t index, Dims dims) {
    for (std::size_t axis = dims.size(); axis-- > 0;)
        dims[axis] = std::exchange(index, index / dims[axis]) % dims[axis];
    return dims;
}

std::vector<bool> scatter_targets(const GraphSpec& graph) {
    std::vector<bool> targets(graph.tensors.size());
    for (const NodeSpec& node : graph.nodes) targets[node.output] = writes_in_part(node);
    return targets;
}

std::int64_t indexed_length(const GraphSpec& graph, const NodeSpec& node) {
    if (const auto* op = std::get_if<GatherOp>(&node.op)) return graph.tensors[node.inputs[0]].dims[op->axis];
    const auto& op = std::get<ScatterOp>(node.op);
    const Dims& dims = graph.tensors[node.output].dims;
    std::int64_t length = dims[op.axis];
    for (const std::int64_t axis : op.inner_axes) length *= dims[axis];
    return length;
}

bool may_vary(const NodeSpec& node) {
    const auto* op = std::get_if<ScatterOp>(&node.op);
    if (op == nullptr) return false;
    // A maximum may keep either of two zeros.
    return op->combine == ReductionMode::NOT_SET ? op->unique : is_floating(node.compute_type);
}

std::vector<std::int64_t> Addressing::indices_needed(std::span<const std::int64_t> elements) const {
    std::vector<std::int64_t> needed;
    if (std::holds_alternative<GatherOp>(node_.op)) {
        for (const std::int64_t element : elements)
            needed.push_back(index_of(coordinates_of(element, output_dims()), dims_of(1)));
    } else if (const auto* op = std::get_if<ScatterOp>(&node_.op)) {
        std::set<std::int64_t> lines;
        for (const std::int64_t element : elements) {
            Dims at = coordinates_of(element, output_dims());
            if (!lines.insert(index_with(at, op->axis, 0, dims_of(1))).second) continue;
            for (std::int64_t place = 0; place < dims_of(1)[op->axis]; ++place) {
                needed.push_back(index_with(at, op->axis, place, dims_of(1)));
            }
        }
        std::ranges::sort(needed);
    }
    return needed;
}

std::vector<Pick> Addressing::picks(std::span<const std::int64_t> elements,
                                    std::span<const std::int64_t> needed,
                                    std::span<const Interval> values) const {
    if (std::holds_alternative<GatherOp>(node_.op)) return gathered(elements, values);
    if (std::holds_alternative<ScatterOp>(node_.op)) return scattered(elements, needed, values);
    std::vector<Pick> picks(elements.size());
    std::ranges::transform(elements, picks.begin(), [&](std::int64_t element) {
        return std::holds_alternative<PadOp>(node_.op) ? padded(element) : viewed(element);
    });
    return picks;
}

Pick Addressing::padded(std::int64_t element) const {
    const auto& op = std::get<PadOp>(node_.op);
    Dims at = coordinates_of(element, output_dims());
    const std::int64_t length = dims_of(0)[op.axis];
    std::int64_t place = at[op.axis] - op.before.constant();
    if (place < 0 || place >= length) {
        if (op.mode == PadMode::CONSTANT)
            return {.element = element, .slot = 1, .index = index_of(at, dims_of(1))};
        // Beyond the ends lie copies of the axis, of which a mirror turns every other one.
        const std::int64_t copy_length =
            op.mode == PadMode::REFLECT ? std::max<std::int64_t>(length - 1, 1) : length;
        const std::int64_t copy = place >= 0 ? place / copy_length : (place + 1) / copy_length - 1;
        const std::int64_t within = place - copy * copy_length;
        place = op.mode == PadMode::EDGE                    ? (place < 0 ? 0 : length - 1)
                : op.mode == PadMode::WRAP || copy % 2 == 0 ? within
                                                            : length - 1 - within;
    }
    return {.element = element, .index = index_with(at, op.axis, place, dims_of(0))};
}

Pick Addressing::viewed(std::int64_t element) const {
    if (std::holds_alternative<ReshapeOp>(node_.op)) return {.element = element, .index = element};
    Dims at = coordinates_of(element, output_dims());
    int slot = 0;
    if (const auto* permute = std::get_if<PermuteOp>(&node_.op)) {
        const Dims permuted = at;
        for (std::size_t axis = 0; axis < at.size(); ++axis) at[permute->order[axis]] = permuted[axis];
    } else if (const auto* slice = std::get_if<SliceOp>(&node_.op)) {
        at[slice->axis] = slice->start.constant() + at[slice->axis] * slice->step;
    } else {
        const std::int64_t axis = std::get<ConcatOp>(node_.op).axis;
        while (at[axis] >= dims_of(slot)[axis]) at[axis] -= dims_of(slot++)[axis];
    }
    return {.element = element, .slot = slot, .index = index_of(at, dims_of(slot))};
}

std::vector<Pick> Addressing::gathered(std::span<const std::int64_t> elements,
                                       std::span<const Interval> values) const {
    const std::int64_t axis = std::get<GatherOp>(node_.op).axis;
    std::vector<Pick> picks;
    for (std::size_t i = 0; i < elements.size(); ++i) {
        const Choices choices(values[i], dims_of(0)[axis]);
        if (choices.end - choices.first > most_choices) {
            picks.push_back({elements[i], Pick::Kind::anything});
            continue;
        }
        if (choices.may_miss) picks.push_back({elements[i], Pick::Kind::zero});
        Dims at = coordinates_of(elements[i], output_dims());
        for (std::int64_t place = choices.first; place < choices.end; ++place) {
            picks.push_back({.element = elements[i], .index = index_with(at, axis, place, dims_of(0))});
        }
    }
    return picks;
}

std::vector<Pick> Addressing::scattered(std::span<const std::int64_t> elements,
                                        std::span<const std::int64_t> needed,
                                        std::span<const Interval> values) const {
    const auto& op = std::get<ScatterOp>(node_.op);
    const std::int64_t axis = op.axis;
    const bool combines = op.combine != ReductionMode::NOT_SET;
    const std::int64_t writers = dims_of(1)[axis] == 1 ? dims_of(0)[axis] : dims_of(1)[axis];
    std::map<std::int64_t, Line> lines;  // by their first element in the index
    std::vector<Pick> picks;
    for (const std::int64_t element : elements) {
        Dims at = coordinates_of(element, output_dims());
        std::int64_t place = at[axis];
        for (const std::int64_t inner : op.inner_axes) place = place * output_dims()[inner] + at[inner];
        const Pick unwritten = node_.inputs.size() > 2
                                   ? Pick{.element = element, .slot = 2, .index = index_of(at, dims_of(2))}
                                   : Pick{element, Pick::Kind::untouched};
        const auto [entry, is_new] = lines.try_emplace(index_with(at, axis, 0, dims_of(1)));
        Line& line = entry->second;
        for (std::int64_t writer = 0; is_new && writer < writers; ++writer) {
            const auto found = std::ranges::lower_bound(needed, index_with(at, axis, writer, dims_of(1)));
            line.add(writer, Choices(values[found - needed.begin()], indexed_length(graph_, node_)));
        }
        if (!line.is_known || (combines && !line.is_exact)) {
            picks.push_back({element, Pick::Kind::anything});
            continue;
        }
        const auto sure = line.last_sure_writer.find(place);
        const bool is_written = sure != line.last_sure_writer.end();
        if (combines || !is_written) picks.push_back(unwritten);
        for (auto [writer, end] = line.writers.equal_range(place); writer != end; ++writer) {
            if (is_written && !combines && !op.unique && writer->second < sure->second) continue;
            picks.push_back({.element = element, .index = index_with(at, axis, writer->second, dims_of(0))});
        }
    }
    return picks;
}

}  // namespace hipfuse::reference
