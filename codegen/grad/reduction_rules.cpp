// The gradients of reductions and scans.
#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/grad/rules.hpp"
#include "codegen/graph/coordinates.hpp"

namespace hipfuse::grad {
namespace {

using M = PointwiseMode;
using R = ReductionMode;

class Rows {
public:
    explicit Rows(const Site& at) : at_(at) {
        const Extents source = at.shape(at.x());
        const Extents result = at.shape(at.y());
        for (std::int64_t axis = 0; axis < std::ssize(source); ++axis) {
            if (result[axis] != 1 || source[axis] == 1) continue;
            axes_.push_back(axis);
            lengths_.push_back(source[axis]);
        }
    }

    Value length() const { return at_.builder.size(at_.builder.symbols().product(lengths_)); }
    Term reduce(R mode, Value x) const {
        return at_.term(at_.builder.reduce({mode}, x, axes_, true, at_.type(), at_.type()));
    }

    /// That of the forward pass if it has one, since a backward pass is handed that.
    Term mean() const {
        const auto is_mean = [&](const Step& step) {
            const auto* op = step.as<ReductionOp>();
            return op != nullptr && op->mode == R::AVG && step.inputs == at_.step.inputs &&
                   at_.shape({step.output}) == at_.shape(at_.y());
        };
        const auto found = std::ranges::find_if(at_.flow.steps, is_mean);
        return found != at_.flow.steps.end() ? at_.term({found->output}) : reduce(R::AVG, at_.x());
    }

    /// The elements that attain an extreme share its gradient.
    Term shared_among_ties(const Term& x) const {
        const Value is_it = attains(at_, x);
        return (at_.dy / reduce(R::ADD, is_it)).only(is_it);
    }

    static Value attains(const Site& at, const Term& x) {
        const Term own = at.term(at.builder.convert(x, at.builder.type(at.y())));
        return x.s.logic(M::LOGICAL_OR, own.equals(at.y()), own.apply(M::CMP_NEQ, own));
    }

private:
    const Site& at_;
    Dims axes_;
    Extents lengths_;
};

// A product's gradient divides by each element, so its zeros are set apart. A term with one of them as a
// factor is zero, and is there only for second derivatives. It is left out of the value.

Value product_gradient(const Site& at) {
    const Rows rows(at);
    const Term x = at.x();
    const Term is_zero = x.equals(0.0);
    const Term factors = at.term(x.s.where(is_zero, x.number(1), x));
    const Term others = at.dy * rows.reduce(R::MUL, factors) / factors;
    const Term other_zeros = rows.reduce(R::ADD, is_zero) - is_zero;
    const Term value = others.only(other_zeros.equals(0.0));
    const Term lone_zero = rows.reduce(R::ADD, x.only(is_zero)) - x.only(is_zero);
    return at.builder.redirect_gradient(value, {value + (others * lone_zero).only(other_zeros.equals(1.0))});
}

Term scan(const Site& at, R mode, Value x, std::int64_t axis) {
    return at.term(at.builder.scan({mode, axis}, at.whole(x), at.type(), at.type()));
}

/// Each element's sum with those after it.
Term sums_from_end(const Site& at, Value x, std::int64_t axis) {
    return at.term(flipped(at.builder, scan(at, R::ADD, flipped(at.builder, at.whole(x), axis), axis), axis));
}

Value running_product_gradient(const Site& at, std::int64_t axis) {
    const Term x = at.x();
    const Term is_zero = x.equals(0.0);
    const Term factors = at.term(x.s.where(is_zero, x.number(1), x));
    const Term zeros = scan(at, R::ADD, is_zero, axis);
    const Term weights = at.dy * scan(at, R::MUL, factors, axis);
    const auto later = [&](const Term& terms, double count) {
        return sums_from_end(at, terms.only(zeros.equals(count)), axis);
    };
    const Term value = at.term(x.s.where(is_zero, later(weights, 1), later(weights, 0) / factors));
    const Term vanishing = weights * scan(at, R::ADD, x.only(is_zero), axis);
    const Value rest =
        x.s.where(is_zero, later(vanishing, 2) - x * later(weights, 2), later(vanishing, 1) / factors);
    return at.builder.redirect_gradient(value, {value + rest});
}

}  // namespace

Value gradient_of(const Site& at, const ReductionOp& op, std::size_t /*input*/) {
    const Rows rows(at);
    const Term x = at.x();
    const Term y = at.y();
    switch (op.mode) {
        case R::ADD: return at.dy;
        case R::AVG: return at.dy / rows.length();
        case R::NORM1: return at.dy * x.sign();
        case R::NORM2: return (at.dy * (x / y)).unless(y.equals(0.0));
        case R::VAR: return (x - rows.mean()) * (at.dy * 2.0 / rows.length());
        case R::LOGSUMEXP: return at.dy * (x - y).apply(M::EXP);
        case R::MIN:
        case R::MAX: return rows.shared_among_ties(x);
        case R::AMAX: return rows.shared_among_ties(x.apply(M::ABS)) * x.sign();
        case R::MUL: return product_gradient(at);
        case R::MUL_NO_ZEROS: return (at.dy * y / x).unless(x.equals(0.0));
        case R::ARGMAX:
        case R::ARGMIN:
        case R::NOT_SET: break;
    }
    fail(ErrorCode::INVALID_VALUE, "a position has no gradient");
}

Value gradient_of(const Site& at, const ScanOp& op, std::size_t /*input*/) {
    if (op.mode == R::ADD) return sums_from_end(at, at.dy, op.axis);
    if (op.mode == R::MUL) return running_product_gradient(at, op.axis);
    // It goes to the last element that attained the extreme.
    const Extents shape = at.shape(at.y());
    const Coordinates math(at.builder, shape[op.axis]);
    const Value places =
        at.builder.select(Rows::attains(at, at.x()), math.along(shape, op.axis), math.number(0), math.type);
    const Value index = at.builder.scan({R::MAX, op.axis}, places, math.type, math.type);
    return scattered_sum(at, shape, op.axis, index, at.whole(at.dy));
}

}  // namespace hipfuse::grad
