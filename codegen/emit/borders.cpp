#include "codegen/emit/borders.hpp"

namespace hipfuse::emit {

Border::Border(const Context& context, int step)
    : context_(context), step_(context.kernel.body[step]), access_(context.variant.accesses[step_.source]) {
    context.writer.require("border.hpp");
}

std::string_view Border::rule() const {
    switch (step_.border) {
        case PadMode::WRAP: return "hf::Wrap";
        case PadMode::REFLECT: return "hf::Reflect";
        case PadMode::SYMMETRIC: return "hf::Symmetric";
        default: return "hf::Edge";
    }
}

Index Border::raw(const Element& element) const {
    Index start = IndexMath::of(access_.start);
    if (!start.is_constant()) start.terms[0].least = -IndexMath::unbounded;
    return context_.tile.offset(access_.runs, element) + start;
}

Index Border::fold(std::string_view by, const Index& at, const Index& limit) const {
    IndexMath& math = context_.math;
    if (at.least() >= 0 && (at - limit).most() < 0) return at;
    const std::string from = math.signed_text(at);
    const std::string name = context_.writer.let("ix({}::fold({}, {}))", by, from, math.signed_text(limit));
    return IndexMath::variable(name, 0, limit.most() - 1);
}

Border::Stretch Border::stretch(const Element& element, int width) const {
    const auto place = static_cast<int>((access_.start.constant + element[0]) & (width - 1));
    const Index start = raw(element) - place;
    // A lane past the end may fold onto the last element, where no stretch starts.
    if (step_.border == PadMode::WRAP)
        return {context_.math.divide(fold(rule(), start, length()), {width}).quotient * width, place};
    return {fold("hf::Edge", start, length() - (width - 1)), place};
}

std::string Border::value(const Element& element) const {
    Writer& writer = context_.writer;
    IndexMath& math = context_.math;
    const bool is_test = step_.type == DataType::BOOLEAN;
    const int bits = is_test ? 32 : 8 * size_of(step_.type);
    const auto single = [&](const Element& where) {
        return fmt::format("hf::i{}({})", bits, is_test ? is_inside(where) : math.text(folded(where)));
    };
    if (!context_.has_packs() || is_splat(access_)) return writer.let("hf::splat({})", single(element));

    const Addressing& along = access_.runs[0];
    const Index first = raw(element);
    if (along.crossing == Addressing::Crossing::never && along.segments[0].stride.is(1)) {
        if (is_test && first.least() >= 0 && (first + context_.variant.pack - length()).most() <= 0)
            return writer.let("hf::splat(1)");
        if (bits == 64 || access_.has_narrow_border) {
            const std::string from = math.text(first);
            return writer.let("{0}(hf::count_from(hf::i{1}({2})), hf::i{1}({3}))",
                              is_test ? "hf::is_within" : fmt::format("{}::fold", rule()), bits, from,
                              math.text(length()));
        }
    }
    std::vector<std::string> parts;
    for (Element lane = element; std::ssize(parts) < context_.variant.pack; ++lane[0])
        parts.push_back(single(lane));
    return writer.let("hf::pack_of({})", fmt::join(parts, ", "));
}

}  // namespace hipfuse::emit
