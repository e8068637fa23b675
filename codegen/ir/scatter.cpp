#include "codegen/ir/scatter.hpp"

#include <array>
#include <utility>

#include "codegen/base/types.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/ir/indexing.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using T = DataType;

// Comparing each index with the later ones takes no launch and no workspace, but its cost is quadratic.
constexpr std::int64_t always_compared = 8;
constexpr std::int64_t most_compared = 64;
constexpr std::int64_t most_comparisons = 1 << 14;           // among the indices
constexpr std::int64_t most_comparisons_by_lanes = 1 << 26;  // each of which repeats those of its index

M mode_of(ReductionMode combine) {
    switch (combine) {
        case ReductionMode::ADD: return M::ADD;
        case ReductionMode::MUL: return M::MUL;
        case ReductionMode::MIN: return M::MIN;
        case ReductionMode::MAX: return M::MAX;
        default: return M::NOT_SET;
    }
}

/// The type in which memory can be updated atomically.
T accumulator_type(T compute) {
    if (size_of(compute) >= 4) return compute;
    return is_floating(compute) ? T::FLOAT : T::INT32;
}

/// Whether a scatter can work in memory of its result's type.
bool is_direct(const GraphSpec& spec, const NodeSpec& node, const ScatterOp& op) {
    const T type = spec.tensors[node.output].type;
    return op.combine == ReductionMode::NOT_SET ||
           (node.compute_type == type && accumulator_type(type) == type);
}

class ScatterLowering {
public:
    ScatterLowering(PieceTable& table, const NodeSpec& node, const ScatterOp& op, int home)
        : table_(table),
          make_(table.maker()),
          graph_(make_.graph()),
          node_(node),
          op_(op),
          index_(node.inputs[1]),
          axis_(table.axis_of(node.output, op.axis)),
          target_(table.shape_of(node.output)),
          axes_(indexed_axes(table, node, op)),
          written_(target_),
          mode_(mode_of(op.combine)) {
        const TensorSpec& output = table.spec().tensors[node.output];
        operand_type_ = mode_ == M::NOT_SET ? output.type : node.compute_type;
        type_ = mode_ == M::NOT_SET ? output.type : accumulator_type(node.compute_type);
        is_at_home_ = home >= 0;
        buffer_ = is_at_home_ ? home : add_spill(type_, target_, "is a scatter whose result is read");
        for (const int axis : axes_) length_ *= std::exchange(written_[axis], {}).length;
        written_[axis_] = table.shape_of(node.inputs[0])[axis_];
        if (written_[axis_].is_unit()) written_[axis_] = table.shape_of(index_)[axis_];
    }

    int run(bool stores_base) {
        if (stores_base) store_base();
        if (!table_[node_.inputs[0]].empty() && !table_[index_].empty()) store_values();
        return make_.convert(make_.load(buffer_, type_, in_buffer(whole_window(target_)), target_),
                             operand_type_);
    }

private:
    /// How a write learns that no later one has its place.
    enum class Rivals : std::uint8_t { none, all, compared, tabled };

    int add_spill(T type, const Shape& shape, std::string_view why) {
        return table_.substituter().add_spill(type, volume(shape), make_.node(), why);
    }

    Window in_buffer(const Window& place) const {
        return is_at_home_ ? place : Window{flatten(place, target_)};
    }

    void store_base() {
        const std::array readings{Reading{node_.inputs[2]}};
        for (const Meeting& meeting : table_.meet(target_, readings)) {
            const int value = make_.convert(table_.fetch(meeting.sources[0]), operand_type_);
            const Piece piece = table_.make_piece(value, meeting.region, node_.output);
            const bool is_plain = piece.place.empty() && is_at_home_;
            graph_.outputs.push_back({buffer_, value, make_.node(), piece.frame,
                                      is_plain ? -1 : graph_.intern(in_buffer(meeting.region.place)), true});
        }
    }

    void store(Instruction scatter, const Shape& frame, const Window& window) {
        scatter.op = Op::scatter;
        if (scatter.index_extents.empty()) scatter.index_extents = {length_};
        const int shape = graph_.intern(frame);
        const int buffer = scatter.buffer;
        graph_.outputs.push_back(
            {buffer, make_.add(std::move(scatter), shape), make_.node(), shape, graph_.intern(window)});
    }

