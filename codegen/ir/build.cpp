#include "codegen/ir/build.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "codegen/graph/extents.hpp"
#include "codegen/ir/formulas.hpp"
#include "codegen/ir/indexing.hpp"
#include "codegen/ir/nesting.hpp"
#include "codegen/ir/order.hpp"
#include "codegen/ir/padding.hpp"
#include "codegen/ir/pieces.hpp"
#include "codegen/ir/scatter.hpp"

namespace hipfuse::ir {
namespace {

using M = PointwiseMode;
using T = DataType;

// Views split axes and move them, so they need some to spare.
constexpr std::size_t rank_with_views = 24;

std::size_t common_rank(const GraphSpec& spec) {
    std::size_t rank = std::ranges::any_of(spec.nodes, is_addressing) ? rank_with_views : 1;
    for (const TensorSpec& tensor : spec.tensors) rank = std::max(rank, tensor.dims.size() + 1);
    return rank;
}

/// Turns each node into the pieces of its result.
class Builder {
public:
    Builder(const GraphSpec& spec, bool fuse, const KnownStrides& strides, const std::set<int>& pinned)
        : spec_(spec),
          make_(spec, common_rank(spec), fuse),
          graph_(make_.graph()),
          table_(spec, make_, strides, pinned) {
        graph_.symbols = Symbols(spec.symbols);
        for (const TensorSpec& tensor : spec.tensors) {
            Shape shape(make_.rank() - tensor.dims.size());
            for (Extent& length : hipfuse::shape_of(tensor)) shape.push_back({std::move(length)});
            graph_.tensor_shapes.push_back(graph_.intern(shape));
        }
    }

    /// The graph, and the nodes whose reductions it holds in more than one form.
    std::pair<Graph, std::set<int>> build() && {
        for (int id = 0; id < std::ssize(spec_.nodes); ++id) {
            make_.set_node(id);
            const NodeSpec& node = spec_.nodes[id];
            for (const int input : node.inputs) read(input);
            checks_.add(node);
            if (!is_empty(node.output)) add_node(node);
            const Pieces& pieces = table_[node.output];
            graph_.node_results.push_back(pieces.empty() ? -1 : pieces[0].value);
        }
        checks_.place();
        const std::vector<bool> is_live = drop_unused_spills(graph_);
        std::set<int> repeated = table_.substituter().repeated_reductions(is_live);
        if (make_.fuses()) table_.substituter().refine_outputs(is_live);
        checks_.place();
        keep_values(graph_, make_.fuses() ? depth_first_order(graph_) : live_values(graph_));
        if (make_.fuses()) keep_components_together(graph_);
        return {std::move(graph_), std::move(repeated)};
    }

private:
    bool is_empty(int tensor) const { return hipfuse::volume(spec_.tensors[tensor].dims) == 0; }
    Shape shape_of(int tensor) const { return table_.shape_of(tensor); }
    int axis_of(int tensor, std::int64_t own_axis) const { return table_.axis_of(tensor, own_axis); }
    Pieces whole(int tensor, int value) const { return {{value, graph_.tensor_shapes[tensor]}}; }

    void add_node(const NodeSpec& node) {
        Pieces pieces = std::visit([&](const auto& op) { return translate(node, op); }, node.op);
        const TensorSpec& output = spec_.tensors[node.output];
        for (Piece& piece : pieces) {
            if (scatters_.has_stored(node.output)) continue;
            // Even from E5M2, a conversion to E5M2 saturates.
            piece.value = output.type == T::FP8_E5M2
                              ? make_.elementwise(Op::convert, output.type, M::NOT_SET, {piece.value})
                              : make_.convert(piece.value, output.type);
            if (output.is_virtual) continue;
            graph_.outputs.push_back({node.output, piece.value, make_.node(), piece.frame,
                                      piece.place.empty() ? -1 : graph_.intern(piece.place)});
        }
        table_[node.output] = std::move(pieces);
    }

    void read(int id) {
        if (!table_[id].empty() || is_empty(id)) return;
        const TensorSpec& tensor = spec_.tensors[id];
        if (tensor.is_runtime_scalar) {
            table_[id] = whole(id, make_.scalar(tensor.type, {.tensor = id}));
        } else if (tensor.size) {
            table_[id] = whole(id, make_.convert(make_.number(T::INT64, *tensor.size), tensor.type));
        } else if (tensor.constant) {
            table_[id] = whole(id, make_.constant(*tensor.constant, tensor.type, tensor.is_literal));
        } else {
            table_[id] = whole(
                id, make_.add({.op = Op::load, .type = tensor.type, .buffer = id}, graph_.tensor_shapes[id]));
        }
    }

