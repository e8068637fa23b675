#include "codegen/emit/merges.hpp"

#include <algorithm>

#include "codegen/emit/exchanges.hpp"
#include "codegen/emit/values.hpp"

namespace hipfuse::emit {

using ir::Op;

MergePrinter::MergePrinter(const Context& context, const Kernel::Step& leader)
    : context_(context),
      merge_(*ir::find_reducer(leader.reducer), leader.type,
             context.kernel.body[leader.terms().back()].type) {}

FieldNames MergePrinter::empty() const {
    FieldNames fields;
    for (const int step : merge_.empty) fields.push_back(print_operation(context_, merge_.steps[step], {}));
    return fields;
}

/// Prints the combinations of one kind that follow one another from `first`, and gives their end.
std::size_t MergePrinter::print_round(std::size_t first, Names& names, const Across& across) const {
    const std::vector<ir::Instruction>& steps = merge_.steps;
    const ir::Instruction& kind = steps[first];
    std::size_t end = first;
    std::vector<std::string> combined;
    for (; end < steps.size() && steps[end].op == Op::reduce && steps[end].mode == kind.mode &&
           steps[end].type == kind.type;
         ++end) {
        for (const auto& set : names) {
            std::vector<std::string> terms;
            for (const auto& total : set) terms.push_back(total[steps[end].operands[0]]);
            // A running total comes last, and is rounded only once for each tile.
            const std::string last = std::move(terms.back());
            terms.pop_back();
            if (terms.size() % 2 == 0 && !terms.empty()) terms = {combine_tree(context_.writer, kind, terms)};
            terms.push_back(last);
            combined.push_back(combine_tree(context_.writer, kind, std::move(terms)));
        }
    }
    if (across)
        across(kind, std::ranges::count(std::span(steps).subspan(end), Op::reduce, &ir::Instruction::op) == 0,
               combined);
    for (std::size_t id = 0; id < combined.size(); ++id) {
        for (auto& total : names[id % names.size()]) total.push_back(combined[id]);
    }
    return end;
}

std::vector<FieldNames> MergePrinter::merge(const std::vector<std::vector<FieldNames>>& sets,
                                            const Across& across) const {
    Names names;
    for (const auto& set : sets) names.emplace_back(set.size());
    for (std::size_t next = 0; next < merge_.steps.size();) {
        const ir::Instruction& step = merge_.steps[next];
        if (step.op == Op::reduce) {
            next = print_round(next, names, across);
            continue;
        }
        for (std::size_t set = 0; set < sets.size(); ++set) {
            for (std::size_t total = 0; total < sets[set].size(); ++total) {
                std::vector<std::string>& own = names[set][total];
                std::vector<std::string> operands;
                for (const int operand : step.operands) operands.push_back(own[operand]);
                own.push_back(step.op == Op::load ? sets[set][total][step.buffer]
                                                  : print_operation(context_, step, operands));
            }
        }
        ++next;
    }
    std::vector<FieldNames> merged;
    for (const auto& set : names) {
        FieldNames& fields = merged.emplace_back();
        for (const int result : merge_.results) fields.push_back(set[0][result]);
    }
    return merged;
}

}  // namespace hipfuse::emit
