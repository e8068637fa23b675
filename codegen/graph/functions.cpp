#include "codegen/graph/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

using enum PointwiseMode;
using D = ComputeDomain;
using T = DataType;
using Value = Builder::Value;
using Values = Builder::Values;
using Form = StandIn::Form;

bool can_leave_range(PointwiseMode mode) {
    constexpr std::array modes{ABS, ADD,    ADD_SQUARE, BITWISE_NOT, DIV, MUL,
                               NEG, PHILOX, POW,        SHIFT_LEFT,  SUB};
    return std::ranges::find(modes, mode) != modes.end();
}

/// Whether a truncating division, which left this remainder, rounded up.
Value rounded_up(const Steps& s, Value rest, Value divisor) {
    const Value zero = s.number(0);
    return s.logic(LOGICAL_OR, s.logic(LOGICAL_AND, s(CMP_LT, {rest, zero}), s(CMP_GT, {divisor, zero})),
                   s.logic(LOGICAL_AND, s(CMP_GT, {rest, zero}), s(CMP_LT, {divisor, zero})));
}

Value remainder(const Steps& s, const Values& x) {
    const Value rest = s(MOD, x);
    const Value result = s.where(rounded_up(s, rest, x[1]), s(ADD, {rest, x[1]}), rest);
    if (is_floating(s.type))
        return s.builder.standing_for(s(COPYSIGN, {result, x[1]}), Form::node, PointwiseOp{IDENTITY},
                                      {result});
    return s.where(x[1], result, s.number(0));
}

// The floor of a rounded quotient would disagree with the remainder: 1 // 0.1 is 9.
Value floor_divide(const Steps& s, const Values& x) {
    const Value rest = s(MOD, x);
    const Value quotient = s(DIV, x);
    if (!is_floating(s.type)) return s(SUB, {quotient, rounded_up(s, rest, x[1])});
    const Value nearly_whole = s(SUB, {s(DIV, {s(SUB, {x[0], rest}), x[1]}), rounded_up(s, rest, x[1])});
    const Value below = s(FLOOR, {nearly_whole});
    const Value whole = s(ADD, {below, s(CMP_GT, {s(SUB, {nearly_whole, below}), s.number(0.5)})});
    return s.where(x[1], s(COPYSIGN, {whole, quotient}), quotient);
}

Value trunc(const Steps& s, const Values& x) {
    return is_floating(s.type) ? s(COPYSIGN, {s(FLOOR, {s(ABS, x)}), x[0]}) : s(FLOOR, x);
}

Value sign(const Steps& s, const Values& x) {
    const Value zero = s.number(0);
    const Value result = s(SUB, {s(CMP_GT, {x[0], zero}), s(CMP_LT, {x[0], zero})});
    return is_floating(s.type) ? s.where(s(CMP_EQ, {x[0], x[0]}), result, x[0]) : result;
}

Value signbit(const Steps& s, const Values& x) {
    return s(CMP_LT, {is_floating(s.type) ? s(COPYSIGN, {s.number(1), x[0]}) : x[0], s.number(0)});
}

Value isnan(const Steps& s, const Values& x) { return s(CMP_NEQ, {x[0], x[0]}); }

/// Compares the magnitude with infinity. A value that is held in float may still overflow its own type.
Value against_infinity(const Steps& s, PointwiseMode comparison, Value x) {
    const Steps floating{s.builder, is_floating(s.type) ? s.type : T::FLOAT};
    return floating(comparison,
                    {floating(ABS, {s.builder.convert(x, floating.type)}), floating.number(HUGE_VAL)});
}

Value isinf(const Steps& s, const Values& x) { return against_infinity(s, CMP_EQ, x[0]); }
Value isfinite(const Steps& s, const Values& x) { return against_infinity(s, CMP_LT, x[0]); }

Value isclose(const Steps& s, const Values& x) {
    const Value allowed = s(ADD, {x[3], s(MUL, {x[2], s(ABS, {x[1]})})});
    const Value is_near = s(CMP_LE, {s(ABS, {s(SUB, {x[0], x[1]})}), allowed});
    return s.logic(LOGICAL_OR, s(CMP_EQ, {x[0], x[1]}), s.logic(LOGICAL_AND, is_near, isfinite(s, {x[1]})));
}

Value nan_to_num(const Steps& s, const Values& x) {
    const Value limit = s.where(s(CMP_GT, {x[0], s.number(0)}), x[2], x[3]);
    return s.where(isnan(s, x), x[1], s.where(isinf(s, x), limit, x[0]));
}

/// From the nearer end, so that the weights 0 and 1 give the ends exactly.
Value lerp(const Steps& s, const Values& x) {
    const Value is_near_start = s(CMP_LT, {s(ABS, {x[2]}), s.number(0.5)});
    const Value weight = s.where(is_near_start, x[2], s(SUB, {x[2], s.number(1)}));
    return s(ADD, {s.where(is_near_start, x[0], x[1]), s(MUL, {weight, s(SUB, {x[1], x[0]})})});
}

Value logaddexp(const Steps& s, const Values& x) {
    const Value excess = s(LOG1P, {s(EXP, {s(NEG, {s(ABS, {s(SUB, x)})})})});
    // Two infinities have no difference.
    const Value result = s(ADD, {s(MAX, x), s.where(s(CMP_EQ, x), s.number(std::numbers::ln2), excess)});
    return s.builder.standing_for(result, Form::log_add_exp, {}, x);
}

