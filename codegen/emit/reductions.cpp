#include "codegen/emit/reductions.hpp"

#include <algorithm>

#include "codegen/base/modes.hpp"

namespace hipfuse::emit {
namespace {

std::vector<std::string> first_fields(const std::vector<FieldNames>& totals) {
    std::vector<std::string> names;
    for (const FieldNames& total : totals) names.push_back(total[0]);
    return names;
}

bool rounds_sums(const Kernel::Step& step) {
    if (step.has_fields()) return !find_mode(step.reducer)->gives_index;
    return step.mode == PointwiseMode::ADD && is_floating(step.type);
}

/// The writer shares expressions by their text, so none may name a variable that is still to change.
FieldNames snapshot(Writer& writer, FieldNames variables) {
    for (std::string& name : variables) name = writer.variable(name);
    return variables;
}

void assign(Writer& writer, const FieldNames& variables, const FieldNames& values) {
    for (std::size_t field = 0; field < variables.size(); ++field)
        writer.line("{} = {};", variables[field], values[field]);
}

}  // namespace

Accumulators::Accumulators(const Context& context, Values& values, const std::vector<int>& steps,
                           bool is_looped)
    : context_(context), values_(values), is_looped_(is_looped) {
    Writer& writer = context.writer;
    for (const int step : steps) {
        const Kernel::Step& own = context.kernel.body[step];
        if (own.is_follower()) continue;
        if (own.has_fields()) merges_.try_emplace(step, context, own);
        const int levels = rounds_sums(own) ? context.variant.sum_levels : 1;
        const std::size_t first = totals_.size();
        for (const Element& element :
             context.tile.elements(values.varies(step) & ~values.reduced_runs(step))) {
            totals_.push_back({step, element,
                               own.has_fields() ? merges_.at(step).empty()
                                                : FieldNames{values.at(own.operands[1], element)}});
        }
        if (is_looped) declare_levels(std::span(totals_).subspan(first), levels);
        if (is_looped && levels > 1 && trips_.empty()) trips_ = writer.variable("ix(0)");
    }
    std::ranges::stable_sort(totals_, {}, [&](const Total& total) { return kind_of(total); });
}

Accumulators::Kind Accumulators::kind_of(const Total& total) const {
    const Kernel::Step& step = context_.kernel.body[total.step];
    return {step.has_fields() ? total.step : -1, step.mode, register_of(step.type),
            values_.reduced_runs(total.step)};
}

std::vector<int> Accumulators::steps() const {
    std::vector<int> steps;
    std::ranges::transform(totals_, std::back_inserter(steps), &Total::step);
    return steps;
}

/// The totals are those of one step.
void Accumulators::declare_levels(std::span<Total> totals, int levels) {
    Writer& writer = context_.writer;
    const int tiles = context_.variant.banked_tiles;
    if (tiles == 0) {
        for (Total& total : totals) {
            total.levels.assign(levels, total.identity);
            for (FieldNames& level : total.levels) level = snapshot(writer, level);
        }
        return;
    }
    for (int level = 0; level < levels; ++level) {
        for (Total& total : totals) total.levels.emplace_back();
        for (const std::string& identity : totals[0].identity) {
            const std::string array = writer.new_name();
            writer.line("decltype(+{}) {}[{}][{}];", identity, array, tiles, totals.size());
            writer.line("for (auto& tile : {}) for (auto& total : tile) total = {};", array, identity);
            for (std::size_t id = 0; id < totals.size(); ++id)
                totals[id].levels.back().push_back(fmt::format("{}[bank][{}]", array, id));
        }
    }
}

void Accumulators::count_trip() {
    if (!trips_.empty()) context_.writer.line("++{};", trips_);
}

void Accumulators::select_bank(const Index& first) {
    context_.writer.line("const ix bank = {};", context_.math.text(context_.tile.index(0) - first));
}

/// An element's fields, or the identity if it may be outside the reduced runs; none if it surely is.
FieldNames Accumulators::term(const Total& total, const Element& element) {
    Tile& tile = context_.tile;
    Writer& writer = context_.writer;
    const RunMask runs = values_.reduced_runs(total.step);
    const Condition is_inside = tile.is_inside(element, runs);
    if (is_inside == never) return {};
    FieldNames fields;
    for (const int operand : context_.kernel.body[total.step].terms()) {
        const std::string& identity = total.identity[fields.size()];
        std::string value = values_.at(operand, element);
        if (context_.has_packs() && has_run(runs, 0) && tile.has_partial_vectors(0)) {
            const Index room = tile.extent(0) - tile.position(0, element);
            if (room.least() < context_.variant.pack)
                value = writer.let("hf::keep_first({}, {}, {})", context_.math.signed_text(room), value,
                                   identity);
        }
        fields.push_back(is_inside == always ? value
                                             : writer.let("{} ? {} : {}", is_inside, value, identity));
    }
    return fields;
}

void Accumulators::add_terms(Total& total, std::vector<FieldNames> terms) {
    const Kernel::Step& step = context_.kernel.body[total.step];
    Writer& writer = context_.writer;
    if (terms.empty()) terms.push_back(total.identity);
    if (!step.has_fields()) terms = {{combine_tree(writer, step, first_fields(terms))}};
    if (!is_looped_) {
        total.levels = std::move(terms);
    } else if (step.has_fields()) {
        terms.push_back(snapshot(writer, total.levels[0]));
        assign(writer, total.levels[0], merges_.at(total.step).merge({terms})[0]);
    } else {
        writer.line("{0} = hf::op::{1}({0}, {2});", total.levels[0][0], combiner(step), terms[0][0]);
    }
}

void Accumulators::add_tile() {
    for (Total& total : totals_) {
        std::vector<FieldNames> terms;
        for (Element element : context_.tile.elements(values_.reduced_runs(total.step))) {
            std::ranges::transform(element, total.element, element.begin(), std::plus{});
            if (FieldNames fields = term(total, element); !fields.empty()) terms.push_back(std::move(fields));
        }
        add_terms(total, std::move(terms));
    }
    if (!trips_.empty()) carry();
}

void Accumulators::add(std::vector<Terms> by_total) {
    for (std::size_t id = 0; id < totals_.size(); ++id) add_terms(totals_[id], std::move(by_total[id]));
    if (!trips_.empty()) carry();
}

std::vector<std::string> Accumulators::so_far() {
    Writer& writer = context_.writer;
    std::vector<std::string> names;
    for (const Total& total : totals_)
        names.push_back(combine_tree(writer, context_.kernel.body[total.step],
                                     snapshot(writer, first_fields(total.levels))));
    return names;
}

void Accumulators::carry() {
    Writer& writer = context_.writer;
    if (context_.variant.banked_tiles == 0) count_trip();
    for (int level = 1; level < context_.variant.sum_levels; ++level) {
        writer.open(fmt::format("if ({} % {} == 0)", trips_,
                                context_.math.text(std::int64_t{1} << (level * sum_level_bits))));
        for (const Total& total : totals_) {
            if (total.levels.size() == 1) continue;
            const FieldNames& lower = total.levels[level - 1];
            const FieldNames& upper = total.levels[level];
            if (const auto fields = merges_.find(total.step); fields != merges_.end()) {
                assign(writer, upper,
                       fields->second.merge({{snapshot(writer, lower), snapshot(writer, upper)}})[0]);
                assign(writer, lower, total.identity);
            } else {
                writer.line("{0} += {1}, {1} = {2};", upper[0], lower[0], total.identity[0]);
            }
        }
    }
    for (int level = 1; level < context_.variant.sum_levels; ++level) writer.close();
}

std::vector<std::string> Accumulators::combine_plain(std::span<const Total> totals, Exchanges& exchanges,
                                                     bool first_lane_only) {
    const Kernel::Step& step = context_.kernel.body[totals[0].step];
    std::vector<std::string> names;
    for (const Total& total : totals)
        names.push_back(combine_tree(context_.writer, step, first_fields(total.levels)));
    exchanges.combine(step, values_.reduced_runs(totals[0].step), first_lane_only, names);
    return names;
}

std::vector<FieldNames> Accumulators::combine_fields(std::span<const Total> totals, Exchanges& exchanges,
                                                     bool first_lane_only) {
    const int leader = totals[0].step;
    std::vector<Terms> sets;
    for (const Total& total : totals) sets.push_back(total.levels);
    return merges_.at(leader).merge(
        sets, [&](const ir::Instruction& kind, bool is_last, std::span<std::string> names) {
            exchanges.combine(kind, values_.reduced_runs(leader), first_lane_only && is_last, names);
        });
}

std::vector<FieldNames> Accumulators::merged(Exchanges& exchanges, bool first_lane_only) {
    std::vector<FieldNames> all;
    for (auto first = totals_.begin(); first != totals_.end();) {
        const auto end = std::find_if(first, totals_.end(),
                                      [&](const Total& total) { return kind_of(total) != kind_of(*first); });
        if (merges_.contains(first->step)) {
            std::ranges::move(combine_fields({first, end}, exchanges, first_lane_only),
                              std::back_inserter(all));
        } else {
            for (const std::string& name : combine_plain({first, end}, exchanges, first_lane_only))
                all.push_back({name});
        }
        first = end;
    }
    return all;
}

void Accumulators::finish(Exchanges& exchanges, bool first_lane_only) {
    const std::vector<FieldNames> all = merged(exchanges, first_lane_only);
    const std::vector<Kernel::Step>& body = context_.kernel.body;
    for (std::size_t id = 0; id < all.size(); ++id) {
        const Total& total = totals_[id];
        values_.define(total.step, total.element, all[id][0]);
        for (int step = total.step; all[id].size() > 1 && step < std::ssize(body); ++step) {
            if (body[step].is_follower() && body[step].operands[0] == total.step)
                values_.define(step, total.element, all[id][body[step].field]);
        }
    }
}

}  // namespace hipfuse::emit
