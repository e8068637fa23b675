#include "src/reference/scatter_totals.hpp"

#include "codegen/base/types.hpp"
#include "src/reference/reducer.hpp"

namespace hipfuse::reference {
namespace {

/// A sum is made term by term in any order, and a GPU's atomic addition may flush subnormals.
Interval total_of(std::span<const Interval> terms, ReductionMode mode, DataType type, Rounding rounding) {
    Reducer reducer(mode, type);
    reducer.add(terms);
    Interval total = reducer.result(rounding);
    if (rounding == Rounding::nearest) return total.has_numbers ? Interval::of(total.high) : total;
    if (mode != ReductionMode::ADD || !is_floating(type) || terms.size() == 1 || !total.has_numbers)
        return total;

    const Precision precision(type, rounding);
    const auto count = static_cast<Real>(terms.size());
    const Real beyond_usual = std::max<Real>(count * precision.epsilon - precision.relative, 0);
    Real error = 0;
    for (const Interval& term : terms) {
        const Real magnitude = term.greatest_magnitude();
        if (std::isfinite(magnitude)) error += beyond_usual * magnitude;
        if (magnitude > 0 && magnitude < precision.least_normal / precision.epsilon)
            error += precision.least_normal;
    }
    if (error > 0) total.include(convert(type, Interval::between(total.low - error, total.high + error)));
    return total;
}

}  // namespace

void remember_combined(const GraphSpec& graph, const NodeSpec& node, std::span<const Pick> picks,
                       const std::vector<std::vector<Interval>>& values, Rounding rounding,
                       std::unordered_map<std::int64_t, Interval>& results) {
    const DataType type = graph.tensors[node.output].type;
    std::vector<std::size_t> next(values.size());
    std::vector<Interval> terms;
    for (std::size_t id = 0; id < picks.size(); ++id) {
        const Pick& pick = picks[id];
        if (pick.kind == Pick::Kind::anything) {
            (results[pick.element] = convert(type, Interval::anything())).is_inherited = true;
            continue;
        }
        terms.push_back(convert(node.compute_type, values[pick.slot][next[pick.slot]++]));
        if (id + 1 < picks.size() && picks[id + 1].element == pick.element) continue;
        Interval& result = results[pick.element] =
            convert(type, total_of(terms, std::get<ScatterOp>(node.op).combine, node.compute_type, rounding));
        result.is_inherited = !std::ranges::all_of(terms, &Interval::is_exact);
        terms.clear();
    }
}

}  // namespace hipfuse::reference
