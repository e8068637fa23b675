#include "src/reference/evaluator.hpp"

#include <algorithm>

#include "src/reference/parallel.hpp"
#include "src/reference/reducer.hpp"
#include "src/reference/scatter_totals.hpp"

namespace hipfuse::reference {
namespace {

constexpr std::int64_t task_terms = 1 << 16;

/// Enough elements to pay for a pass over the steps, and few enough for their values to stay in cache.
std::int64_t batch_size(const Cone& cone) {
    return std::clamp<std::int64_t>(8192 / std::ssize(cone.steps), 4, 256);
}

Interval settle(const Interval& value, Rounding rounding) {
    return rounding == Rounding::nearest && value.has_numbers ? Interval::of(value.high) : value;
}

/// The terms of some elements of a reduction, laid end to end.
class Terms {
public:
    Terms(const Dims& input, const Dims& output, std::span<const std::int64_t> elements)
        : elements_(elements),
          per_element_(volume(reduced_dims(input, output))),
          start_(output, packed_strides(input)),
          within_(reduced_dims(input, output), packed_strides(input)) {}

    std::int64_t per_element() const { return per_element_; }
    std::int64_t size() const { return per_element_ * std::ssize(elements_); }

    /// The input's indices for the terms from `first` up to `end`.
    void list(std::int64_t first, std::int64_t end, std::vector<std::int64_t>& indices) {
        indices.resize(end - first);
        for (std::int64_t at = first; at < end;) {
            const std::int64_t start = start_(elements_[at / per_element_]);
            for (std::int64_t term = at % per_element_; term < per_element_ && at < end; ++term, ++at) {
                indices[at - first] = start + within_(term);
            }
        }
    }

private:
    static Dims reduced_dims(Dims input, const Dims& output) {
        for (std::size_t axis = 0; axis < input.size(); ++axis) {
            if (output[axis] != 1) input[axis] = 1;
        }
        return input;
    }

    std::span<const std::int64_t> elements_;
    std::int64_t per_element_;
    OffsetWalker start_;
    OffsetWalker within_;
};

}  // namespace

/// One thread's room for evaluating a cone at a few indices.
class Evaluator::Batch {
public:
    Batch(const Evaluator& evaluator, const Cone& cone)
        : evaluator_(evaluator),
          cone_(cone),
          maps_(cone.maps),
          indices_(cone.maps.size()),
          values_(cone.steps.size()) {}

    void add_demands(std::span<const std::int64_t> indices, Demands& demands) {
        locate(indices);
        for (const Cone::Step& step : cone_.steps) {
            if (step.source != Cone::Source::remembered) continue;
            Indices& wanted = demands[step.tensor];
            for (const std::int64_t index : indices_[step.map]) {
                if (wanted.empty() || wanted.back() != index) wanted.push_back(index);
            }
        }
    }

    /// The demands must have been satisfied.
    std::span<Interval> evaluate(std::span<const std::int64_t> indices) {
        locate(indices);
        for (std::size_t i = 0; i < cone_.steps.size(); ++i) {
            values_[i].resize(indices.size());
            run(cone_.steps[i], values_[i]);
        }
        return values_.back();
    }

private:
    void locate(std::span<const std::int64_t> indices) {
        indices_[0].assign(indices.begin(), indices.end());
        for (std::size_t map = 1; map < maps_.size(); ++map) {
            indices_[map].resize(indices.size());
            std::ranges::transform(indices, indices_[map].begin(), std::ref(maps_[map]));
        }
    }

