#include "codegen/ir/padding.hpp"

#include "codegen/ir/borders.hpp"
#include "codegen/ir/indexing.hpp"

namespace hipfuse::ir {

Pieces lower_pad(PieceTable& table, const NodeSpec& node, const PadOp& op) {
    ValueMaker& make = table.maker();
    const int source = node.inputs[0];
    const int axis = table.axis_of(source, op.axis);
    const DataType type = table.spec().tensors[node.output].type;
    const bool has_fill = op.mode == PadMode::CONSTANT;
    const bool has_source = !table[source].empty();
    Shape shape = table.shape_of(node.output);
    const Extent length = table.shape_of(source)[axis].length;
    std::vector<Reading> readings;
    if (has_source) {
        shape[0] = table.shape_of(source)[axis];
        readings.push_back(reading_by_index(table, source, axis));
    }
    if (has_fill) readings.push_back({node.inputs[1]});

    Pieces pieces;
    for (const Meeting& meeting : table.meet(shape, readings)) {
        Affine at = meeting.region.place[axis];
        at.offset -= op.before;
        const auto border = [&](DataType result) {
            const Instruction rule{.op = Op::index, .type = result, .border = op.mode, .length = length};
            return make_border(make, rule, at, meeting.region.frame);
        };
        int value = has_source ? table.fetch(meeting.sources[0],
                                             border(border_type(make.graph().symbols.most(length))))
                               : -1;
        if (has_fill) {
            const int fill = make.convert(table.fetch(meeting.sources.back()), type);
            value = has_source ? make.select(type, border(DataType::BOOLEAN), make.convert(value, type), fill)
                               : fill;
        }
        pieces.push_back(table.make_piece(value, meeting.region, node.output));
    }
    return pieces;
}

}  // namespace hipfuse::ir