    Pieces translate(const NodeSpec& node, const PointwiseOp& op) {
        const Shape shape = shape_of(node.output);
        if (op.mode == M::GEN_INDEX) {
            const int axis = axis_of(node.output, op.axis.value_or(0));
            return whole(node.output, make_.evaluate(whole_window(shape)[axis], shape,
                                                     make_.coordinate_type(shape[axis].length)));
        }
        std::vector<int> values;
        if (std::ranges::all_of(node.inputs, [&](int input) { return table_.is_plain(input); })) {
            for (const int input : node.inputs) values.push_back(table_[input][0].value);
            return whole(node.output, make_.pointwise(node, op, values));
        }
        std::vector<Reading> readings;
        for (const int input : node.inputs) readings.push_back({input});
        Pieces pieces;
        for (const Meeting& meeting : table_.meet(shape, readings)) {
            values.clear();
            for (const Meeting::Source& source : meeting.sources) values.push_back(table_.fetch(source));
            pieces.push_back(
                table_.make_piece(make_.pointwise(node, op, values), meeting.region, node.output));
        }
        return pieces;
    }

    /// The stretches that go to each region of a reduction's result.
    using Rows = std::map<std::pair<Shape, Window>, std::vector<Formulas::Stretch>>;

    /// Gives nothing if the regions overlap.
    std::optional<Rows> sort_into_rows(const NodeSpec& node, const Pieces& pieces) const {
        if (pieces.size() > PieceTable::most_pieces) return std::nullopt;
        const AxisMask axes = make_.reduced_axes(node);
        Rows rows;
        for (const Piece& piece : pieces) {
            Region region = table_.region_of(piece);
            AxisMask reduced = 0;
            for (std::size_t axis = 0; axis < region.place.size(); ++axis) {
                if (!has_axis(axes, axis)) continue;
                for (const auto& [term, factor] : region.place[axis].terms) reduced |= 1U << term;
                region.place[axis] = {};
            }
            auto& stretches = rows[{without(region.frame, reduced), region.place}];
            auto alike = std::ranges::find(stretches, piece.frame, &Formulas::Stretch::domain);
            if (alike == stretches.end()) alike = stretches.insert(alike, {piece.frame, reduced});
            alike->values.push_back(piece.value);
            alike->places.push_back(table_.region_of(piece).place);
        }
        Extent results;
        for (const auto& [region, stretches] : rows) results += volume(region.first);
        return results == volume(shape_of(node.output)) ? std::optional(std::move(rows)) : std::nullopt;
    }

    /// Gives each element of a row a value of its own, if the reduction is better spelled out.
    void unroll(const NodeSpec& node, Formulas::Stretch& stretch) {
        if (!make_.fuses() || stretch.values.size() != 1) return;
        const Shape domain = graph_.shape(stretch.domain);
        const Shape result = without(domain, stretch.reduced);
        Formulas::Stretch unrolled{graph_.intern(result)};
        for (const Window& point :
             nesting_.points_to_unroll(graph_, node, stretch.values[0], domain, result)) {
            unrolled.values.push_back(
                table_.substituter().try_apply(stretch.values[0], {domain, result, point}));
            unrolled.places.push_back(compose(stretch.places[0], point));
            if (unrolled.values.back() < 0) return;
        }
        if (!unrolled.values.empty()) stretch = std::move(unrolled);
    }

    Pieces translate(const NodeSpec& node, const ReductionOp& op) {
        const int input = node.inputs[0];
        if (is_empty(input)) return whole(node.output, make_.reduction(node, op, {}));
        std::optional<Rows> rows = sort_into_rows(node, table_[input]);
        if (!rows) rows = sort_into_rows(node, {table_.spilled(input, "reduces pieces that do not line up")});
        Pieces pieces;
        for (auto& [region, stretches] : rows.value_or(Rows{})) {
            for (Formulas::Stretch& stretch : stretches) unroll(node, stretch);
            pieces.push_back(table_.make_piece(make_.reduction(node, op, stretches),
                                               {region.first, region.second}, node.output));
        }
        return pieces;
    }

