#pragma once

#include <cstdint>
#include <cstring>
#include <hipfuse/tensor_attributes.hpp>

namespace hipfuse {

/// Host memory for the value of a run-time scalar, in the scalar's own type. `execute` cannot tell what a
/// bare pointer points to, so a `float` given for a `DOUBLE` scalar would be misread.
class HIPFUSE_API ScalarValue {
public:
    /// Rounds to a floating type. An integer type takes only a number that it holds exactly.
    template <class Number, class = detail::IfScalar<Number>>
    Error assign(const TensorPtr& scalar, Number number) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &number, sizeof number);
        return assign_bits(scalar, detail::scalar_data_type<Number>, bits);
    }

    /// The pointer to give to `execute`.
    void* data() { return &bits_; }

private:
    Error assign_bits(const TensorPtr& scalar, DataType type, std::uint64_t bits);

    std::uint64_t bits_ = 0;
};

}  // namespace hipfuse
