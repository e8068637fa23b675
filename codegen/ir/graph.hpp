#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "codegen/ir/window.hpp"

// The compiler's graph. Every conversion is a value of its own, so rounding cannot depend on where fusion
// cuts. All shapes have one rank: they are aligned at the right, and axis 0 is kept free to count the partial
// results of a split reduction. Views are gone: they are the windows of loads and outputs.
namespace hipfuse::ir {

using AxisMask = std::uint32_t;

constexpr bool has_axis(AxisMask mask, std::size_t axis) { return ((mask >> axis) & 1U) != 0; }

struct Dim {
    Extent length = 1;
    int partials = -1;  // names a count of partial results, which stands in for the length
    auto operator<=>(const Dim&) const = default;

    bool is_unit() const { return partials < 0 && length.is_constant() && length.constant() == 1; }
};
using Shape = std::vector<Dim>;

AxisMask varying_axes(const Shape& shape);
Extent volume(const Shape& shape);

/// The shape with these axes reduced to 1.
Shape without(Shape shape, AxisMask axes);

/// The window that gives each axis its own coordinate.
Window whole_window(const Shape& shape);

/// Whether `shape` broadcasts to `domain`.
bool fits(const Shape& shape, const Shape& domain);

enum class Op : std::uint8_t {
    load,     // operands: the indices of its window, all in range
    index,    // the coordinate along an axis; or with a border, that of its window, folded into `length`
    scalar,   // a kernel argument
    literal,  // a number in the source
    convert,
    mode,     // operands, then any parameters
    select,   // mask, then the two sides
    reduce,   // by ADD, MUL, MIN or MAX, of the elements and the identity; or by a reducer, of its fields
    partial,  // a reduce that leaves one result per group
    scan,     // by ADD, MUL, MIN or MAX along one axis, of the elements and the identity
    // What an output stores by index. operands: the value and the index, which may be out of range. With a
    // mode, the value is combined with what memory holds.
    scatter,
};

/// The fields after `operands` each serve the ops that they name, and keep their defaults in any other.
struct Instruction {
    Op op = Op::literal;
    DataType type = DataType::FLOAT;
    PointwiseMode mode = PointwiseMode::NOT_SET;
    std::vector<int> operands;
    DataType cast_from = DataType::NOT_SET;  // of BITCAST: the type whose bits are meant
    bool is_rough = false;                   // of EXP: it may lose a rounding for each unit of its operand
    bool has_board = false;                  // of reduce and scan: a further operand, the load of a board
    int buffer = -1;                         // of a load or a scatter: the tensor or spill
    int axis = -1;                           // of an index
    int slot = -1;                           // of a scalar: its place among the scalars
    std::int64_t bits = 0;                   // of a literal, in the register type
    AxisMask reduced = 0;                    // of reduce, partial and scan
    AxisMask host_axes = 0;                  // of a partial: the row axes of another kernel that hosts it
    int window = -1;                         // of a load, unless it reads a tensor axis for axis
    Extents index_extents;                   // of load and scatter: the range of each index
    int round = 0;                           // of a scatter: it waits for the buffer's stores of lower rounds
    PadMode border = PadMode::NOT_SET;       // of an index. A boolean one says whether no folding is needed
    Extent length;                           // of an index with a border
    ReductionMode reducer = ReductionMode::NOT_SET;  // of a reduce or partial with several fields
    // Such a reduction, the leader, gives its field 0. Each other field is a follower: a value with the same
    // op, whose one operand is the leader.
    int field = 0;
    auto operator<=>(const Instruction&) const = default;

    /// A scan counts as one: it too imposes a row on its kernel, and is never computed again.
    bool is_reduction() const { return op == Op::reduce || op == Op::partial || op == Op::scan; }
    bool has_border() const { return border != PadMode::NOT_SET; }
    bool has_fields() const { return reducer != ReductionMode::NOT_SET; }
    bool is_follower() const { return field > 0; }
    /// The operands that a reduction takes from each element.
    std::span<const int> terms() const {
        return std::span(operands).first(is_follower()  ? 0
                                         : has_fields() ? operands.size() - (has_board ? 1 : 0)
                                                        : 1);
    }
};

/// A rough count of machine instructions per element.
int cost_of(const Instruction& instruction);

struct Value : Instruction {
    int shape = 0;   // has only the axes that the value can vary over
    int domain = 0;  // of reduce, partial and scan: the shape that is reduced
    int node = -1;   // the user's node that it comes from

    const Instruction& instruction() const { return *this; }
};

/// A constant's bits, a tensor that the host reads on each execution, or a number that follows the shapes.
struct Scalar {
    int tensor = -1;
    std::uint64_t bits = 0;
    bool is_fault_code = false;  // the bits are 1 more than the place of a node
    std::optional<Extent> size;

    bool operator==(const Scalar&) const = default;
};

/// A store to all or part of a buffer.
struct Output {
    int tensor = 0;  // or spill
    int value = 0;
    int node = 0;
    int shape = 0;         // the points that are stored
    int window = -1;       // unless it writes a tensor axis for axis
    bool is_base = false;  // a scatter then writes over it
};

/// A buffer of one axis in the workspace, for a view that cannot fuse. Spills are numbered after the tensors.
struct Spill {
    DataType type = DataType::FLOAT;
    Extent elements;
    int node = 0;  // whose result it holds
    int reader = 0;
    std::string_view why;    // what the reader does
    bool is_status = false;  // not in the workspace: the word in which the host looks for a fault's code
    bool is_board = false;   // cleared before all stages, so that no kernel moves for its sake
};

struct Graph {
    std::vector<Value> values;    // operands come before their users
    std::vector<Output> outputs;  // those of a spill come before any that needs it
    std::vector<Spill> spills;
    std::vector<Scalar> scalars;
    std::vector<int> tensor_shapes;  // by tensor
    std::vector<int> node_results;   // by node, its value; -1 if nothing needs it
    Symbols symbols;                 // with the guards that this form of the graph relies on
    int partial_counts = 0;

    int intern(const Shape& shape);
    int intern(const Window& window);
    const Window& window(int id) const { return windows_[id]; }
    Window window_of(int load) const;
    /// The spill that a buffer is, or null.
    const Spill* find_spill(std::int64_t buffer) const;
    /// Whether a buffer matters only if the graph itself reads it.
    bool is_temporary(int buffer) const {
        return find_spill(buffer) != nullptr && !find_spill(buffer)->is_status;
    }
    std::int64_t most_points(const Shape& shape) const { return symbols.most(volume(shape)); }
    const Shape& shape(int id) const { return shapes_[id]; }
    const Shape& shape_of(int value) const { return shapes_[values[value].shape]; }

private:
    std::vector<Shape> shapes_;
    std::map<Shape, int> shape_ids_;
    std::vector<Window> windows_;
    std::map<Window, int> window_ids_;
};

/// Whether any kernel can have this value for next to nothing: a load, an index or a scalar.
bool is_leaf(const Graph& graph, int value);

}  // namespace hipfuse::ir
