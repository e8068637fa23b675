#pragma once

#include <unordered_map>

#include "codegen/graph/shapes.hpp"

namespace hipfuse {

/// Checks shapes that are given at run time against a resolved graph, which must outlive it.
class ShapeRules {
public:
    ShapeRules(const GraphSpec& graph, const DimSymbols& symbols);

    /// An input or output that is not listed has its declared shape.
    Shapes resolve(const ShapeOverrides& overrides) const;

    /// The symbols of these dims, each once.
    std::vector<int> symbols_of(std::span<const VaryingDim> dims) const;

private:
    int find(std::int64_t uid) const;
    void check_variable(int tensor, std::size_t axis) const;
    void check_alone(int tensor, const TensorLayout& layout) const;

    const GraphSpec& graph_;
    const DimSymbols& symbols_;
    std::vector<TensorRole> roles_;
    std::unordered_map<std::int64_t, int> by_uid_;
};

}  // namespace hipfuse