    Pieces translate(const NodeSpec& node, const ScanOp& op) {
        const int input = node.inputs[0];
        const int axis = axis_of(input, op.axis);
        const Dim length = shape_of(input)[axis];
        const auto frame_axis = [&](const Piece& piece) {
            const Region region = table_.region_of(piece);
            const int own = lone_axis(region.place, axis);
            return own > 0 && region.frame[own] == length ? own : -1;
        };
        const auto has_whole_rows = [&](const Piece& piece) {
            return length.is_unit() || frame_axis(piece) > 0;
        };
        Pieces pieces = table_[input];
        if (!std::ranges::all_of(pieces, has_whole_rows)) pieces = table_.merged(input);
        if (pieces.size() > PieceTable::most_pieces || !std::ranges::all_of(pieces, has_whole_rows))
            pieces = {table_.spilled(input, "scans rows that lie in several pieces")};
        for (Piece& piece : pieces)
            piece.value = make_.scan(node, op, piece.value, piece.frame, frame_axis(piece));
        return pieces;
    }

    Pieces view(const NodeSpec& node, Window coordinates) {
        const std::array readings{Reading{node.inputs[0], std::move(coordinates)}};
        Pieces pieces;
        for (const Meeting& meeting : table_.meet(shape_of(node.output), readings))
            pieces.push_back(
                table_.make_piece(table_.fetch(meeting.sources[0]), meeting.region, node.output));
        return pieces;
    }

    Pieces translate(const NodeSpec& node, const ReshapeOp& /*op*/) {
        const Shape shape = shape_of(node.output);
        return view(node, {flatten(whole_window(shape), shape)});
    }

    Pieces translate(const NodeSpec& node, const PermuteOp& op) {
        const Window result = whole_window(shape_of(node.output));
        Window coordinates(result.size());
        for (int axis = 0; axis < std::ssize(op.order); ++axis)
            coordinates[axis_of(node.output, op.order[axis])] = result[axis_of(node.output, axis)];
        return view(node, coordinates);
    }

    Pieces translate(const NodeSpec& node, const SliceOp& op) {
        Window coordinates = whole_window(shape_of(node.output));
        Affine& sliced = coordinates[axis_of(node.output, op.axis)];
        sliced = Affine{op.start}.add(sliced, op.step);
        return view(node, coordinates);
    }

    Pieces translate(const NodeSpec& node, const ConcatOp& op) {
        const int axis = axis_of(node.output, op.axis);
        Pieces pieces;
        Extent start;
        for (const int input : node.inputs) {
            Pieces own = table_[input];
            if (own.size() > PieceTable::most_pieces)
                own = {table_.spilled(input, "reads a concatenation of too many pieces")};
            for (const Piece& piece : own) {
                Region region = table_.region_of(piece);
                region.place[axis].offset += start;
                pieces.push_back(table_.make_piece(piece.value, std::move(region), node.output));
            }
            start += shape_of(input)[axis].length;
        }
        return pieces;
    }

    Pieces translate(const NodeSpec& node, const GatherOp& op) { return lower_gather(table_, node, op); }
    Pieces translate(const NodeSpec& node, const PadOp& op) { return lower_pad(table_, node, op); }

    Pieces translate(const NodeSpec& node, const ScatterOp& op) {
        return whole(node.output, scatters_.lower(node, op));
    }

    const GraphSpec& spec_;
    Formulas make_;
    Graph& graph_;
    PieceTable table_;
    IndexChecks checks_{table_};
    Scatters scatters_{table_};
    Nesting nesting_{spec_};
};

}  // namespace

Graph build_graph(const GraphSpec& spec, bool fuse, const KnownStrides& strides) {
    if (!spec.override_shape_enabled && !spec.symbols.empty())
        return build_graph(at_hints(spec), fuse, strides);
    // Pinning one reduction can leave another in two forms. Pinning all of them cannot.
    constexpr int most_attempts = 3;
    std::set<int> pinned;
    for (int attempt = 1;; ++attempt) {
        auto [graph, repeated] = Builder(spec, fuse, strides, pinned).build();
        if (repeated.empty()) return std::move(graph);
        pinned.merge(repeated);
        for (int node = 0; attempt == most_attempts && node < std::ssize(spec.nodes); ++node)
            pinned.insert(node);
    }
}

}  // namespace hipfuse::ir
