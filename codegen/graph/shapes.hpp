#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/graph/graph_spec.hpp"

// Shapes that are given at run time.
namespace hipfuse {

/// The tensors that an execution gives a pointer for: inputs, run-time scalars and outputs, in the graph's
/// order. A place in this list is a position.
std::vector<int> parameters_of(const GraphSpec& graph);

/// Whether every symbol has a greatest value, as in hipDNN, where the declared dims are the maxima.
bool is_bounded(const GraphSpec& graph);

/// A caller's dims and strides for one position. Without strides, it is packed wherever it was declared so.
struct GivenLayout {
    std::span<const std::int64_t> dims;
    std::span<const std::int64_t> strides;
};
using GivenLayouts = std::span<const std::optional<GivenLayout>>;

/// The shapes of one execution, known to fit the graph.
struct Shapes {
    Dims values;                        // by symbol
    std::vector<TensorLayout> layouts;  // by position
};

struct VaryingDim {
    int position = 0;
    std::int64_t axis = 0;
};

/// Finds a graph's symbols in the shapes of an execution. The graph must outlive it.
class ShapeMatcher {
public:
    /// An axis that may be longer than 1.
    struct Axis {
        int axis = 0;
        int inner = -1;  // the axis whose whole length one step along this one passes, as declared
    };

    explicit ShapeMatcher(const GraphSpec& graph);

    const std::vector<int>& parameters() const { return parameters_; }
    const TensorSpec& tensor(std::size_t position) const { return graph_.tensors[parameters_[position]]; }
    bool is_output(std::size_t position) const { return is_output_[position]; }
    /// By their declared strides, fastest first.
    const std::vector<Axis>& axes(std::size_t position) const { return axes_[position]; }

    /// An input that is not given has its declared shape. An output that is not given follows the others, and
    /// is packed wherever it was declared so. Without `integers`, those keep their hints.
    Shapes match(GivenLayouts given, std::span<const std::int64_t> integers = {}) const;
    /// Gives nothing where the dims or the integers do not fit.
    std::optional<Shapes> try_match(GivenLayouts given, std::span<const std::int64_t> integers) const;
    /// The shapes for these values of the symbols, if the graph allows them. Strides are packed again, or
    /// stay.
    std::optional<Shapes> at(Dims values, bool repacks) const;
    Shapes declared() const;

    /// The symbols of these dims, each once.
    std::vector<int> symbols_of(std::span<const VaryingDim> dims) const;

private:
    /// A given number is `factor` x the symbol + `rest`, both of which are known by then.
    struct Solution {
        int symbol = 0;
        int position = -1;  // or none, for an integer
        int axis = 0;
        Extent factor;
        Extent rest;
    };
    struct Mismatch {
        int position = -1;  // or none, for an integer, a bound or a guard
        int axis = -1;      // or none, for the dims as a whole
    };

    void find_solutions();
    bool solve_from(const Extent& extent, int position, int axis, std::vector<bool>& is_solved);
    std::optional<Mismatch> find_values(GivenLayouts given, std::span<const std::int64_t> integers,
                                        Dims& values) const;
    bool allows(const Dims& values) const;
    bool fits_declaration(std::size_t position, std::span<const std::int64_t> dims) const;
    TensorLayout layout_at(std::size_t position, const Dims& values, bool repacks) const;
    Shapes complete(GivenLayouts given, Dims values) const;
    [[noreturn]] void refuse(const Mismatch& mismatch, GivenLayouts given, const Dims& values) const;
    void check_variable(std::size_t position, std::size_t axis) const;

    const GraphSpec& graph_;
    bool is_bounded_;
    std::vector<int> parameters_;
    std::vector<bool> is_output_;
    std::vector<Extents> shapes_;
    std::vector<std::vector<Axis>> axes_;
    std::vector<Solution> solutions_;
    Dims hints_;
};

}  // namespace hipfuse