    void run(const Cone::Step& step, std::vector<Interval>& values) const {
        const TensorSpec& spec = evaluator_.graph_.tensors[step.tensor];
        const Indices& indices = indices_[step.map];
        switch (step.source) {
            case Cone::Source::memory: {
                const HostTensor& tensor = evaluator_.tensors_[step.tensor];
                OffsetWalker offset(tensor.dims(), tensor.strides());
                std::ranges::transform(indices, values.begin(), [&](std::int64_t index) {
                    return Interval::of(decode(spec.type, tensor.bits_at(offset(index))));
                });
                break;
            }
            case Cone::Source::constant: {
                const Constant constant = spec.constant.value_or(Constant{});
                std::ranges::fill(values,
                                  Interval::of(convert(spec.type, decode(constant.type, constant.bits))));
                break;
            }
            case Cone::Source::remembered:
                std::ranges::transform(indices, values.begin(), [&](std::int64_t index) {
                    return evaluator_.remembered_[step.tensor].at(index);
                });
                break;
            case Cone::Source::coordinate: {
                const NodeSpec& node = evaluator_.graph_.nodes[evaluator_.producers_[step.tensor]];
                Dims unit(spec.dims.size(), 0);
                unit.at(std::get<PointwiseOp>(node.op).axis.value_or(-1)) = 1;
                OffsetWalker coordinate(spec.dims, unit);
                std::ranges::transform(indices, values.begin(), [&](std::int64_t index) {
                    return Interval::of(convert(spec.type, static_cast<Real>(coordinate(index))));
                });
                break;
            }
            case Cone::Source::pointwise: apply(step, values); break;
        }
    }

    void apply(const Cone::Step& step, std::vector<Interval>& values) const {
        const Interval zero = Interval::of(0);
        for (std::size_t i = 0; i < values.size(); ++i) {
            const auto operand = [&](std::size_t n) -> const Interval& {
                return n < step.operands.size() ? values_[step.operands[n]][i] : zero;
            };
            values[i] =
                settle(cone_.rules[step.rule](operand(0), operand(1), operand(2)), evaluator_.rounding_);
            values[i].is_inherited =
                !(operand(0).is_exact() && operand(1).is_exact() && operand(2).is_exact());
        }
    }

