#pragma once

#include "codegen/graph/builder.hpp"

// Composites that read an array at shifted places, with no copy.
namespace hipfuse {

struct PadWidth {
    Extent before;  // a negative width crops
    Extent after;
};

/// One width for each axis. The fill of the mode CONSTANT is a scalar, by default zero.
Builder::Value pad(Builder& builder, Builder::Value x, std::span<const PadWidth> widths, PadMode mode,
                   std::optional<Builder::Value> fill = {});

/// Moves each element `shift` places on, and those that leave the axis to its other end.
Builder::Value roll(Builder& builder, Builder::Value x, const Extent& shift, std::int64_t axis);

/// Zeroes the last two axes above, or below, the diagonal that starts in column `diagonal`.
Builder::Value tril(Builder& builder, Builder::Value x, const Extent& diagonal = 0);
Builder::Value triu(Builder& builder, Builder::Value x, const Extent& diagonal = 0);

/// The base, in its type, with the values in place of a slice. They broadcast to that slice's shape.
Builder::Value assign_slice(Builder& builder, Builder::Value base, std::span<const AxisSlice> slices,
                            Builder::Value values);

}  // namespace hipfuse
