// Expressions: gradients.
#include "codegen/base/types.hpp"
#include "codegen/grad/gradients.hpp"
#include "src/api/expression.hpp"

namespace hipfuse::ops {

using namespace detail;

std::vector<Expr> grad(const Expr& y, const std::vector<Expr>& values, const GradOptions& options) {
    std::vector<Expr> all = values;
    all.push_back(y);
    for (const Expr& each : all) {
        if (!each.tensor()) reject("grad", "takes tensors, not numbers");
        if (!is_floating(each.type()))
            reject("grad", "takes floating values, not one of {}", find_type(each.type())->name);
    }
    if (!options.seed && volume(y.shape()) != 1)
        reject("grad", "a result of the shape {} needs a seed", describe(y.shape()));
    const Expr seed = options.seed.value_or(1.0);
    all.push_back(seed);
    const Call call("grad", all);
    if (GraphAccess::has_objects(call.graph()))
        reject("grad", "cannot see through nodes made with Graph's own methods; add those afterwards");

    const Builder::Values found = call.build([&](Builder& builder) {
        Builder::Values variables;
        for (const Expr& value : values) variables.push_back(call.value(value));
        const auto gradients =
            grad::gradients(builder, {{call.value(y), call.value(seed, working_type(y.type()))}}, variables,
                            {.is_deterministic = options.is_deterministic});
        Builder::Values results;
        for (std::size_t id = 0; id < values.size(); ++id) {
            const DataType type = working_type(values[id].type());
            const Value own = gradients[id] ? *gradients[id] : builder.literal(0.0, type);
            results.push_back(builder.broadcast_to(builder.convert(own, type), builder.shape(variables[id])));
        }
        return results;
    });
    std::vector<Expr> gradients;
    for (std::size_t id = 0; id < values.size(); ++id)
        gradients.push_back(ExprAccess::make(call.graph(), found[id], values[id].type(), false));
    return gradients;
}

Expr stop_gradient(const Expr& x) {
    if (!x.tensor()) return x;
    const Call call("stop_gradient", x);
    return call.expression(
        x.type(), [&](Builder& builder) { return builder.redirect_gradient(call.value(x), {}); },
        x.is_weak());
}

}  // namespace hipfuse::ops
