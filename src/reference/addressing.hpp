#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/interval.hpp"

namespace hipfuse::reference {

/// A place from which an element of a view, a gather, a scatter or a pad may come.
struct Pick {
    enum class Kind : std::uint8_t { input, zero, untouched, anything };
    std::int64_t element = 0;  // of the node's output; like `index`, in row-major order
    Kind kind = Kind::input;
    int slot = 0;  // of the node's inputs
    std::int64_t index = 0;
};

/// Where some elements of an addressing node come from, worked out one coordinate at a time.
class Addressing {
public:
    Addressing(const GraphSpec& graph, const NodeSpec& node) : graph_(graph), node_(node) {}

    /// The elements of the index tensor that decide it. None for a view.
    std::vector<std::int64_t> indices_needed(std::span<const std::int64_t> elements) const;

    /// At least one for each element, in their order. `values` are those of `needed`, which is what
    /// indices_needed gave. An index that is not known exactly leaves several, as does one that breaks
    /// a promise to be unique. Those of a scatter that combines are all of its terms, the base first.
    std::vector<Pick> picks(std::span<const std::int64_t> elements, std::span<const std::int64_t> needed,
                            std::span<const Interval> values) const;

private:
    const Dims& dims_of(std::size_t slot) const { return graph_.tensors[node_.inputs[slot]].dims; }
    const Dims& output_dims() const { return graph_.tensors[node_.output].dims; }
    Pick viewed(std::int64_t element) const;
    Pick padded(std::int64_t element) const;
    std::vector<Pick> gathered(std::span<const std::int64_t> elements,
                               std::span<const Interval> values) const;
    std::vector<Pick> scattered(std::span<const std::int64_t> elements, std::span<const std::int64_t> needed,
                                std::span<const Interval> values) const;

    const GraphSpec& graph_;
    const NodeSpec& node_;
};

/// The coordinates of a row-major index.
Dims coordinates_of(std::int64_t index, Dims dims);

/// The number of places that the index of a gather or a scatter can name.
std::int64_t indexed_length(const GraphSpec& graph, const NodeSpec& node);

/// Whether a node may give other bits on each run.
bool may_vary(const NodeSpec& node);

/// For each tensor, whether it is the target of a scatter that has no base.
std::vector<bool> scatter_targets(const GraphSpec& graph);

}  // namespace hipfuse::reference
