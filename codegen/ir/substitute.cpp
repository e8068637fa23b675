#include "codegen/ir/substitute.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "codegen/ir/borders.hpp"
#include "codegen/ir/locate.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse::ir {
namespace {

// Bounds what one view adds to a graph, which could otherwise double with each.
constexpr int most_values_restated = 256;
// From this size on, a graph's views only make loads again.
constexpr std::size_t most_values = 1 << 20;
// The most slices of a row that a reduction combines before it reduces.
constexpr std::int64_t most_folds = 4;

/// The spaces in which a reduction covers its domain after a change to the space of its users.
struct Reframing {
    std::vector<Substitution> slices;  // whose elements are combined first
    AxisMask reduced = 0;
};

/// Whether a change meets each point of its source exactly once.
bool is_onto(const Substitution& change) {
    std::size_t terms = 0;
    for (const Affine& point : change.point) terms += point.terms.size();
    return volume(change.to) == volume(change.from) &&
           std::cmp_equal(terms, std::popcount(varying_axes(change.to)));
}

/// The offsets of the equal slices that make up an axis, if `point` is one of them.
Extents fold_offsets(const Affine& point, const Extent& count, const Extent& length) {
    const Extent folds = exact_quotient(length, count).value_or(0);
    if (point.terms.size() > 1 || !folds.is_constant() || folds.constant() > most_folds) return {};
    const Extent step = point.terms.empty() ? 1 : point.terms.begin()->second;
    if (step != folds && (step != 1 || !exact_quotient(point.offset, count))) return {};
    Extents offsets;
    for (std::int64_t fold = 0; fold < folds.constant(); ++fold)
        offsets.push_back(step == 1 ? count * fold : fold);
    return offsets;
}

/// A reduced axis follows its users' wherever it can, since only then do they share a kernel.
std::optional<Reframing> reframe(const Shape& domain, AxisMask reduced, const Substitution& change) {
    const int rank = static_cast<int>(domain.size());
    Substitution inner{domain, Shape(rank), Window(rank)};
    const auto take = [&](int axis) {
        inner.point[axis] = change.point[axis];
        for (const auto& [term, factor] : change.point[axis].terms) inner.to[term] = change.to[term];
    };
    for (int axis = 1; axis < rank; ++axis) {
        if (!domain[axis].is_unit() && !has_axis(reduced, axis)) take(axis);
    }
    if (!inner.to[0].is_unit()) return std::nullopt;
    const AxisMask kept = varying_axes(inner.to);

    std::vector<int> staying;
    Extents offsets;
    int folded = 0;
    for (int axis = 1; axis < rank; ++axis) {
        if (!has_axis(reduced, axis)) continue;
        const Affine& point = change.point[axis];
        Extent count = 1;
        for (const auto& [term, factor] : point.terms) count *= change.to[term].length;
        bool follows = change.from[axis] == domain[axis] && !point.terms.contains(0);
        if (follows && count != domain[axis].length) {
            follows = folded == 0 && (count != 1 || std::popcount(reduced) > 1) &&
                      !(offsets = fold_offsets(point, count, domain[axis].length)).empty();
            if (follows) folded = axis;
        }
        follows ? take(axis) : staying.push_back(axis);
    }
    for (const int axis : staying) {
        const int own = inner.to[axis].is_unit() ? axis : free_axis(inner.to);
        inner.to[own] = domain[axis];
        inner.point[axis] = Affine::along(own);
    }
    if (!inner.to[0].is_unit()) return std::nullopt;

    Reframing reframing{{}, varying_axes(inner.to) & ~kept};
    for (const Extent& offset : offsets) reframing.slices.emplace_back(inner).point[folded].offset = offset;
    if (folded == 0) reframing.slices = {inner};
    return reframing;
}

}  // namespace

Affine flatten(const Window& coordinates, const Shape& shape) {
    Affine flat;
    Extent stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis].length)
        flat.add(coordinates[axis], stride);
    return flat;
}

int lone_axis(const Window& coordinates, int coordinate) {
    const Affine& own = coordinates[coordinate];
    if (own.terms.empty()) return -1;
    const int axis = own.terms.begin()->first;
    const auto users =
        std::ranges::count_if(coordinates, [&](const Affine& each) { return each.terms.contains(axis); });
    return own == Affine::along(axis) && users == 1 ? axis : -1;
}

bool Substitution::keeps(AxisMask axes) const {
    for (int axis = 0; axis < std::ssize(from); ++axis) {
        if (has_axis(axes, axis) && (to[axis] != from[axis] || point[axis] != Affine::along(axis)))
            return false;
    }
    return true;
}

int Substituter::apply(int value, const Substitution& change) {
    const int result = try_apply(value, change);
    return result >= 0 ? result
                       : through_memory(value, change, "views a value that is too costly to compute again");
}

int Substituter::try_apply(int value, const Substitution& change) {
    if (change.keeps(varying_axes(change.from))) return value;
    if (change.to[0].is_unit() &&
        std::popcount(varying_axes(change.to)) > std::popcount(varying_axes(change.from)) && is_onto(change))
        refinements_.try_emplace({change.from, change.to}, change.point);
    user_ = maker_.node();
    work_left_ = maker_.fuses() && graph_.values.size() < most_values ? most_values_restated : 1;
    Memo memo;
    const int result = restate(value, change, memo);
    maker_.set_node(user_);
    return result;
}

