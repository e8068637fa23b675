#pragma once

#include <span>

#include "codegen/schedule/variant.hpp"

namespace hipfuse {

/// The lengths of the slowest axis among kernels that differ in little else. Given at run time, it leaves
/// them one text to compile.
struct Family {
    std::int64_t longest = 0;  // 0 for a kernel that is in none
    std::int64_t multiple = 0;
};

std::vector<Family> find_families(std::span<const Kernel> kernels, std::span<const Geometry> geometries);

/// The geometry that stands for a whole family. The length is symbol 0.
Geometry loosened(Geometry geometry, const Family& family);

/// Fills in the length of one member, which leaves the variant as it is.
void settle(Instance& instance, std::int64_t length);

}  // namespace hipfuse
