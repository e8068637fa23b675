#include "codegen/kernel/size.hpp"

#include <numeric>
#include <utility>

namespace hipfuse {

Size Size::runtime(Extent exact, std::int64_t value, std::int64_t bound, std::int64_t multiple) {
    Size size(value);
    if (exact.is_constant()) return size;
    size.exact = std::move(exact);
    size.bound = bound;
    size.multiple = multiple;
    size.is_runtime = true;
    return size;
}

Size operator*(const Size& a, const Size& b) {
    if (!a.is_runtime && !b.is_runtime) return a.value * b.value;
    return Size::runtime(a.exact * b.exact, a.value * b.value, a.bound * b.bound, a.multiple * b.multiple);
}

Size operator+(const Size& a, const Size& b) {
    if (!a.is_runtime && !b.is_runtime) return a.value + b.value;
    return Size::runtime(a.exact + b.exact, a.value + b.value, a.bound + b.bound,
                         std::gcd(a.multiple, b.multiple));
}

}  // namespace hipfuse
