// Expressions: reductions and scans.
#include <numeric>

#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/statistics.hpp"
#include "src/api/expression.hpp"

namespace hipfuse::ops {
namespace {

using namespace detail;
using R = ReductionMode;
using T = DataType;

T reduced_type(ReductionMode mode, T type) {
    if (is_floating(type) || mode == ReductionMode::MIN || mode == ReductionMode::MAX) return type;
    if (!allows_compute_type(find_mode(mode)->domain, T::INT64)) return T::FLOAT;
    return type == T::UINT64 ? type : T::INT64;
}

T compute_type(T type) { return type == T::BOOLEAN ? type : working_type(type); }

/// Converting to a byte or a boolean brings the identity of an empty MIN or MAX into its range.
T held_type(T type) { return is_floating(type) ? working_type(type) : type; }

Shape listed(const Axes& axes, const Expr& x) {
    Shape all(x.shape().size());
    std::iota(all.begin(), all.end(), 0);
    return axes.list.value_or(all);
}

std::string function_name(R mode, std::string_view kind) {
    if (find_mode(mode) == nullptr) reject(kind, "{} is not a mode", static_cast<int>(mode));
    return fmt::format("{} {}", find_mode(mode)->name, kind);
}

}  // namespace

Expr reduction(R mode, const Expr& x, const Axes& axes, bool keep) {
    const std::string function = function_name(mode, "reduction");
    const Call call(function, x);
    const bool gives_index = find_mode(mode)->gives_index;
    const T type = gives_index ? T::INT64 : reduced_type(mode, x.type());
    return call.expression(type, [&](Builder& builder) {
        return builder.reduce({mode}, call.value(x), listed(axes, x), keep,
                              compute_type(gives_index ? x.type() : type), held_type(type));
    });
}

Expr sum(const Expr& x, const Axes& axes, bool keep) { return reduction(R::ADD, x, axes, keep); }
Expr mean(const Expr& x, const Axes& axes, bool keep) { return reduction(R::AVG, x, axes, keep); }
Expr max(const Expr& x, const Axes& axes, bool keep) { return reduction(R::MAX, x, axes, keep); }
Expr min(const Expr& x, const Axes& axes, bool keep) { return reduction(R::MIN, x, axes, keep); }
Expr argmax(const Expr& x, const Axes& axes, bool keep) { return reduction(R::ARGMAX, x, axes, keep); }
Expr argmin(const Expr& x, const Axes& axes, bool keep) { return reduction(R::ARGMIN, x, axes, keep); }
Expr logsumexp(const Expr& x, const Axes& axes, bool keep) { return reduction(R::LOGSUMEXP, x, axes, keep); }

Expr var(const Expr& x, const Axes& axes, bool keep, double correction) {
    const Call call("var", x);
    const T type = reduced_type(R::VAR, x.type());
    return call.expression(type, [&](Builder& builder) {
        return variance(builder, call.value(x), listed(axes, x), keep, correction, working_type(type));
    });
}

Expr scan(R mode, const Expr& x, std::int64_t axis) {
    const std::string function = function_name(mode, "scan");
    const Call call(function, x);
    const T type = reduced_type(mode, x.type());
    return call.expression(type, [&](Builder& builder) {
        return builder.scan({mode, axis}, call.value(x), compute_type(type), held_type(type));
    });
}

Expr cumsum(const Expr& x, std::int64_t axis) { return scan(R::ADD, x, axis); }
Expr cumprod(const Expr& x, std::int64_t axis) { return scan(R::MUL, x, axis); }
Expr cummax(const Expr& x, std::int64_t axis) { return scan(R::MAX, x, axis); }
Expr cummin(const Expr& x, std::int64_t axis) { return scan(R::MIN, x, axis); }

}  // namespace hipfuse::ops