    Rivals find_rivals() const {
        const Dim& writers = written_[axis_];
        if (op_.unique || mode_ != M::NOT_SET || writers.is_unit()) return Rivals::none;
        if (table_.shape_of(index_)[axis_].is_unit()) return Rivals::all;
        if (!writers.length.is_constant()) return Rivals::tabled;
        const std::int64_t count = writers.length.constant();
        const bool is_cheap = count <= always_compared ||
                              (count <= most_compared &&
                               graph_.most_points(table_.shape_of(index_)) <= most_comparisons / count &&
                               graph_.most_points(written_) <= most_comparisons_by_lanes / count);
        return is_cheap ? Rivals::compared : Rivals::tabled;
    }

    /// A write's place along the axis, among those of its line.
    int position(const Region& region) {
        return make_.evaluate(region.place[axis_], region.frame, position_type());
    }
    T position_type() const { return make_.coordinate_type(written_[axis_].length); }

    /// The table has an entry for each place of each line of the index.
    Shape table_shape(Dim along) const {
        Shape shape = table_.shape_of(index_);
        shape[axis_] = std::move(along);
        return shape;
    }
    Window in_table(Window place, int index_term) const {
        const Shape shape = table_shape({length_});
        place[axis_] = Affine::along(index_term);
        for (std::size_t axis = 0; axis < place.size(); ++axis) {
            if (shape[axis].is_unit() && std::cmp_not_equal(axis, axis_)) place[axis] = {};
        }
        return {flatten(place, shape)};
    }

    /// Leaves in each entry that the index names the last position that names it. The first round only
    /// replaces what the workspace held, which saves clearing all the others.
    int fill_table() {
        const int owners = add_spill(position_type(), table_shape({length_}),
                                     "looks up the last write to each place, since its indices may repeat");
        const std::array readings{Reading{index_}};
        const std::vector<Meeting> meetings = table_.meet(table_shape(written_[axis_]), readings);
        for (const int round : {0, 1}) {
            for (const Meeting& meeting : meetings) {
                store({.type = position_type(),
                       .mode = round == 0 ? M::NOT_SET : M::MAX,
                       .operands = {position(meeting.region), table_.fetch(meeting.sources[0])},
                       .buffer = owners,
                       .round = round},
                      meeting.region.frame, in_table(meeting.region.place, first_index_term));
            }
        }
        return owners;
    }

    int owns_place(int owners, const Region& region, int index) {
        Shape frame = region.frame;
        frame[0] = {length_};
        const int owner = make_.load(owners, position_type(), in_table(region.place, 0), frame,
                                     harmless_index(make_, index, length_));
        return make_.apply(M::CMP_EQ, position_type(), {owner, position(region)});
    }

    int has_no_later_twin(const Meeting& meeting, int index) {
        const T type = table_.spec().tensors[index_].type;
        const int own = position(meeting.region);
        int last = make_.integer(position_type(), 0);
        for (std::int64_t other = 1; other < written_[axis_].length.constant(); ++other) {
            const int place = make_.integer(position_type(), other);
            const int is_twin =
                make_.apply(M::CMP_EQ, type, {table_.fetch(meeting.sources[2], place), index});
            last = make_.select(position_type(), is_twin, place, last);
        }
        return make_.apply(M::CMP_EQ, position_type(), {last, own});
    }

    /// Parts an index among the axes that it counts through. If it is out of range, so is some digit.
    void add_digits(Instruction& scatter, int index, Window& place) {
        const T wide =
            make_.coordinate_type(length_) == T::INT64 ? T::INT64 : table_.spec().tensors[index_].type;
        for (std::size_t id = axes_.size(); id-- > 0;) {
            const Extent extent = target_[axes_[id]].length;
            int digit = index;
            if (id > 0) {
                const int radix = make_.number(wide, extent);
                const int whole = make_.convert(index, wide);
                index = make_.apply(M::DIV, wide, {whole, radix});
                digit = make_.apply(M::SUB, wide, {whole, make_.apply(M::MUL, wide, {index, radix})});
            }
            place[axes_[id]] =
                Affine::along(first_index_term + static_cast<int>(scatter.index_extents.size()));
            scatter.operands.push_back(digit);
            scatter.index_extents.push_back(extent);
        }
    }

