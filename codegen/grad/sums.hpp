#pragma once

#include "codegen/grad/flow.hpp"

namespace hipfuse::grad {

/// Sums gradients over the axes that a value was broadcast along. A sum of terms that are all alike, or all
/// zero but for one, is no reduction; so the gradient of a cross-entropy is one sweep.
class Sums {
public:
    explicit Sums(Builder& builder)
        : builder_(builder), producers_(builder), first_own_(std::ssize(builder.graph().tensors)) {}

    const Producers& producers() const { return producers_; }

    /// `x` broadcasts to `whole`, and the result to `part`. It is added in `type`.
    Value down_to(Value x, const Extents& whole, const Extents& part, DataType type) const;

    /// If an integer tensor only holds each element's position along one of its axes, that axis.
    std::optional<std::int64_t> counted_axis(int tensor) const;

private:
    /// An axis is counted from the last, which is 1.
    struct Line {
        std::int64_t back = 0;
        Extent length;
        DataType type = DataType::NOT_SET;
        int depth = 0;
    };

    bool is_uniform(int tensor, const Line& line) const;
    bool is_literal(int tensor, int number) const;
    std::optional<Value> closed(int tensor, Line line) const;
    std::optional<Value> closed_pointwise(const NodeSpec& node, PointwiseMode mode, const Line& line) const;
    std::optional<Value> closed_view(const NodeSpec& node, Line line) const;

    Builder& builder_;
    Producers producers_;
    std::int64_t first_own_;  // the tensors before it are the forward pass's
};

/// The value with axes of length 1 in front, or without them.
Value with_rank(Builder& builder, Value x, std::size_t rank);

}  // namespace hipfuse::grad
