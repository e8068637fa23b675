// Reads of adjacent elements that start anywhere.
#include "codegen/emit/loads.hpp"

namespace hipfuse::emit {

/// A strip tests its own bounds and not the tile's, so all points that reach it share one read.
std::string Loads::read_strip(const std::string& base, int length, const Index& start, const Number& limit) {
    context_.writer.require("strip.hpp");
    const std::string first = context_.math.text(start);
    return context_.writer.let("hf::load_strip<{}>({}, ix({}), ix({}))", length, base, first,
                               context_.math.text(IndexMath::of(limit)));
}

std::string Loads::in_step(const std::string& strip) { return context_.writer.let("hf::in_step({})", strip); }

std::string Loads::strip_bits(int operand, Element element) {
    const Access& access = context_.variant.accesses[operand];
    const Strip& strip = access.strip;
    element[0] -= element[0] % context_.tile.factors(0).vector;
    const Index start =
        context_.tile.offset(access.runs, element) + IndexMath::of(access.offset) + strip.start;
    return read_strip(context_.address(strip.carrier, strip.lowest), strip.length, start, access.span);
}

std::string Loads::strip_value(int operand, const Element& element) {
    const int place =
        context_.variant.accesses[operand].strip.place + element[0] % context_.tile.factors(0).vector;
    return decoded(operand, in_step(strip_bits(operand, element)), place);
}

}  // namespace hipfuse::emit
