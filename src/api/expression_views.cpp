// Expressions: views.
#include "codegen/graph/shape_inference.hpp"
#include "src/api/expression.hpp"
#include "src/model/linked_dims.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;

/// `make` is given the builder and the value of `x`, whose type the result keeps.
template <class Make>
Expr view(std::string_view function, const Expr& x, const Make& make) {
    const Call call(function, x);
    return call.expression(x.type(), [&](Builder& builder) { return make(builder, call.value(x)); });
}

}  // namespace

Expr reshape(const Expr& x, const Shape& shape) {
    return view("reshape", x, [&](Builder& builder, Value own) {
        return builder.reshape(own, carried_extents(builder.symbols(), builder.shape(own), shape));
    });
}

Expr broadcast_to(const Expr& x, const Shape& shape) {
    return view("broadcast_to", x, [&](Builder& builder, Value own) {
        return builder.broadcast_to(own, free_extents(builder.symbols(), shape));
    });
}

Expr permute(const Expr& x, const Shape& order) {
    return view("permute", x, [&](Builder& builder, Value own) { return builder.permute(own, order); });
}

Expr slice(const Expr& x, std::int64_t axis, std::optional<std::int64_t> start,
           std::optional<std::int64_t> stop, std::int64_t step) {
    return view("slice", x,
                [&](Builder& builder, Value own) { return builder.slice(own, axis, start, stop, step); });
}

std::pair<Expr, Expr> halves(const Expr& x, std::int64_t axis) {
    const auto half = [&](int which) {
        return view("halves", x, [&](Builder& builder, Value own) {
            const Extent length = builder.shape(own)[checked_axis(axis, x.shape())];
            if (builder.symbols().hint(length) % 2 != 0)
                reject("halves", "axis {} of the shape {} has an odd length", axis, describe(x.shape()));
            const Extent count = builder.symbols().divide(length, 2);
            return builder.slice(own, axis, count * which, count * (which + 1));
        });
    };
    return {half(0), half(1)};
}

Expr concat(const std::vector<Expr>& parts, std::int64_t axis) {
    if (parts.empty()) reject("concat", "takes at least one part");
    const Call call("concat", parts);
    const DataType type = common_type(parts);
    return call.expression(type, [&](Builder& builder) {
        DataType held = type;
        Builder::Values values;
        for (const Expr& part : parts) {
            values.push_back(call.value(part));
            if (builder.type(values.back()) != type) held = working_type(type);
        }
        return builder.concat(values, axis, held);
    });
}

}  // namespace hipfuse::ops