    const Evaluator& evaluator_;
    const Cone& cone_;
    std::vector<OffsetWalker> maps_;
    std::vector<Indices> indices_;               // by map
    std::vector<std::vector<Interval>> values_;  // by step
};

Evaluator::Evaluator(const GraphSpec& graph, const HostTensors& tensors, Rounding rounding)
    : graph_(graph),
      tensors_(tensors),
      rounding_(rounding),
      producers_(graph.tensors.size(), -1),
      remembered_(graph.tensors.size()) {
    for (std::size_t node = 0; node < graph.nodes.size(); ++node)
        producers_[graph.nodes[node].output] = static_cast<int>(node);
}

std::vector<Interval> Evaluator::evaluate(int output, std::span<const std::int64_t> indices) {
    const Cone cone = trace_cone(graph_, producers_, output, true, rounding_);
    if (cone.has_demands) {
        Demands demands;
        Batch(*this, cone).add_demands(indices, demands);
        satisfy(std::move(demands));
    }
    return run_cone(cone, indices);
}

std::vector<Interval> Evaluator::run_cone(const Cone& cone, std::span<const std::int64_t> indices) {
    std::vector<Interval> values(indices.size());
    const std::int64_t count = std::ssize(indices);
    const std::int64_t size = batch_size(cone);
    const std::int64_t per_task = size * 16;
    parallel_for((count + per_task - 1) / per_task, [&](std::int64_t task) {
        Batch batch(*this, cone);
        for (std::int64_t at = task * per_task; at < std::min(count, (task + 1) * per_task); at += size) {
            std::ranges::copy(batch.evaluate(indices.subspan(at, std::min(size, count - at))),
                              values.begin() + at);
        }
    });
    work_ += count * std::ssize(cone.steps);
    return values;
}

/// Elements of one tensor, on their way to being remembered.
struct Evaluator::Job {
    int tensor;
    Indices indices;
    int phase = 0;
    std::vector<Cone> inputs;
    std::vector<Indices> needed;  // of each input
    std::vector<Pick> picks;
};

// A stack of its own, because such nodes may nest as deep as the graph is long.
void Evaluator::satisfy(Demands demands) {
    std::vector<Job> stack;
    while (!demands.empty() || !stack.empty()) {
        for (auto& [tensor, indices] : demands) stack.push_back({tensor, std::move(indices)});
        demands.clear();
        Job& job = stack.back();
        const NodeSpec& node = graph_.nodes[producers_[job.tensor]];
        if (job.phase == 0) {
            std::ranges::sort(job.indices);
            job.indices.erase(std::unique(job.indices.begin(), job.indices.end()), job.indices.end());
            std::erase_if(job.indices,
                          [&](std::int64_t index) { return remembered_[job.tensor].contains(index); });
            if (job.indices.empty()) {
                stack.pop_back();
                continue;
            }
            for (const int input : node.inputs)
                job.inputs.push_back(trace_cone(graph_, producers_, input, false, rounding_));
        }
        const bool is_done = is_addressing(node)                       ? advance_addressing(job, demands)
                             : std::holds_alternative<ScanOp>(node.op) ? advance_scan(job, demands)
                                                                       : advance_reduction(job, demands);
        if (is_done) stack.pop_back();
    }
}

bool Evaluator::advance_reduction(Job& job, Demands& demands) {
    if (job.phase++ == 0 && job.inputs[0].has_demands) {
        demands = demands_of_reduction(job.tensor, job.indices, job.inputs[0]);
        return false;
    }
    reduce(job.tensor, job.indices, job.inputs[0]);
    return true;
}

bool Evaluator::advance_scan(Job& job, Demands& demands) {
    Prefixes& prefixes =
        prefixes_.try_emplace(job.tensor, graph_, graph_.nodes[producers_[job.tensor]]).first->second;
    const Cone& input = job.inputs[0];
    if (job.phase++ == 0 && input.has_demands) {
        Batch batch(*this, input);
        prefixes.list_terms(job.indices, [&](Prefixes::Indices terms) { batch.add_demands(terms, demands); });
        return false;
    }
    const auto terms_at = [&](Prefixes::Indices terms) { return run_cone(input, terms); };
    for (const auto& [index, total] : prefixes.evaluate(job.indices, rounding_, terms_at))
        remember_total(job.tensor, index, total);
    return true;
}

void Evaluator::remember_total(int tensor, std::int64_t index, const Interval& total) {
    Interval& value = remembered_[tensor][index] =
        settle(convert(graph_.tensors[tensor].type, total), rounding_);
    value.is_inherited = total.is_inherited;
}

bool Evaluator::advance_addressing(Job& job, Demands& demands) {
    const Addressing addressing(graph_, graph_.nodes[producers_[job.tensor]]);
    const int phase = job.phase++;
    if (phase == 0) {  // first the index, which says what else is needed
        job.needed = {{}, addressing.indices_needed(job.indices)};
        job.needed.resize(job.inputs.size());
    } else {
        std::vector<std::vector<Interval>> values(std::max<std::size_t>(job.inputs.size(), 2));
        for (std::size_t slot = 0; slot < job.inputs.size(); ++slot)
            values[slot] = run_cone(job.inputs[slot], job.needed[slot]);
        if (phase == 2) {
            remember_picks(job.tensor, job.picks, values);
            return true;
        }
        job.picks =
            addressing.picks(job.indices, job.needed.size() > 1 ? job.needed[1] : Indices{}, values[1]);
        job.needed.assign(job.inputs.size(), {});
        for (const Pick& pick : job.picks) {
            if (pick.kind == Pick::Kind::input) job.needed[pick.slot].push_back(pick.index);
        }
    }
    for (std::size_t slot = 0; slot < job.inputs.size(); ++slot) {
        if (job.inputs[slot].has_demands)
            Batch(*this, job.inputs[slot]).add_demands(job.needed[slot], demands);
    }
    return false;
}

void Evaluator::remember_picks(int tensor, const std::vector<Pick>& picks,
                               const std::vector<std::vector<Interval>>& values) {
    const DataType type = graph_.tensors[tensor].type;
    const auto* scatter = std::get_if<ScatterOp>(&graph_.nodes[producers_[tensor]].op);
    if (scatter != nullptr && scatter->combine != ReductionMode::NOT_SET) {
        work_ += 10 * std::ssize(picks);
        return remember_combined(graph_, graph_.nodes[producers_[tensor]], picks, values, rounding_,
                                 remembered_[tensor]);
    }
    std::vector<std::size_t> next(values.size());
    for (const Pick& pick : picks) {
        Interval value;
        switch (pick.kind) {
            case Pick::Kind::input: value = values[pick.slot][next[pick.slot]++]; break;
            case Pick::Kind::zero: value = Interval::of(0); break;
            case Pick::Kind::untouched:
                value = Interval::of(tensors_[tensor].initial().get(pick.element));
                break;
            case Pick::Kind::anything: value = Interval::anything(); break;
        }
        const bool is_inherited = !value.is_exact();
        if (pick.kind != Pick::Kind::untouched) value = convert(type, value);
        value.is_inherited = is_inherited;
        const auto [entry, is_first] = remembered_[tensor].try_emplace(pick.element, value);
        if (is_first) continue;
        if (scatter == nullptr || graph_.tensors[tensor].is_virtual) {
            entry->second.include(value);
            entry->second.is_inherited = true;
        } else if (rounding_ == Rounding::nearest ||
                   !entry->second.contains(tensors_[tensor].get(pick.element))) {
            entry->second = value;  // any one writer may win, but nothing between two of them is right
        }
    }
    work_ += 10 * std::ssize(picks);
}

Evaluator::Demands Evaluator::demands_of_reduction(int tensor, const Indices& indices, const Cone& input) {
    Terms terms(graph_.tensors[input.steps.back().tensor].dims, graph_.tensors[tensor].dims, indices);
    Batch batch(*this, input);
    Demands demands;
    Indices listed;
    for (std::int64_t at = 0; at < terms.size(); at += task_terms) {
        terms.list(at, std::min(at + task_terms, terms.size()), listed);
        batch.add_demands(listed, demands);
    }
    return demands;
}

void Evaluator::reduce(int tensor, const Indices& indices, const Cone& input) {
    const NodeSpec& node = graph_.nodes[producers_[tensor]];
    const TensorSpec& source = graph_.tensors[node.inputs[0]];
    const Terms all_terms(source.dims, graph_.tensors[tensor].dims, indices);
    const std::int64_t length = all_terms.per_element();
    const Reducer empty(std::get<ReductionOp>(node.op).mode, node.compute_type);

    // Each task has a reducer for each element that its terms belong to.
    std::vector<std::vector<Reducer>> partials((all_terms.size() + task_terms - 1) / task_terms);
    parallel_for(std::ssize(partials), [&](std::int64_t task) {
        const std::int64_t first = task * task_terms;
        const std::int64_t end = std::min(first + task_terms, all_terms.size());
        partials[task].assign((end - 1) / length - first / length + 1, empty);
        Terms terms = all_terms;
        Batch batch(*this, input);
        Indices listed;
        for (std::int64_t at = first; at < end;) {
            terms.list(at, std::min(at + batch_size(input), end), listed);
            std::span<Interval> values = batch.evaluate(listed);
            if (conversion_matters(source.type, node.compute_type)) {
                for (Interval& value : values) value = convert(node.compute_type, value);
            }
            while (!values.empty()) {
                const std::int64_t count = std::min(length - at % length, std::ssize(values));
                partials[task][at / length - first / length].add(values.first(count));
                values = values.subspan(count);
                at += count;
            }
        }
    });

    std::vector totals(indices.size(), empty);
    for (std::int64_t task = 0; task < std::ssize(partials); ++task) {
        std::int64_t element = task * task_terms / length;
        for (const Reducer& partial : partials[task]) totals[element++].merge(partial);
    }
    for (std::size_t i = 0; i < indices.size(); ++i)
        remember_total(tensor, indices[i], totals[i].result(rounding_));
    work_ += all_terms.size() * std::ssize(input.steps);
}

}  // namespace hipfuse::reference
