#include "codegen/ir/indexing.hpp"

#include <algorithm>
#include <array>

#include "codegen/ir/order.hpp"
#include "codegen/ir/scatter.hpp"

namespace hipfuse::ir {

using M = PointwiseMode;
using T = DataType;

int is_in_range(ValueMaker& make, int index, const Extent& length) {
    const T counter = make.coordinate_type(length);
    index = make.convert(index, counter);
    const int not_below = make.apply(M::CMP_GE, counter, {index, make.integer(counter, 0)});
    const int not_above = make.apply(M::CMP_LT, counter, {index, make.number(counter, length)});
    return make.apply(M::LOGICAL_AND, T::BOOLEAN, {not_below, not_above});
}

int harmless_index(ValueMaker& make, int index, const Extent& length) {
    const T counter = make.coordinate_type(length);
    const int in_range = is_in_range(make, index, length);
    const int narrowed = make.convert(index, counter);
    return make.select(counter, in_range, narrowed, make.integer(counter, 0));
}

Reading reading_by_index(const PieceTable& table, int tensor, int axis) {
    Reading reading{tensor, whole_window(table.shape_of(tensor))};
    if (!table.shape_of(tensor)[axis].is_unit()) reading.coordinates[axis] = Affine::along(0);
    return reading;
}

Pieces lower_gather(PieceTable& table, const NodeSpec& node, const GatherOp& op) {
    ValueMaker& make = table.maker();
    const int source = node.inputs[0];
    const T type = table.spec().tensors[source].type;
    Shape shape = table.shape_of(node.output);
    if (table[source].empty()) return {{make.integer(type, 0), make.graph().intern(shape)}};
    const int axis = table.axis_of(source, op.axis);
    shape[0] = table.shape_of(source)[axis];

    const std::array readings{reading_by_index(table, source, axis), Reading{node.inputs[1]}};
    Pieces pieces;
    for (const Meeting& meeting : table.meet(shape, readings)) {
        const int index = table.fetch(meeting.sources[1]);
        const int in_range = is_in_range(make, index, shape[0].length);
        const int picked = table.fetch(meeting.sources[0], harmless_index(make, index, shape[0].length));
        pieces.push_back(table.make_piece(make.select(type, in_range, picked, make.integer(type, 0)),
                                          meeting.region, node.output));
    }
    return pieces;
}

void IndexChecks::add(const NodeSpec& node) {
    const auto* gather = std::get_if<GatherOp>(&node.op);
    const auto* scatter = std::get_if<ScatterOp>(&node.op);
    if (gather == nullptr && scatter == nullptr) return;
    if ((gather != nullptr ? gather->out_of_range : scatter->out_of_range) == OutOfRange::SKIP) return;
    const Shape indexed = table_.shape_of(gather != nullptr ? node.inputs[0] : node.output);
    Extent length = 1;
    for (const int axis : gather != nullptr ? std::vector{table_.axis_of(node.output, gather->axis)}
                                            : indexed_axes(table_, node, *scatter))
        length *= indexed[axis].length;
    if (status_ < 0) {
        status_ = table_.substituter().add_spill(T::INT32, 1, make_.node(), {});
        make_.graph().spills.back().is_status = true;
    }
    for (const Piece& piece : table_[node.inputs[1]]) {
        if (!checked_.emplace(piece.value, length).second) continue;
        const Scalar code{.bits = static_cast<std::uint64_t>(make_.node()) + 1, .is_fault_code = true};
        checks_.push_back({piece.value, length, make_.node(), make_.scalar(T::INT32, code)});
        table_.substituter().follow(piece.value);
        store(checks_.back());
    }
}

void IndexChecks::store(const Check& check) {
    Graph& graph = make_.graph();
    make_.set_node(check.node);
    const int in_range = is_in_range(make_, check.index, check.length);
    const int value = make_.select(T::INT32, in_range, make_.integer(T::INT32, 0), check.code);
    graph.outputs.push_back({status_, value, check.node, graph.values[value].shape, graph.intern(Window(1))});
}

void IndexChecks::place() {
    if (checks_.empty() || !make_.fuses()) return;
    Graph& graph = make_.graph();
    std::erase_if(graph.outputs, [&](const Output& output) { return output.tensor == status_; });
    const std::vector<bool> is_live = find_live_values(graph);
    for (Check& check : checks_) {
        for (const int form : table_.substituter().whole_forms(check.index)) {
            if (is_live[form]) check.index = form;
        }
        store(check);
    }
}

}  // namespace hipfuse::ir
