// Expressions: the functions that go by name, and random numbers.
#include <array>
#include <variant>

#include "codegen/base/types.hpp"
#include "codegen/graph/random_numbers.hpp"
#include "src/api/expression.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;
using Distribution = Value (*)(Builder&, const Extents&, RandomKey, DataType);

RandomKey key_of(const Call& call, const Expr& seed, const Expr& offset) {
    return {call.value(seed, seed.type()), call.value(offset, offset.type())};
}

Expr draw_like(std::string_view function, Distribution distribution, const Expr& x, const Expr& seed,
               const Expr& offset) {
    const Call call(function, std::array{x, seed, offset});
    return call.expression(x.type(), [&](Builder& builder) {
        return distribution(builder, builder.shape(call.value(x)), key_of(call, seed, offset), x.type());
    });
}

}  // namespace

Expr trunc(const Expr& x) { return elementwise("trunc", {x}); }
Expr sign(const Expr& x) { return elementwise("sign", {x}); }
Expr signbit(const Expr& x) { return elementwise("signbit", {x}); }
Expr square(const Expr& x) { return elementwise("square", {x}); }
Expr cbrt(const Expr& x) { return elementwise("cbrt", {x}); }
Expr exp2(const Expr& x) { return elementwise("exp2", {x}); }
Expr log2(const Expr& x) { return elementwise("log2", {x}); }
Expr log10(const Expr& x) { return elementwise("log10", {x}); }
Expr asin(const Expr& x) { return elementwise("asin", {x}); }
Expr acos(const Expr& x) { return elementwise("acos", {x}); }
Expr atan(const Expr& x) { return elementwise("atan", {x}); }
Expr sinh(const Expr& x) { return elementwise("sinh", {x}); }
Expr cosh(const Expr& x) { return elementwise("cosh", {x}); }
Expr asinh(const Expr& x) { return elementwise("asinh", {x}); }
Expr acosh(const Expr& x) { return elementwise("acosh", {x}); }
Expr atanh(const Expr& x) { return elementwise("atanh", {x}); }
Expr erfc(const Expr& x) { return elementwise("erfc", {x}); }
Expr isnan(const Expr& x) { return elementwise("isnan", {x}); }
Expr isinf(const Expr& x) { return elementwise("isinf", {x}); }
Expr isfinite(const Expr& x) { return elementwise("isfinite", {x}); }
Expr floor_divide(const Expr& a, const Expr& b) { return elementwise("floor_divide", {a, b}); }
Expr remainder(const Expr& a, const Expr& b) { return elementwise("remainder", {a, b}); }
Expr atan2(const Expr& a, const Expr& b) { return elementwise("atan2", {a, b}); }
Expr hypot(const Expr& a, const Expr& b) { return elementwise("hypot", {a, b}); }
Expr copysign(const Expr& a, const Expr& b) { return elementwise("copysign", {a, b}); }
Expr nextafter(const Expr& a, const Expr& b) { return elementwise("nextafter", {a, b}); }
Expr logaddexp(const Expr& a, const Expr& b) { return elementwise("logaddexp", {a, b}); }

Expr lerp(const Expr& start, const Expr& end, const Expr& weight) {
    return elementwise("lerp", {start, end, weight});
}

Expr isclose(const Expr& a, const Expr& b, const Expr& relative, const Expr& absolute) {
    return elementwise("isclose", {a, b, relative, absolute});
}

Expr nan_to_num(const Expr& x, const Expr& nan, const std::optional<Expr>& positive,
                const std::optional<Expr>& negative) {
    if (!is_floating(x.type())) return x;
    const double largest = find_type(x.type())->largest;
    return elementwise("nan_to_num", {x, nan, positive.value_or(largest), negative.value_or(-largest)});
}

Expr uniform_like(const Expr& x, const Expr& seed, const Expr& offset) {
    return draw_like("uniform", random_uniform, x, seed, offset);
}

Expr normal_like(const Expr& x, const Expr& seed, const Expr& offset) {
    return draw_like("normal", random_normal, x, seed, offset);
}

Expr uniform(Graph& graph, const Shape& shape, const Expr& seed, const Expr& offset, DataType type) {
    return uniform_like(broadcast_to(constant(graph, 0, type), shape), seed, offset);
}

Expr normal(Graph& graph, const Shape& shape, const Expr& seed, const Expr& offset, DataType type) {
    return normal_like(broadcast_to(constant(graph, 0, type), shape), seed, offset);
}

Expr dropout(const Expr& x, const Expr& probability, const Expr& seed, const Expr& offset) {
    const auto is_probability = [](auto number) { return number >= 0 && number <= 1; };
    if (!probability.tensor() && !std::visit(is_probability, ExprAccess::number(probability)))
        reject("dropout", "the probability must be from 0 to 1");
    const Call call("dropout", std::array{x, probability, seed, offset});
    return call.expression(x.type(), [&](Builder& builder) {
        const Value value = call.value(x);
        return hipfuse::dropout(builder, value, call.value(probability, working_type(x.type())),
                                key_of(call, seed, offset), x.type());
    });
}

}  // namespace hipfuse::ops