/// Gives -1 when the work runs out.
int Substituter::restate(int value, const Substitution& change, Memo& memo) {
    const bool may_follow = maker_.is_reduced(value) && maker_.fuses();
    if (!may_follow && change.keeps(varying_axes(graph_.shape_of(value)))) return value;
    if (const auto known = memo.find(value); known != memo.end()) return known->second;
    if (--work_left_ < 0) return -1;
    const int result = graph_.values[value].is_reduction() ? restate_reduction(value, change, memo)
                                                           : restate_operation(value, change, memo);
    if (result >= 0 && result != value && whole_copies_.contains(value)) note_copy(value, result, change);
    return memo[value] = result;
}

void Substituter::note_copy(int value, int copy, const Substitution& change) {
    const Shape& shape = graph_.shape_of(value);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shape[axis].is_unit() && change.point[axis].terms.contains(0)) return;
    }
    if (volume(graph_.shape_of(copy)) != volume(shape)) return;
    whole_copies_[value].push_back(copy);
    follow(copy);
}

std::vector<int> Substituter::whole_forms(int value) const {
    std::vector<int> forms{value};
    std::set<int> seen{value};
    for (std::size_t next = 0; next < forms.size(); ++next) {
        for (const int copy : whole_copies_.at(forms[next])) {
            if (seen.insert(copy).second) forms.push_back(copy);
        }
    }
    return forms;
}

int Substituter::restate_operation(int id, const Substitution& change, Memo& memo) {
    Value value = graph_.values[id];
    for (int& operand : value.operands) {
        operand = restate(operand, change, memo);
        if (operand < 0) return -1;
    }
    maker_.set_node(maker_.fuses() ? value.node : user_);
    if (value.has_border()) {
        return make_border(maker_, value.instruction(), compose(graph_.window_of(id)[0], change.point),
                           change.to, change.index);
    }
    if (value.op == Op::index)
        return maker_.evaluate(change.point[value.axis], change.to, value.type, change.index);
    if (value.op != Op::load) return maker_.elementwise(value.instruction());
    return maker_.load(value.instruction(), compose(graph_.window_of(id), change.point), change.to,
                       change.index);
}

/// A scan follows a view that takes its rows from their start and in order.
int Substituter::restate_scan(int id, const Substitution& change) {
    Value value = graph_.values[id];
    const Shape domain = graph_.shape(value.domain);
    if (change.keeps(varying_axes(domain))) return id;
    Substitution inner{domain, Shape(domain.size()), Window(domain.size())};
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
        if (domain[axis].is_unit()) continue;
        inner.point[axis] = change.point[axis];
        for (const auto& [term, factor] : change.point[axis].terms) inner.to[term] = change.to[term];
    }
    const int axis = lone_axis(inner.point, std::countr_zero(value.reduced));
    if (axis < 0 || !inner.to[0].is_unit() || pinned_.contains(value.node) || !maker_.fuses())
        return through_memory(id, change, "views a scan's result in an order that the scan cannot follow");

    Memo memo;
    value.operands[0] = restate(value.operands[0], inner, memo);
    if (value.operands[0] < 0) return -1;
    value.reduced = 1U << axis;
    maker_.set_node(value.node);
    const int frame = graph_.intern(inner.to);
    const int copy = maker_.add(value.instruction(), frame, frame);
    copies_.emplace(id, copy);
    return copy;
}

int Substituter::restate_reduction(int id, const Substitution& change, Memo& memo) {
    if (graph_.values[id].op == Op::scan) return restate_scan(id, change);
    Value value = graph_.values[id];
    const bool is_pinned = pinned_.contains(value.node) || !maker_.fuses();
    const auto reframing =
        is_pinned ? std::nullopt : reframe(graph_.shape(value.domain), value.reduced, change);
    if (!reframing) {
        if (change.keeps(varying_axes(graph_.shape(value.shape)))) return id;
        return through_memory(id, change,
                              is_pinned ? "views a reduction's result that is needed in another form too"
                                        : "gathers from a reduction's results");
    }
    if (reframing->slices[0].keeps(varying_axes(graph_.shape(value.domain)))) return id;

    if (value.is_follower()) {
        value.operands[0] = restate(value.operands[0], change, memo);
        if (value.operands[0] < 0) return -1;
        maker_.set_node(value.node);
    } else {
        const std::vector<int> terms = restate_terms(value, reframing->slices);
        if (terms.empty()) return -1;
        std::ranges::copy(terms, value.operands.begin());
    }
    const Shape& domain = reframing->slices[0].to;
    value.reduced = reframing->reduced;
    const int copy =
        maker_.add(value.instruction(), graph_.intern(without(domain, value.reduced)), graph_.intern(domain));
    if (!value.is_follower()) copies_.emplace(id, copy);
    return copy;
}

