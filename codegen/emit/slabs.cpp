#include "codegen/emit/slabs.hpp"

#include <algorithm>

namespace hipfuse::emit {

SlabPrinter::SlabPrinter(const Context& context, int operand)
    : context_(context),
      operand_(operand),
      access_(context.variant.accesses[operand]),
      slab_(access_.slab),
      corner_(context.tile.corner()),
      first_(corner_.offset(access_.runs, corner_.elements(0)[0]) + IndexMath::of(access_.offset)),
      slots_(context.writer.let("hf::shared_at<hf::u{}>(shared, {})",
                                8 * size_of(context.kernel.operands[operand].type), access_.slab_start)) {
    context.writer.require("slabs.hpp");
}

/// The steps along a side that are inside the iteration space.
Index SlabPrinter::room(const Slab::Side& side) {
    const Variant::Run& run = context_.variant.runs[side.axis];
    if (!run.is_ragged) return side.count;
    const Index left = corner_.extent(side.axis) - corner_.position(side.axis, corner_.elements(0)[0]);
    return left.is_constant() ? std::min<std::int64_t>(left.constant, side.count)
                              : context_.math.smaller(left, side.count);
}

std::string SlabPrinter::shape() const {
    return fmt::format("{}, {}, {}", context_.variant.lanes, slab_.stretches, slab_.length);
}

/// The first element, the length of a stretch, and the steps between stretches.
std::string SlabPrinter::place() {
    IndexMath& math = context_.math;
    Index length = slab_.length;
    if (slab_.inner_sides > 0) {
        const Slab::Side& last = slab_.sides[slab_.inner_sides - 1];
        length = length + (room(last) - last.count) * last.pitch;
    }
    std::vector<std::string> steps;
    for (const Slab::Side& side : std::span(slab_.sides).subspan(slab_.inner_sides)) {
        steps.push_back(fmt::format("{{{}, {}, {}, {}}}", side.count, math.signed_text(room(side)),
                                    access_.runs[side.axis].segments[0].stride.constant, side.pitch));
    }
    if (steps.empty()) steps.emplace_back("{1, 1, 0, 0}");
    const std::string name = context_.writer.new_name();
    context_.writer.line("const hf::Step<sx> {}[] = {{{}}};", name, fmt::join(steps, ", "));
    const std::string first = math.signed_text(first_);
    return fmt::format("{}, {}, {}", first, math.signed_text(length), name);
}

void SlabPrinter::fetch() {
    const std::string where = place();
    context_.writer.line("hf::fetch_slab<{}>({}, {}, {}, {});", shape(), slots_, pointer_name(operand_),
                         context_.math.signed_text(IndexMath::of(access_.span)), where);
}

void SlabPrinter::flush(const Condition& is_wanted) {
    const std::string where = place();
    context_.writer.line("if ({}) hf::flush_slab<{}>({}, {}, {});", is_wanted, shape(), slots_,
                         pointer_name(operand_), where);
}

std::string SlabPrinter::slot(const Element& element) {
    Index slot =
        IndexMath::variable(context_.writer.let("hf::first_slot({})", context_.address(operand_, first_)));
    for (const Slab::Side& side : slab_.sides)
        slot = slot + context_.tile.position_in_tile(side.axis, element) * side.pitch;
    return context_.math.pointer(slots_, slot);
}

/// Lanes can cover more than the whole of an axis.
Condition SlabPrinter::has_slot(const Element& element) {
    Condition has(always);
    for (const Slab::Side& side : slab_.sides) {
        has = context_.writer.both(
            has, context_.math.is_below(context_.tile.position_in_tile(side.axis, element), side.count));
    }
    return has;
}

std::string SlabPrinter::read(const Element& element) {
    const Condition has = has_slot(element);
    return context_.writer.variable(fmt::format("hf::load_one({}, {})", slot(element), has));
}

void SlabPrinter::write(const Element& element, std::string_view bits) {
    const Condition has = has_slot(element);
    context_.writer.line("hf::store_one({}, {}, {});", slot(element), bits, has);
}

}  // namespace hipfuse::emit
