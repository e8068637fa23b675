#pragma once

#include "codegen/graph/builder.hpp"

// Composites of reductions. Each computes in `type`, which is float or double, and gives that type.
namespace hipfuse {

/// The sum of the squared deviations over the count less `correction`, which is taken as 0 if it is negative.
Builder::Value variance(Builder& builder, Builder::Value x, const Dims& axes, bool keeps_axes,
                        double correction, DataType type);

/// What a norm needs. The mean and the variance, which divides by the count, keep their axes.
struct Centred {
    Builder::Value deviations;
    Builder::Value mean;
    Builder::Value variance;
};

/// In two rounds of sums, like the plain formula. But the error of the deviations follows their spread, not
/// the mean, and those of equal values are 0.
Centred centre(Builder& builder, Builder::Value x, const Dims& axes, DataType type);

}  // namespace hipfuse