std::vector<int> Substituter::restate_terms(const Value& reduction, std::span<const Substitution> slices) {
    std::vector<Fields> totals;
    for (const Substitution& slice : slices) {
        Memo memo;
        Fields own;
        for (const int term : reduction.terms()) {
            own.push_back(restate(term, slice, memo));
            if (own.back() < 0) return {};
        }
        maker_.set_node(reduction.node);
        if (reduction.has_fields() || totals.empty()) {
            totals.push_back(std::move(own));
        } else {
            totals[0][0] = maker_.apply(reduction.mode, reduction.type, {totals[0][0], own[0]});
        }
    }
    return totals.size() == 1
               ? totals[0]
               : merge_totals(maker_, *find_reducer(reduction.reducer), totals, reduction.type);
}

int Substituter::add_spill(DataType type, const Extent& elements, int node, std::string_view why) {
    // A store of E5M2 would saturate the infinities that an input may hold.
    graph_.spills.push_back(
        {type == DataType::FP8_E5M2 ? DataType::HALF : type, elements, node, maker_.node(), why});
    return tensors_ + static_cast<int>(graph_.spills.size()) - 1;
}

int Substituter::through_memory(int value, const Substitution& change, std::string_view why) {
    const Value own = graph_.values[value];
    const Shape shape = graph_.shape(own.shape);
    const Window window{flatten(whole_window(shape), shape)};
    maker_.set_node(user_);
    const auto [entry, is_new] = spill_of_.try_emplace(value);
    if (is_new) {
        entry->second = add_spill(own.type, volume(shape), own.node, why);
        graph_.outputs.push_back({entry->second, value, own.node, own.shape, graph_.intern(window)});
    }
    return maker_.load(entry->second, own.type, compose(window, change.point), change.to, change.index);
}

bool Substituter::continues(int value, const Shape& frame, int inner, int outer) const {
    if (maker_.is_reduced(value)) return false;
    std::set<int> seen{value};
    for (std::vector<int> work{value}; !work.empty();) {
        const int id = work.back();
        work.pop_back();
        const Value& own = graph_.values[id];
        if (graph_.shape(own.shape)[inner].is_unit() && graph_.shape(own.shape)[outer].is_unit()) continue;
        if (own.op == Op::index || std::ssize(seen) > most_values_restated) return false;
        for (const int operand : own.operands) {
            if (seen.insert(operand).second) work.push_back(operand);
        }
        if (own.op != Op::load) continue;

        const bool is_spill = own.buffer >= tensors_;
        if (!is_spill && !strides_.contains(own.buffer)) return false;
        const Extents strides = is_spill ? Extents{1} : strides_.at(own.buffer);
        const Window window = graph_.window_of(id);
        Affine address;
        for (std::size_t back = 1; back <= strides.size(); ++back)
            address.add(window[window.size() - back], strides[strides.size() - back]);
        if (exact_quotient(address.terms[outer], frame[inner].length) != address.terms[inner]) return false;
    }
    return true;
}

void Substituter::refine_outputs(const std::vector<bool>& is_live) {
    std::set<int> domains;
    for (std::size_t id = 0; id < is_live.size(); ++id) {
        if (is_live[id] && graph_.values[id].is_reduction()) domains.insert(graph_.values[id].domain);
    }
    std::set<int> spaces = domains;
    for (const Output& output : graph_.outputs) spaces.insert(output.shape);
    std::map<int, Substitution> changes;
    for (const auto& [shapes, point] : refinements_) {
        const int from = graph_.intern(shapes.first);
        if (!domains.contains(from) && spaces.contains(graph_.intern(shapes.second)))
            changes.try_emplace(from, Substitution{shapes.first, shapes.second, point});
    }
    for (Output& output : graph_.outputs) {
        const auto entry = changes.find(output.shape);
        if (entry == changes.end() || output.tensor >= tensors_ || output.is_base ||
            maker_.is_reduced(output.value) || graph_.values[output.value].op == Op::scatter)
            continue;
        const Substitution& change = entry->second;
        const int value = try_apply(output.value, change);
        if (value < 0) continue;
        const Window window = output.window < 0 ? whole_window(change.from) : graph_.window(output.window);
        output = {output.tensor, value, output.node, graph_.intern(change.to),
                  graph_.intern(compose(window, change.point))};
    }
}

std::set<int> Substituter::repeated_reductions(const std::vector<bool>& is_live) const {
    std::unordered_map<int, int> parent;
    const auto root = [&](int id) {
        for (auto up = parent.find(id); up != parent.end(); up = parent.find(id)) id = up->second;
        return id;
    };
    std::set<int> forms;
    for (const auto& [original, copy] : copies_) {
        forms.insert({original, copy});
        if (const int first = root(original), second = root(copy); first != second) parent[second] = first;
    }
    std::unordered_map<int, int> live_forms;
    for (const int form : forms) live_forms[root(form)] += is_live[form] ? 1 : 0;
    std::set<int> nodes;
    for (const int form : forms) {
        if (live_forms[root(form)] > 1) nodes.insert(graph_.values[form].node);
    }
    return nodes;
}

}  // namespace hipfuse::ir