/// On one side of zero, neighbours have neighbouring codes.
Value nextafter(const Steps& s, const Values& operands) {
    const int bytes = size_of(s.type);
    if (bytes == 1) fail(ErrorCode::GRAPH_NOT_SUPPORTED, "takes no fp8 operands");
    const Steps codes{s.builder, bytes == 2 ? T::INT16 : bytes == 4 ? T::INT32 : T::INT64};
    const auto read_as = [&](Value x, T from, T to) {
        return s.builder.pointwise({BITCAST}, {s.builder.convert(x, from)}, T::FLOAT, to);
    };
    const Value x = s.builder.convert(operands[0], s.type);
    const Value toward = s.builder.convert(operands[1], s.type);
    const Value grows = s.logic(CMP_EQ, s(CMP_LT, {x, toward}), s(CMP_GT, {x, s.number(0)}));
    const Value code =
        codes(ADD, {read_as(x, s.type, codes.type), codes.where(grows, codes.number(1), codes.number(-1))});
    const Value least = s(COPYSIGN, {read_as(codes.number(1), codes.type, s.type), toward});
    const Value next = s.where(x, read_as(code, codes.type, s.type), least);
    const Value differs = s.logic(LOGICAL_OR, s(CMP_LT, {x, toward}), s(CMP_GT, {x, toward}));
    const Value result = s.where(differs, next, s.where(isnan(s, {x}), x, toward));
    return s.builder.standing_for(result, Form::slopes, {}, {x});
}

Value atan(const Steps& s, const Values& x) { return s(ATAN2, {x[0], s.number(1)}); }
Value square(const Steps& s, const Values& x) { return s(MUL, {x[0], x[0]}); }
Value clip(const Steps& s, const Values& x) { return s(MIN, {s(MAX, {x[0], x[1]}), x[2]}); }

Value logical_xor(const Steps& s, const Values& x) {
    return s.logic(CMP_NEQ, s(LOGICAL_NOT, {x[0]}), s(LOGICAL_NOT, {x[1]}));
}

struct Composite {
    FunctionInfo info;
    Value (*build)(const Steps&, const Values&);
};

constexpr std::array composites{
    Composite{{"atan", 1}, atan},
    Composite{{"clip", 3, D::boolean}, clip},
    Composite{{"floor_divide", 2, D::integer}, floor_divide},
    Composite{{"isclose", 4, D::floating, true}, isclose},
    Composite{{"isfinite", 1, D::boolean, true}, isfinite},
    Composite{{"isinf", 1, D::boolean, true}, isinf},
    Composite{{"isnan", 1, D::boolean, true}, isnan},
    Composite{{"lerp", 3}, lerp},
    Composite{{"logaddexp", 2}, logaddexp},
    Composite{{"logical_xor", 2, D::boolean, true}, logical_xor},
    Composite{{"nan_to_num", 4}, nan_to_num},
    Composite{{"nextafter", 2}, nextafter},
    Composite{{"remainder", 2, D::integer}, remainder},
    Composite{{"sign", 1, D::integer}, sign},
    Composite{{"signbit", 1, D::boolean, true}, signbit},
    Composite{{"square", 1, D::integer}, square},
    Composite{{"trunc", 1, D::integer}, trunc},
};

void check_call(const FunctionInfo& function, const Values& operands, T type) {
    if (std::ssize(operands) != function.arity)
        fail(ErrorCode::INVALID_VALUE, "takes {} operands, but has {}", function.arity, operands.size());
    if (!allows_compute_type(function.domain, widest_type(register_of(type)))) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "takes {}, not {}",
             is_floating(type) ? "integers" : "floating operands", find_type(type)->name);
    }
}

FunctionInfo info_of(const ModeInfo& mode) { return {mode.name, mode.arity, mode.domain, mode.is_predicate}; }

}  // namespace

DataType Steps::working() const { return widest_type(register_of(type)); }

Value Steps::number(double value) const {
    return is_floating(type) ? builder.literal(value, working())
                             : builder.literal(static_cast<std::int64_t>(value), working());
}

std::vector<FunctionInfo> elementwise_functions() {
    std::vector<FunctionInfo> all;
    for (const ModeInfo& mode : pointwise_modes()) {
        if (mode.domain != D::any) all.push_back(info_of(mode));
    }
    for (const Composite& composite : composites) all.push_back(composite.info);
    return all;
}

FunctionInfo find_function(std::string_view name) {
    const std::vector<FunctionInfo> all = elementwise_functions();
    const auto found = std::ranges::find(all, name, &FunctionInfo::name);
    if (found == all.end()) fail(ErrorCode::INVALID_VALUE, "no elementwise function has the name {:?}", name);
    return *found;
}

Value apply_function(Builder& builder, std::string_view name, const Values& operands, T type) {
    check_call(find_function(name), operands, type);
    for (const Composite& composite : composites) {
        if (composite.info.name == name) return composite.build({builder, type}, operands);
    }
    return apply_mode(builder, {std::ranges::find(pointwise_modes(), name, &ModeInfo::name)->mode}, operands,
                      type);
}

Value apply_mode(Builder& builder, const PointwiseOp& op, const Values& operands, T type) {
    const ModeInfo& mode = *find_mode(op.mode);
    check_call(info_of(mode), operands, type);
    const T compute = widest_type(register_of(type));
    const Value result = builder.pointwise(op, operands, compute,
                                           mode.is_predicate || type == T::BOOLEAN ? T::BOOLEAN : compute);
    return is_integer(type) && can_leave_range(op.mode) ? wrapping_cast(builder, result, type) : result;
}

Value wrapping_cast(Builder& builder, Value x, T type) {
    if (builder.type(x) == type || !is_integer(builder.type(x)) || !is_integer(type))
        return builder.convert(x, type);
    return builder.pointwise({WRAP}, {x}, T::INT32, type);
}

}  // namespace hipfuse
