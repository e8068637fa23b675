#pragma once

#include "codegen/base/program.hpp"
#include "codegen/kernel/kernel.hpp"
#include "codegen/schedule/variant.hpp"

namespace hipfuse {

/// What a kernel's parameter stands for.
struct Parameter {
    enum class Kind : std::uint8_t { operand, scalar, number, first_group, store_mask };
    Kind kind = Kind::operand;
    int index = 0;  // among those of its kind
    int bytes = 0;
    DataType type = DataType::NOT_SET;  // of a scalar
};

std::vector<Parameter> parameters_of(const Kernel& kernel, const Variant& variant);

/// The whole text of a kernel, for any back end.
KernelSource emit_kernel(const Kernel& kernel, const Variant& variant);

}  // namespace hipfuse
