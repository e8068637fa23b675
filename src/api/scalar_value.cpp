#include <hipfuse/scalar_value.hpp>

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "src/api/guarded.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse {

Error ScalarValue::assign_bits(const TensorPtr& scalar, DataType type, std::uint64_t bits) {
    return guarded([&] {
        if (!scalar) fail(ErrorCode::INVALID_VALUE, "the scalar is null");
        const TensorSpec tensor = lower_tensor(*scalar);
        if (!tensor.is_runtime_scalar)
            fail(ErrorCode::INVALID_VALUE, "{} is not a run-time scalar", describe(tensor));
        check_tensor(
            {.uid = tensor.uid, .name = tensor.name, .type = tensor.type, .dims = {1}, .strides = {1}});
        const Constant given{type, bits};
        const Constant held = converted(given, tensor.type);
        if (!is_floating(tensor.type) && value_of(held) != value_of(given)) {
            fail(ErrorCode::INVALID_VALUE, "{} has the type {}, which does not hold {}", describe(tensor),
                 find_type(tensor.type)->name, value_of(given));
        }
        bits_ = held.bits;
    });
}

}  // namespace hipfuse
