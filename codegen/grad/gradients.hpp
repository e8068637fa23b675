#pragma once

#include <optional>
#include <vector>

#include "codegen/graph/builder.hpp"

// Reverse-mode differentiation. It adds ordinary nodes, so a gradient has gradients too.
namespace hipfuse::grad {

struct Options {
    /// As in PyTorch, every value that a scatter writes to a place gets its gradient, and not only the last.
    bool credits_overwritten = false;
    /// For the sums that a gather's gradient scatters.
    bool is_deterministic = false;
};

struct Seed {
    Builder::Value result;
    Builder::Value gradient;  // broadcasts to the result
};

/// The gradient for each variable, in its shape and of some floating type. One that no result depends on gets
/// none. Only what leads to a variable is built, and rounding is passed through.
std::vector<std::optional<Builder::Value>> gradients(Builder& builder, const std::vector<Seed>& seeds,
                                                     const Builder::Values& variables,
                                                     const Options& options = {});

/// For each result, whether floating values lead to it from any variable, be it with a slope of 0.
std::vector<bool> depend_on(const Builder& builder, const Builder::Values& results,
                            const Builder::Values& variables);

}  // namespace hipfuse::grad
