#include "codegen/fusion/rounds.hpp"

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "codegen/base/types.hpp"
#include "codegen/ir/order.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using ir::Op;

/// A sum of the second round, of a function of x - centre.
struct LateSum {
    enum class Of : std::uint8_t { exponentials, deviations, squares };
    Of of = Of::exponentials;
    int x = 0;
    int centre = 0;
};

class Matcher {
public:
    Matcher(const ir::Graph& graph, int sum) : values_(graph.values), sum_(values_[sum]) {}

    std::optional<LateSum> match() const {
        if (!is_floating(sum_.type) || !reduces_alike(sum_, M::ADD)) return std::nullopt;
        const ir::Value& term = values_[sum_.operands[0]];
        const bool is_square = is(term, M::MUL) && term.operands[0] == term.operands[1];
        const ir::Value& difference = is_square || is(term, M::EXP) ? values_[term.operands[0]] : term;
        if (!is(difference, M::SUB)) return std::nullopt;
        const int x = difference.operands[0];
        const int centre = difference.operands[1];
        if (is(term, M::EXP)) {
            const bool is_greatest =
                reduces_alike(values_[centre], M::MAX) && values_[centre].operands[0] == x;
            return is_greatest ? std::optional(LateSum{LateSum::Of::exponentials, x, centre}) : std::nullopt;
        }
        // Any centre would do for finite elements. One that follows from their sum also shows the others.
        const ir::Value& total = values_[unscaled(centre)];
        if (!reduces_alike(total, M::ADD) || unscaled(total.operands[0], x) != x) return std::nullopt;
        return LateSum{is_square ? LateSum::Of::squares : LateSum::Of::deviations, x, centre};
    }

private:
    bool is(const ir::Value& value, M mode) const {
        return value.op == Op::mode && value.mode == mode && value.type == sum_.type;
    }
    bool reduces_alike(const ir::Value& value, M combiner) const {
        return value.op == Op::reduce && value.mode == combiner && value.type == sum_.type &&
               value.domain == sum_.domain && value.reduced == sum_.reduced;
    }
    /// What is left without the factors and divisors that are the same everywhere. It stops early at `goal`.
    int unscaled(int id, int goal = -1) const {
        while (id != goal) {
            const ir::Value& value = values_[id];
            if (!is(value, M::MUL) && !is(value, M::DIV)) return id;
            const auto is_uniform = [&](int side) {
                const ir::Value& own = values_[value.operands[side]];
                return own.shape == 0 && (own.operands.empty() || own.op == Op::convert);
            };
            if (!is_uniform(1) && !(value.mode == M::MUL && is_uniform(0))) return id;
            id = value.operands[is_uniform(1) ? 0 : 1];
        }
        return id;
    }

    const std::vector<ir::Value>& values_;
    const ir::Value& sum_;
};

/// Writes sums of the second round in the totals of the first.
class Restater {
public:
    Restater(ir::ValueMaker& maker, const ir::Value& reduction)
        : maker_(maker), reduction_(reduction), m_(maker, reduction.type, DataType::INT32) {}

    ir::Fields totals(ReductionMode mode, int x) {
        const ir::Reducer& reducer = *ir::find_reducer(mode);
        return ir::reduce_totals(maker_, reducer, reducer.start(m_, x, -1), reduction_.type,
                                 reduction_.reduced, reduction_.domain);
    }

    int sum(LateSum::Of of, int x, int centre) {
        if (of == LateSum::Of::exponentials)  // as written, an infinite maximum makes it NaN
            return m_(M::ADD, {totals(ReductionMode::LOGSUMEXP, x)[1], m_(M::SUB, {centre, centre})});

        const ir::Fields moments = totals(ReductionMode::VAR, x);
        const int distance = m_(M::SUB, {moments[0], centre});
        const int deviations = m_(M::ADD, {moments[2], m_(M::MUL, {moments[1], distance})});
        if (of == LateSum::Of::deviations) return unless_overflowed(deviations, centre, 0);
        const int added = m_(M::MUL, {distance, m_(M::ADD, {moments[2], deviations})});
        const int squares = m_(M::MAX, {m_(M::ADD, {moments[3], added}), m_.number(0)});
        return unless_overflowed(squares, centre, infinity);
    }

private:
    static constexpr double infinity = std::numeric_limits<double>::infinity();

    /// About a finite centre all elements are finite, and only an overflow can leave a NaN.
    int unless_overflowed(int sum, int centre, double instead) {
        const int is_finite = m_(M::CMP_LT, {m_(M::ABS, {centre}), m_.number(infinity)});
        return m_.select(
            {m_(M::LOGICAL_AND, {m_(M::CMP_NEQ, {sum, sum}), is_finite}), m_.number(instead), sum});
    }

    ir::ValueMaker& maker_;
    const ir::Value& reduction_;
    ir::FieldMaker m_;
};

}  // namespace

void roughen_exponentials(ir::Graph& graph) {
    std::vector<int> uses(graph.values.size());
    for (const ir::Value& value : graph.values) {
        for (const int operand : value.operands) ++uses[operand];
    }
    for (const ir::Output& output : graph.outputs) ++uses[output.value];
    for (int id = 0; id < std::ssize(graph.values); ++id) {
        const std::optional<LateSum> sum = Matcher(graph, id).match();
        if (!sum || sum->of != LateSum::Of::exponentials) continue;
        const int term = graph.values[id].operands[0];
        if (uses[term] == 1) graph.values[term].is_rough = true;
    }
}

bool merge_rounds(ir::Graph& graph, const std::function<bool(int value)>& reads_again) {
    std::map<int, LateSum> sums;
    std::set<int> maxima;
    for (int id = 0; id < std::ssize(graph.values); ++id) {
        const std::optional<LateSum> sum = Matcher(graph, id).match();
        if (!sum || !reads_again(id)) continue;
        sums.emplace(id, *sum);
        if (sum->of == LateSum::Of::exponentials) maxima.insert(sum->centre);
    }
    if (sums.empty()) return false;

    std::vector<ir::Value> values = std::exchange(graph.values, {});
    ir::ValueMaker maker(std::move(graph));
    std::vector<int> new_id;
    for (ir::Value& value : values) {
        const auto id = static_cast<int>(new_id.size());
        for (int& operand : value.operands) operand = new_id[operand];
        maker.set_node(value.node);
        if (const auto sum = sums.find(id); sum != sums.end()) {
            const auto [of, x, centre] = sum->second;
            new_id.push_back(Restater(maker, value).sum(of, new_id[x], new_id[centre]));
        } else if (maxima.contains(id)) {
            new_id.push_back(Restater(maker, value).totals(ReductionMode::LOGSUMEXP, value.operands[0])[0]);
        } else {
            new_id.push_back(maker.add(value.instruction(), value.shape, value.domain));
        }
    }
    graph = std::move(maker.graph());
    for (ir::Output& output : graph.outputs) output.value = new_id[output.value];
    for (int& value : graph.node_results) value = value < 0 ? value : new_id[value];
    ir::keep_values(graph, ir::live_values(graph));
    return true;
}

}  // namespace hipfuse
