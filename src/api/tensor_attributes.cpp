#include <algorithm>
#include <hipfuse/tensor_attributes.hpp>

#include "codegen/graph/tensor_rules.hpp"
#include "src/api/guarded.hpp"
#include "src/api/lowering.hpp"

namespace hipfuse {

std::int64_t TensorAttributes::get_volume() const {
    if (std::ranges::find(dims_, 0) != dims_.end()) return 0;
    std::int64_t product = 1;
    for (const std::int64_t dim : dims_) {
        if (__builtin_mul_overflow(product, dim, &product)) return -1;
    }
    return product;
}

Error TensorAttributes::validate() const {
    return guarded([&] { check_tensor_complete(lower_tensor(*this)); });
}

bool TensorAttributes::logicallyEquals(const TensorAttributes& other) const {
    const auto anonymous = [](const TensorAttributes& tensor) {
        TensorSpec spec = lower_tensor(tensor);
        spec.uid = 0;
        spec.name.clear();
        return spec;
    };
    return anonymous(*this) == anonymous(other);
}

}  // namespace hipfuse
