// Wide reads along a row that has a border.
#include "codegen/emit/borders.hpp"
#include "codegen/emit/loads.hpp"

namespace hipfuse::emit {

std::string Loads::padded_value(int operand, const Element& element, bool only_starts) {
    const Access& access = context_.variant.accesses[operand];
    const auto [index, width, is_strip] = access.padded_row;
    const Kernel::Operand& own = context_.kernel.operands[operand];
    const Border border(context_, own.indices[index]);
    const std::string codec = context_.codec(own.type);
    Writer& writer = context_.writer;
    IndexMath& math = context_.math;

    // The vector's first element speaks for all of it, so that they share the tests and the row.
    Element first = element;
    first[0] -= element[0] % context_.tile.factors(0).vector;
    const Condition is_live = context_.tile.is_inside(first, context_.bounded_runs(operand));
    Index row = IndexMath::of(access.offset);
    if (is_live != never)
        row = row + context_.tile.offset(access.runs, first) + indexed(operand, first, index).offset;
    if (context_.has_packs()) {
        writer.require("border_packs.hpp");
        // A lane with no element reads the first row.
        const std::string address =
            context_.address(operand, math.choose(is_live, row, IndexMath::of(access.offset)));
        const std::string start = math.signed_text(border.raw(element));
        return writer.let("{}::decode(hf::load_padded<{}>({}, {}, {}))", codec, border.rule(), address, start,
                          math.signed_text(border.length()));
    }

    std::string words;
    int place = element[0] - first[0];
    if (is_strip) {
        words = read_strip(context_.address(operand, 0), width, row + border.raw(first), access.span);
    } else {
        const Border::Stretch stretch = border.stretch(element, width);
        const std::string aligned = writer.let("hf::is_aligned<{}>({})", width, context_.address(operand, 0));
        words = writer.let("hf::load<{}>({}, {}, {})", width, context_.address(operand, row + stretch.start),
                           aligned, is_live);
        place = stretch.place;
    }
    if (only_starts && is_strip) return words;
    std::string inside = decoded(operand, is_strip ? in_step(words) : words, place);
    const bool is_served = is_strip ? border.is_constant() : border.is_served_by_stretch();
    const Condition is_inside = is_served ? Condition(always) : border.is_inside(element);
    if (is_inside == always) return inside;
    const std::string address = context_.address(operand, row + border.folded(element));
    const std::string beyond = writer.let("hf::load_one({}, {} && !{})", address, is_live, is_inside);
    return writer.let("{} ? {} : {}::decode({})", is_inside, inside, codec, beyond);
}

}  // namespace hipfuse::emit
