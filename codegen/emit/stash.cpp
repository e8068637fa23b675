#include "codegen/emit/stash.hpp"

namespace hipfuse::emit {

StashPrinter::StashPrinter(const Context& context, Values& values)
    : context_(context), values_(values), stash_(context.variant.stash) {
    if (stash_.step < 0) return;
    array_ = context.writer.new_name();
    context.writer.line("{} {}[{}];", register_name(context.kernel.body[stash_.step].type), array_,
                        stash_.tiles * context.tile.factors(0).unroll);
}

std::string StashPrinter::slot(const Element& element) {
    const Index place =
        context_.tile.index(0) * context_.tile.factors(0).unroll + element[0] / context_.variant.pack;
    return fmt::format("{}[{}]", array_, context_.math.text(place));
}

void StashPrinter::save(int sweep) {
    if (stash_.step < 0 || sweep != stash_.sweep) return;
    for (const Element& element : context_.tile.elements(1)) {
        const std::string value = values_.at(stash_.step, element);
        context_.writer.line("{} = {};", slot(element), value);
    }
}

void StashPrinter::restore(int sweep) {
    if (stash_.step < 0 || sweep <= stash_.sweep) return;
    for (const Element& element : context_.tile.elements(1))
        values_.define(stash_.step, element, slot(element));
}

}  // namespace hipfuse::emit