    void store_values() {
        const Rivals rivals = find_rivals();
        const int owners = rivals == Rivals::tabled ? fill_table() : -1;
        Shape shape = written_;
        std::vector readings{Reading{node_.inputs[0]}, Reading{index_}};
        if (rivals == Rivals::compared) {
            shape[0] = written_[axis_];
            readings.push_back(reading_by_index(table_, index_, axis_));
        }
        const T index_type = table_.spec().tensors[index_].type;
        for (Meeting& meeting : table_.meet(shape, readings)) {
            Region& region = meeting.region;
            const int value = make_.convert(table_.fetch(meeting.sources[0]), operand_type_);
            int index = table_.fetch(meeting.sources[1]);
            // The store tests the range too. This test joins it to the kernel that reports.
            int stores = op_.out_of_range == OutOfRange::ERROR ? is_in_range(make_, index, length_) : -1;
            if (rivals != Rivals::none) {
                const int last = make_.number(position_type(), written_[axis_].length - 1);
                const int wins = rivals == Rivals::tabled ? owns_place(owners, region, index)
                                 : rivals == Rivals::compared
                                     ? has_no_later_twin(meeting, index)
                                     : make_.apply(M::CMP_EQ, position_type(), {position(region), last});
                stores = stores < 0 ? wins : make_.apply(M::LOGICAL_AND, T::BOOLEAN, {stores, wins});
            }
            if (stores >= 0) index = make_.select(index_type, stores, index, make_.integer(index_type, -1));
            Instruction scatter{
                .type = type_, .mode = mode_, .operands = {value}, .buffer = buffer_, .round = make_.node()};
            add_digits(scatter, index, region.place);
            store(std::move(scatter), region.frame, in_buffer(region.place));
        }
    }

    PieceTable& table_;
    ValueMaker& make_;
    Graph& graph_;
    const NodeSpec& node_;
    const ScatterOp& op_;
    int index_;  // a tensor
    int axis_;
    Shape target_;
    std::vector<int> axes_;
    Extent length_ = 1;  // of those axes together
    Shape written_;      // the target's shape, with the number of writes on the axis
    M mode_;
    T operand_type_ = T::NOT_SET;  // what the base and the values are converted to
    T type_ = T::NOT_SET;          // of the buffer
    int buffer_ = -1;
    bool is_at_home_ = false;
};

}  // namespace

std::vector<int> indexed_axes(const PieceTable& table, const NodeSpec& node, const ScatterOp& op) {
    std::vector axes{table.axis_of(node.output, op.axis)};
    for (const std::int64_t axis : op.inner_axes) axes.push_back(table.axis_of(node.output, axis));
    return axes;
}

Scatters::Scatters(PieceTable& table) : table_(table), homes_(table.spec().tensors.size(), -1) {
    const GraphSpec& spec = table.spec();
    std::vector<int> uses(spec.tensors.size());
    for (const NodeSpec& node : spec.nodes) {
        for (const int input : node.inputs) ++uses[input];
    }
    std::vector<bool> is_overwritten(spec.tensors.size());  // in its home, so that only one node may read it
    for (auto node = spec.nodes.rbegin(); node != spec.nodes.rend(); ++node) {
        const TensorSpec& output = spec.tensors[node->output];
        int& home = homes_[node->output];
        if (!output.is_virtual) home = node->output;
        const auto* scatter = std::get_if<ScatterOp>(&node->op);
        const auto* pointwise = std::get_if<PointwiseOp>(&node->op);
        if (scatter != nullptr && !is_direct(spec, *node, *scatter)) home = -1;
        const bool has_base = scatter != nullptr && node->inputs.size() > 2;
        if (home < 0 || !(has_base || (pointwise != nullptr && pointwise->mode == M::IDENTITY))) continue;

        const int input = node->inputs.back();
        const bool is_lost = has_base || is_overwritten[node->output];
        const TensorSpec& own = spec.tensors[input];
        if (!own.is_virtual || own.type != output.type || shape_of(own) != shape_of(output) ||
            (is_lost && uses[input] > 1))
            continue;
        homes_[input] = home;
        is_overwritten[input] = is_lost;
    }
}

int Scatters::lower(const NodeSpec& node, const ScatterOp& op) {
    const int home = homes_[node.output];
    const bool holds_base = home >= 0 && !stored_.insert(home).second;
    return ScatterLowering(table_, node, op, home).run(node.inputs.size() > 2 && !holds_base);
}

}  // namespace hipfuse::ir
