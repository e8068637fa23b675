#pragma once

#include <cstdint>
#include <hipfuse/enums.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codegen/base/symbols.hpp"

// The core graph, as plain data. The compiler and the reference take one that has passed through the Builder:
// valid, with every type, dim and stride filled in and the nodes in dependency order.
namespace hipfuse {

using Dims = std::vector<std::int64_t>;

struct TensorLayout {
    Dims dims;
    Dims strides;
    bool operator==(const TensorLayout&) const = default;
};

/// A scalar as the bytes of its own type, in the low end of `bits`.
struct Constant {
    DataType type = DataType::NOT_SET;
    std::uint64_t bits = 0;
    bool operator==(const Constant&) const = default;
};

struct TensorSpec {
    static constexpr std::int64_t usual_alignment = 16;

    std::int64_t uid = 0;
    std::string name;
    DataType type = DataType::NOT_SET;
    Dims dims;
    Dims strides;
    bool is_virtual = false;
    std::optional<Constant> constant;  // travels in the graph, and is converted to `type`
    bool is_runtime_scalar = false;    // read from host memory on each execution; `constant` is its default
    bool is_literal = false;           // a constant that may merge with others of its value
    Extents extents;                   // if the graph's shapes vary; `dims` and `strides` are at the hints
    std::optional<Extent> size;        // of an int64 constant that follows the shapes; `constant` is its hint
    std::int64_t alignment =
        usual_alignment;  // that hipDNN promises of the pointer; kernels need an element's
    bool operator==(const TensorSpec&) const = default;
};

// The kinds of node. Each has a name, and lists its attributes for files and printed graphs.

struct PointwiseOp {
    static constexpr std::string_view kind = "pointwise";
    PointwiseMode mode = PointwiseMode::NOT_SET;
    std::optional<float> relu_lower_clip;
    std::optional<float> relu_upper_clip;
    std::optional<float> relu_lower_clip_slope;
    std::optional<float> swish_beta;
    std::optional<float> elu_alpha;
    std::optional<float> softplus_beta;
    std::optional<std::int64_t> axis;
    bool operator==(const PointwiseOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("mode", op.mode);
        visit("relu_lower_clip", op.relu_lower_clip);
        visit("relu_upper_clip", op.relu_upper_clip);
        visit("relu_lower_clip_slope", op.relu_lower_clip_slope);
        visit("swish_beta", op.swish_beta);
        visit("elu_alpha", op.elu_alpha);
        visit("softplus_beta", op.softplus_beta);
        visit("axis", op.axis);
    }
};

struct ReductionOp {
    static constexpr std::string_view kind = "reduction";
    ReductionMode mode = ReductionMode::NOT_SET;
    bool is_deterministic = false;
    bool operator==(const ReductionOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("mode", op.mode);
        visit("is_deterministic", op.is_deterministic);
    }
};

/// Each element is the reduction, by ADD, MUL, MIN or MAX, of those up to it along the axis. hipDNN lacks it.
struct ScanOp {
    static constexpr std::string_view kind = "scan";
    ReductionMode mode = ReductionMode::NOT_SET;
    std::int64_t axis = 0;
    bool operator==(const ScanOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("mode", op.mode);
        visit("axis", op.axis);
    }
};

// The addressing nodes, which hipDNN lacks. They skip the compute type and convert straight to the output's.

/// The output's dims give the shape. Elements keep their row-major order.
struct ReshapeOp {
    static constexpr std::string_view kind = "reshape";
    bool operator==(const ReshapeOp&) const = default;
    static void attributes(auto& /*op*/, auto&& /*visit*/) {}
};

/// Output axis i is input axis order[i].
struct PermuteOp {
    static constexpr std::string_view kind = "permute";
    Dims order;
    bool operator==(const PermuteOp&) const = default;
    static void attributes(auto& op, auto&& visit) { visit("order", op.order); }
};

/// The output's dim on the axis gives the count. The step may be negative.
struct SliceOp {
    static constexpr std::string_view kind = "slice";
    std::int64_t axis = 0;
    Extent start;
    std::int64_t step = 1;
    bool operator==(const SliceOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("axis", op.axis);
        visit("start", op.start);
        visit("step", op.step);
    }
};

struct ConcatOp {
    static constexpr std::string_view kind = "concat";
    std::int64_t axis = 0;
    bool operator==(const ConcatOp&) const = default;
    static void attributes(auto& op, auto&& visit) { visit("axis", op.axis); }
};

/// Takes (source, index), of one rank, whose other axes broadcast.
struct GatherOp {
    static constexpr std::string_view kind = "gather";
    std::int64_t axis = 0;
    OutOfRange out_of_range = OutOfRange::ERROR;
    bool operator==(const GatherOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("axis", op.axis);
        visit("out_of_range", op.out_of_range);
    }
};

/// Takes (values, index), which broadcast together and, off the axis, to the output. The rest of the output
/// comes from a third input, the base, which broadcasts to it; without one it keeps what memory held. Of
/// several writes to one place the last wins, unless they combine with the base, in the compute type.
struct ScatterOp {
    static constexpr std::string_view kind = "scatter";
    std::int64_t axis = 0;
    OutOfRange out_of_range = OutOfRange::ERROR;
    bool unique = false;  // a promise that no line of the index names a place twice
    ReductionMode combine = ReductionMode::NOT_SET;  // ADD, MIN, MAX or, of integers, MUL
    Dims inner_axes;  // that the index counts through too, fastest last; the values have 1 on them
    bool operator==(const ScatterOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("axis", op.axis);
        visit("out_of_range", op.out_of_range);
        visit("unique", op.unique);
        visit("combine", op.combine);
        visit("inner_axes", op.inner_axes);
    }
};

/// Element i of the axis is the input's element i - before, and the output's dim gives the count. So it may
/// also crop, and roll. The mode CONSTANT takes a second input, the fill, which broadcasts to the output.
struct PadOp {
    static constexpr std::string_view kind = "pad";
    std::int64_t axis = 0;
    Extent before;
    PadMode mode = PadMode::CONSTANT;
    bool operator==(const PadOp&) const = default;
    static void attributes(auto& op, auto&& visit) {
        visit("axis", op.axis);
        visit("before", op.before);
        visit("mode", op.mode);
    }
};

using NodeOp = std::variant<PointwiseOp, ReductionOp, ScanOp, ReshapeOp, PermuteOp, SliceOp, ConcatOp,
                            GatherOp, ScatterOp, PadOp>;

struct NodeSpec {
    std::string name;
    DataType compute_type = DataType::NOT_SET;
    NodeOp op;
    std::vector<int> inputs;  // indices into GraphSpec::tensors
    int output = -1;
    bool operator==(const NodeSpec&) const = default;
};

/// Whether the node is a view, a gather or a scatter.
inline bool is_addressing(const NodeSpec& node) {
    return !std::holds_alternative<PointwiseOp>(node.op) && !std::holds_alternative<ReductionOp>(node.op) &&
           !std::holds_alternative<ScanOp>(node.op);
}

/// The name of the node's mode, like "mul", or of its kind, like "slice". Empty if the mode is unknown.
std::string_view op_name(const NodeSpec& node);

struct GraphSpec {
    std::string name;
    DataType io_type = DataType::NOT_SET;
    DataType intermediate_type = DataType::NOT_SET;
    DataType compute_type = DataType::NOT_SET;
    std::optional<std::int64_t> preferred_engine_id;
    bool override_shape_enabled = false;
    bool is_batch_invariant = false;  // a row's bits do not depend on the rows beside it
    std::vector<TensorSpec> tensors;
    std::vector<NodeSpec> nodes;
    std::vector<Symbol> symbols;  // of the extents
    std::vector<Guard> guards;
    Extents integers;  // that each execution gives beside its shapes; only Python makes these
    bool operator==(const GraphSpec&) const = default;
};

enum class TensorRole : std::uint8_t { unused, input, runtime_scalar, constant, intermediate, output };

/// The role of each tensor, by index.
std::vector<TensorRole> tensor_roles(const GraphSpec& graph);

std::int64_t volume(const Dims& dims);

/// Row-major strides with no padding.
Dims packed_strides(const Dims& dims);

/// The least and greatest element offsets of a tensor that has elements.
struct OffsetRange {
    std::int64_t first = 0;
    std::int64_t last = 0;
};
OffsetRange offset_range(const Dims& dims, const Dims& strides);

/// How messages name a tensor: `tensor "x" (uid 3)`.
std::string describe(const TensorSpec& tensor);

/// `[2, 3]`
std::string describe(const Dims& dims);

}  // namespace hipfuse
