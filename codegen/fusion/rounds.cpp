#include "codegen/fusion/rounds.hpp"

#include <map>

#include "codegen/ir/maker.hpp"
#include "codegen/ir/order.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse {
namespace {

using M = PointwiseMode;
using ir::Op;

/// The maximum over the same elements that a sum of exponentials is relative to, or -1.
int maximum_under(const ir::Graph& graph, const ir::Value& sum) {
    const auto is = [&](const ir::Value& value, Op op, M mode) {
        return value.op == op && value.mode == mode && value.type == sum.type;
    };
    if (!is(sum, Op::reduce, M::ADD)) return -1;
    const ir::Value& power = graph.values[sum.operands[0]];
    if (!is(power, Op::mode, M::EXP)) return -1;
    const ir::Value& exponent = graph.values[power.operands[0]];
    if (!is(exponent, Op::mode, M::SUB)) return -1;
    const ir::Value& maximum = graph.values[exponent.operands[1]];
    const bool matches = is(maximum, Op::reduce, M::MAX) && maximum.operands[0] == exponent.operands[0] &&
                         maximum.domain == sum.domain && maximum.reduced == sum.reduced;
    return matches ? exponent.operands[1] : -1;
}

ir::Instruction one_of(DataType type) {
    ir::ValueMaker maker(1, false);
    const int one = maker.literal(type, 1);
    return maker.graph().values[one].instruction();
}

}  // namespace

bool merge_rounds(ir::Graph& graph, const std::function<bool(int value)>& is_split) {
    const int values = static_cast<int>(graph.values.size());
    std::map<int, int> sums;  // by their maxima
    for (int id = 0; id < values; ++id) {
        const int maximum = maximum_under(graph, graph.values[id]);
        if (maximum >= 0 && is_split(maximum) && is_split(id)) sums.emplace(maximum, id);
    }
    if (sums.empty()) return false;

    std::vector<int> order;
    const auto append = [&](ir::Value value) {
        order.push_back(static_cast<int>(graph.values.size()));
        graph.values.push_back(std::move(value));
        return order.back();
    };
    for (int id = 0; id < values; ++id) {
        const auto entry = sums.find(id);
        if (entry == sums.end()) {
            order.push_back(id);
            continue;
        }
        const int node = graph.values[entry->second].node;
        ir::Value leader = graph.values[id];
        leader.mode = M::NOT_SET;
        leader.reducer = ReductionMode::LOGSUMEXP;
        leader.operands[1] = append({one_of(leader.type), 0, 0, node});
        graph.values[id] = leader;
        order.push_back(id);
        const int total =
            append({ir::follower_of(leader, id, 1, leader.type), leader.shape, leader.domain, node});
        // As written, an infinite maximum makes the sum NaN.
        const int zero_or_nan = append({{Op::mode, leader.type, M::SUB, {id, id}}, leader.shape, 0, node});
        graph.values[entry->second] = {
            {Op::mode, leader.type, M::ADD, {total, zero_or_nan}}, leader.shape, 0, node};
    }
    ir::keep_values(graph, order);
    ir::keep_values(graph, ir::live_values(graph));
    return true;
}

}  // namespace hipfuse
