#include "codegen/emit/updates.hpp"

#include "codegen/base/modes.hpp"

namespace hipfuse::emit {

void write_status(const Context& context, int operand, const Element& element, const std::string& code) {
    Writer& writer = context.writer;
    const RunMask runs = context.addressed_runs(operand);
    const auto report = [&](const std::string& own, const Element& where) {
        Condition is_live = context.tile.is_inside(where, runs);
        if (const int pass = context.variant.accesses[operand].pass; pass >= 0)
            is_live = writer.both(is_live, writer.let("(store_mask >> {} & 1) != 0", pass));
        writer.line("hf::report({}, {}, {});", pointer_name(operand), own, is_live);
    };
    writer.require("report.hpp");
    if (!context.has_packs()) return report(code, element);
    if (!has_run(runs, 0)) return report(code + "[0]", element);
    writer.open(fmt::format("if (__builtin_expect(hf::math::any({} != 0), 0))", code));
    Element lane = element;
    for (int step = 0; step < context.variant.pack; ++step, ++lane[0])
        report(fmt::format("{}[{}]", code, step), lane);
    writer.close();
}

std::string update_function(const Context& context, int operand, std::string_view unit) {
    context.writer.require(context.has_packs() ? "update_packs.hpp" : "update_lanes.hpp");
    return fmt::format("hf::update_{}<hf::Combiner::{}>", unit,
                       find_mode(context.kernel.operands[operand].combines)->name);
}

}  // namespace hipfuse::emit
