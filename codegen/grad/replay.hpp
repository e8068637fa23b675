#pragma once

#include "codegen/grad/gradients.hpp"

// For a backward pass that is a graph of its own. It includes the forward graph again, with some values
// given, and whatever of that its gradients do not read is dead.
namespace hipfuse::grad {

/// What a forward pass must keep.
struct Needs {
    Builder::Values reductions;  // whose results the gradients read
    std::vector<bool> sources;   // that gradients of any order read
};

/// The sources are the values that the graph is taken to start from.
Needs needs_of(Builder builder, const Builder::Values& results, const Builder::Values& variables,
               const Builder::Values& sources, const Options& options);

/// The symbols that the graph's extents are written in.
Extents free_symbols(const Builder& builder);

struct Inclusion {
    Extents symbols;  // in the new graph, for each of `free_symbols`
    /// A tensor of the old graph, and its value in the new. One that has none must not be read.
    std::vector<std::pair<Builder::Value, std::optional<Builder::Value>>> given;
    /// Axes in front of the given values and the results, along which the graph is mapped. Such a copy loses
    /// its stand-ins, and so must not be differentiated.
    Extents batch;
    /// Else the copy checks no index, since its original has.
    bool checks_indices = false;
};

/// Copies what the wanted values need into another graph, and gives them. A reduction that is given keeps its
/// gradient.
Builder::Values include(Builder& builder, const Builder& from, const Inclusion& how,
                        const Builder::Values& wanted);

}  // namespace hipfuse::grad
