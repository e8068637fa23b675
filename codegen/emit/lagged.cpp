#include "codegen/emit/lagged.hpp"

#include <algorithm>

#include "codegen/emit/chain.hpp"

namespace hipfuse::emit {
namespace {

int words_of(const Kernel& kernel, int term) { return size_of(register_of(kernel.body[term].type)) / 4; }

int words_of(const Kernel& kernel, const Accumulators& totals) {
    int words = 0;
    for (const int step : totals.steps()) {
        for (const int term : kernel.body[step].terms()) words += words_of(kernel, term);
    }
    return words;
}

/// A row has a line of the board for each 32 bits of its totals, with a word in it for each of its groups.
Index first_line(const Context& context, int lines) {
    Index start;
    for (int run = static_cast<int>(context.variant.runs.size()); run-- > 1;)
        start = context.math.times(start + context.tile.group(run), context.variant.runs[run - 1].groups);
    return start * lines + ticket_words;
}

std::string line_length(const Context& context) {
    return context.math.text(IndexMath::of(context.variant.runs[0].groups));
}

}  // namespace

void post_totals(const Context& context, Accumulators& totals, Exchanges& exchanges) {
    const Kernel& kernel = context.kernel;
    const std::vector<FieldNames> merged = totals.merged(exchanges, true);
    Writer& writer = context.writer;
    writer.require("lagged.hpp");
    const Index first = first_line(context, words_of(kernel, totals)) + context.tile.group(0);
    const std::string entry = context.math.pointer(first_board(kernel), first);
    std::vector<std::string> fields;
    for (const FieldNames& total : merged) std::ranges::copy(total, std::back_inserter(fields));
    writer.line("if ({}) hf::post_entry({}, ix({}), {});", context.tile.is_first_lane(1), entry,
                line_length(context), fmt::join(fields, ", "));
}

void collect_totals(const Context& context, Accumulators& totals) {
    const Kernel& kernel = context.kernel;
    Writer& writer = context.writer;
    const int lines = words_of(kernel, totals);
    const int lanes = context.variant.lanes;
    const std::string entries = writer.let(
        "hf::await_entries<{}, {}, {}>({}, ix({}))", lines, context.variant.awaited_entries, lanes,
        context.math.pointer(first_board(kernel), first_line(context, lines)), line_length(context));

    std::vector<Accumulators::Terms> by_total;
    int line = 0;
    for (const int step : totals.steps()) {
        Accumulators::Terms& terms = by_total.emplace_back(context.variant.awaited_entries);
        const FieldNames& identity = totals.identity(by_total.size() - 1);
        for (std::size_t field = 0; field < identity.size(); ++field) {
            const int term = kernel.body[step].terms()[field];
            for (int id = 0; id < std::ssize(terms); ++id) {
                const Condition exists =
                    context.math.is_below(context.tile.lane(0) + std::int64_t{id} * lanes,
                                          IndexMath::of(context.variant.runs[0].groups));
                terms[id].push_back(writer.let("{} ? hf::posted<{}>({}, {}) : {}", exists,
                                               register_name(kernel.body[term].type), entries,
                                               id * lines + line, identity[field]));
            }
            line += words_of(kernel, term);
        }
    }
    totals.add(std::move(by_total));
}

}  // namespace hipfuse::emit
