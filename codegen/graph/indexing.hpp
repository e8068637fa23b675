#pragma once

#include <hipfuse/scatter_options.hpp>

#include "codegen/graph/builder.hpp"

// Indexing by arrays, as composites of gathers and scatters. An index may be of any integer type. Except in
// `scatter_onto`, a negative one counts from the end.
namespace hipfuse {

/// The index's shape takes the place of the axis.
Builder::Value take(Builder& builder, Builder::Value x, Builder::Value index, std::int64_t axis,
                    OutOfRange out_of_range = OutOfRange::ERROR);

/// The index has the rank of `x`, and the other axes broadcast.
Builder::Value take_along_axis(Builder& builder, Builder::Value x, Builder::Value index, std::int64_t axis,
                               OutOfRange out_of_range = OutOfRange::ERROR);

/// NumPy's `x[:, i, j]`: one index for each of the axes, which rise. The shape that the indices broadcast to
/// takes the place of those axes if they are neighbours, and otherwise comes first.
Builder::Value index_by(Builder& builder, Builder::Value x, const Builder::Values& indices, const Dims& axes,
                        OutOfRange out_of_range = OutOfRange::ERROR);

// Each gives the base, in its type, with the values written where the function named would read them. They
// broadcast to that result's shape.

/// `Builder::gather`
Builder::Value scatter_onto(Builder& builder, Builder::Value base, Builder::Value index,
                            Builder::Value values, std::int64_t axis, const ScatterOptions& options = {});

/// `take_along_axis`
Builder::Value put_along_axis(Builder& builder, Builder::Value base, Builder::Value index,
                              Builder::Value values, std::int64_t axis, const ScatterOptions& options = {});

/// `index_by`
Builder::Value index_put(Builder& builder, Builder::Value base, const Builder::Values& indices,
                         const Dims& axes, Builder::Value values, const ScatterOptions& options = {});

}  // namespace hipfuse
