#pragma once

#include <optional>
#include <vector>

#include "codegen/program/binding.hpp"

namespace hipfuse {

/// Whether a kernel's store may go to memory that the kernel reads at the same points.
InPlace in_place_rule(const Kernel& kernel, const BoundKernel& bound, int operand);

/// Whether any load of a kernel reaches memory by another way than some store does.
bool has_crossing_windows(const Kernel& kernel);

/// The geometry with the values that its sizes have at other shapes of its class.
Geometry at_values(Geometry geometry, std::span<const std::int64_t> values);

/// The buffers that a store must not share even so: were they laid out as its own, some element would be
/// written at one point and read at another. The geometry is needed only if windows cross.
std::vector<int> read_elsewhere(const Kernel& kernel, const std::optional<Geometry>& geometry,
                                const Variant& variant, int operand);

}  // namespace hipfuse
