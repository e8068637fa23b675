#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "codegen/graph/gradient_notes.hpp"
#include "codegen/graph/graph_spec.hpp"

namespace hipfuse {

/// Elements of one axis, all of which are on it.
struct AxisSlice {
    std::int64_t axis = 0;
    Extent start;
    Extent count;
    std::int64_t step = 1;
};

/// Grows a core graph, and checks and infers each node as it is added. Nothing else infers shapes.
///
/// It promotes no types: a caller names them. A negative axis counts from the end. A mistake throws a Failure
/// that names no node, and leaves the graph valid.
class Builder {
public:
    /// A tensor has at least one axis, so a value with none is a tensor of the dims [1].
    struct Value {
        int tensor = -1;
        bool is_scalar = false;
    };
    using Values = std::vector<Value>;
    using Number = std::variant<std::int64_t, double>;

    /// The graph's nodes must be valid. Its other tensors may be incomplete until a node uses them.
    explicit Builder(GraphSpec graph = {});

    /// Makes the symbols of inputs' shapes, and answers questions about extents.
    Symbols& symbols() { return symbols_; }
    const Symbols& symbols() const { return symbols_; }
    /// An integer that each execution gives, in the order of these calls.
    Extent integer(std::int64_t hint);

    Extents shape(Value x) const;
    Dims hints(std::span<const Extent> shape) const;
    DataType type(Value x) const { return graph_.tensors[x.tensor].type; }
    /// As it stands, with its extents not yet simplified.
    const GraphSpec& graph() const { return graph_; }
    TensorSpec& tensor(int index) { return graph_.tensors[index]; }

    // Into and out of the graph. Strides are those at the hints; without them a tensor is row-major.

    Value input(const std::string& name, DataType type, const Extents& shape, const Dims& strides = {});
    Value runtime_scalar(const std::string& name, DataType type);
    Value literal(Number number, DataType type);
    /// An extent as an int64 scalar.
    Value size(const Extent& extent);
    /// Gives the output's tensor. The value is converted to the type.
    int output(Value x, const std::string& name, DataType type, const Dims& strides = {});

    // Computing

    Value pointwise(const PointwiseOp& op, const Values& operands, DataType compute, DataType result);
    Value convert(Value x, DataType type);
    Value select(Value mask, Value if_true, Value if_false, DataType type);
    /// Each element's position along the axis.
    Value indices(const Extents& shape, std::int64_t axis, DataType type);
    Value reduce(const ReductionOp& op, Value x, const Dims& axes, bool keeps_axes, DataType compute,
                 DataType result);
    Value scan(ScanOp op, Value x, DataType compute, DataType result);

    // Views. Each gives `x` itself where it would change nothing.

    /// One dim may be -1, for what the others leave.
    Value reshape(Value x, Extents shape);
    Value broadcast_to(Value x, const Extents& shape);
    Value permute(Value x, const Dims& order);
    /// Python's `start:stop:step`.
    Value slice(Value x, std::int64_t axis, const std::optional<Extent>& start,
                const std::optional<Extent>& stop, std::int64_t step = 1);
    /// The elements that `slice` takes.
    AxisSlice part(Value x, std::int64_t axis, const std::optional<Extent>& start,
                   const std::optional<Extent>& stop, std::int64_t step);
    /// The same for an axis of this length, which it numbers 0.
    AxisSlice part(const Extent& length, const std::optional<Extent>& start,
                   const std::optional<Extent>& stop, std::int64_t step);
    Value slice(Value x, const AxisSlice& taken);
    Value concat(const Values& parts, std::int64_t axis, DataType type);

    // Indexing: along the axis if the index has the rank of the source or target, else as NumPy's `take`.

    Value gather(GatherOp op, Value source, Value index);
    /// Gives the target's tensor: a new output, in the given type.
    int scatter(ScatterOp op, Value values, Value index, const std::string& name, DataType type,
                const Extents& shape, const Dims& strides = {});

    // For gradients

    GradientNotes& notes() { return notes_; }
    const GradientNotes& notes() const { return notes_; }
    /// Gives `x`, which the caller has just made, after noting what it stands for.
    Value standing_for(Value x, StandIn::Form form, NodeOp op, const Values& inputs);
    /// A copy of `x` whose gradient goes to the operands instead, which broadcast to it.
    Value redirect_gradient(Value x, const Values& operands);

    // Any kind of node

    /// With a new virtual output. The shape is needed where the inputs do not tell it.
    Value add(NodeOp op, const Values& inputs, DataType compute, DataType result,
              const std::optional<Extents>& shape = {});
    /// With tensors that the graph has. Fills in its output's extents, dims and strides where they are
    /// missing.
    void add(NodeSpec node);
    /// Unchecked, until a node uses it.
    int add(TensorSpec tensor);

    /// The graph with its symbols simplified and numbered afresh, as those in `others` are too. Its shapes
    /// vary if the graph that this started from allowed it, or `varies` does.
    GraphSpec finish(bool varies = false, std::span<Extent> others = {}) const;

private:
    TensorSpec described(const std::string& name, DataType type, const Extents& shape) const;
    TensorSpec in_memory(const std::string& name, DataType type, const Extents& shape, const Dims& strides);
    int add(NodeOp op, const Values& inputs, DataType compute, TensorSpec output);
    Value view(NodeOp op, const Values& inputs, const Extents& shape);
    Value along_axis(Value index, std::int64_t axis, std::size_t rank);
    Extents extents_of(int tensor) const;

    GraphSpec graph_;
    Symbols symbols_;
    GradientNotes notes_;
};

}  // namespace hipfuse
