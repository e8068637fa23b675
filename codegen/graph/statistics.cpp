#include "codegen/graph/statistics.hpp"

#include <limits>

namespace hipfuse {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using Value = Builder::Value;

class Arithmetic {
public:
    Arithmetic(Builder& builder, DataType type) : builder_(builder), type_(type) {}

    Value operator()(M mode, const Builder::Values& operands) const {
        return builder_.pointwise({mode}, operands, type_, type_);
    }
    Value number(double value) const { return builder_.literal(value, type_); }

    /// Zero in place of a difference that is no more than the error of the sum that it came from.
    Value without_noise(Value difference, Value sum) const {
        const Arithmetic& of = *this;
        const Value noise = of(M::MUL, {of(M::ABS, {sum}), number(type_ == DataType::DOUBLE ? 1e-13 : 1e-5)});
        const Value is_noise = of(M::CMP_LT, {of(M::ABS, {difference}), noise});
        return builder_.select(is_noise, number(0), difference, type_);
    }

private:
    Builder& builder_;
    DataType type_;
};

}  // namespace

Value variance(Builder& builder, Value x, const Dims& axes, bool keeps_axes, double correction,
               DataType type) {
    const Value plain = builder.reduce({R::VAR}, x, axes, keeps_axes, type, type);
    if (correction == 0) return plain;
    const Extents shape = builder.shape(x);
    Extents lengths;
    for (const std::int64_t axis : axes) lengths.push_back(shape[axis < 0 ? axis + std::ssize(shape) : axis]);
    const Arithmetic of(builder, type);
    const Value count = builder.size(builder.symbols().product(lengths));
    const Value freedom = of(M::MAX, {of(M::SUB, {count, of.number(correction)}), of.number(0)});
    return of(M::MUL, {plain, of(M::DIV, {count, freedom})});
}

Centred centre(Builder& builder, Value x, const Dims& axes, DataType type) {
    const Arithmetic of(builder, type);
    const auto average = [&](Value terms) { return builder.reduce({R::AVG}, terms, axes, true, type, type); };

    // The first round need only come near the mean. Scaled down, its sum cannot overflow.
    const Value rough = of(M::MUL, {average(of(M::MUL, {x, of.number(0x1p-32)})), of.number(0x1p32)});
    const Value gaps = of(M::SUB, {x, rough});
    const Value shift = average(gaps);
    const Value squares = average(of(M::MUL, {gaps, gaps}));

    const Value mean = of(M::ADD, {rough, shift});
    const Value rest = of.without_noise(of(M::SUB, {shift, of(M::SUB, {mean, rough})}), shift);
    const Value spread = of.without_noise(of(M::SUB, {squares, of(M::MUL, {shift, shift})}), squares);
    const Value has_overflowed = of(M::CMP_EQ, {squares, of.number(std::numeric_limits<double>::infinity())});
    const Value deviations = of(M::SUB, {of(M::SUB, {x, mean}), rest});
    const Value bounded = builder.select(has_overflowed, squares, of(M::MAX, {spread, of.number(0)}), type);

    // The corrections have no gradient, but would cost rounds of sums to find that out.
    constexpr auto node = StandIn::Form::node;
    return {builder.standing_for(deviations, node, PointwiseOp{M::SUB}, {x, mean}),
            builder.standing_for(mean, node, ReductionOp{R::AVG}, {x}),
            builder.standing_for(bounded, node, ReductionOp{R::VAR}, {x})};
}

}  // namespace hipfuse
