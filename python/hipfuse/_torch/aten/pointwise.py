"""Arithmetic, comparisons and elementwise functions."""

import math
from collections.abc import Callable
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._host.numbers import Number, is_number
from hipfuse._ops import Term
from hipfuse._torch.aten.copied_views import copied_view
from hipfuse._torch.aten.operands import arranged, inexact, promoted, result_type, stored, term
from hipfuse._torch.aten.table import NO_GRADIENT, POINTWISE, lowers
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace


def _unary(names: str, function: Callable[[Term], Term], floating: bool = False) -> None:
    lowers(names, POINTWISE)(lambda x: function(*promoted(x, floating=floating)))


def _binary(names: str, function: Callable[[Term, Term], Term], floating: bool = False) -> None:
    lowers(names, POINTWISE)(lambda x, other: function(*promoted(x, other, floating=floating)))


for _name in "exp", "log", "log2", "log10", "sqrt", "rsqrt", "reciprocal":
    _unary(_name, ops.ELEMENTWISE[_name], floating=True)
for _name in "exp2", "expm1", "log1p", "erf", "erfc", "sinc":
    _unary(f"{_name} special_{_name}", ops.ELEMENTWISE[_name], floating=True)
for _name in "sin", "cos", "tan", "sinh", "cosh", "tanh":
    _unary(_name, ops.ELEMENTWISE[_name], floating=True)
    _unary(f"a{_name} arc{_name}", ops.ELEMENTWISE[f"a{_name}"], floating=True)
for _name in "ceil", "floor", "isnan", "isinf", "isfinite", "signbit", "logical_not":
    _unary(_name, ops.ELEMENTWISE[_name])
_unary("abs absolute", ops.abs)
_unary("neg negative", ops.negative)
_unary("trunc fix", ops.trunc)
_unary("bitwise_not", ops.bitwise_invert)
_unary("conj_physical _conj_physical", ops.conj)
_unary(
    "sign sgn",
    lambda x: ops.where(ops.isnan(x), 0, ops.sign(x)) if x.dtype.kind == "floating" else ops.sign(x),
)
_unary("frac", lambda x: ops.rounded(x) - ops.trunc(ops.rounded(x)))
_unary("isposinf", lambda x: ops.isinf(x) & (x > 0))
_unary("isneginf", lambda x: ops.isinf(x) & (x < 0))
_unary("sigmoid special_expit", ops.sigmoid, floating=True)
_unary("angle", lambda x: ops.angle(x if x.imag else x + 0.0), floating=True)  # -0.0 is not negative
_unary("deg2rad", lambda x: x * (math.pi / 180), floating=True)
_unary("rad2deg", lambda x: x * (180 / math.pi), floating=True)
_unary("special_ndtr", lambda x: ops.erfc(x * -math.sqrt(0.5)) / 2, floating=True)
_unary(
    "special_entr",
    lambda x: ops.with_slopes(
        ops.where(x < 0, -math.inf, -ops.xlogy(x, x)), [x], lambda _: [-1 - ops.log(x)]
    ),
    floating=True,
)

for _name in "maximum", "minimum", "fmax", "fmin", "fmod", "remainder", "floor_divide", "gcd", "lcm":
    _binary(_name, ops.ELEMENTWISE[_name])
for _name in "and", "or", "xor":
    _binary(f"bitwise_{_name} __{_name}__", ops.ELEMENTWISE[f"bitwise_{_name}"])
    _binary(f"logical_{_name}", ops.ELEMENTWISE[f"logical_{_name}"])
for _name in "hypot", "copysign", "nextafter", "logaddexp", "logaddexp2":
    _binary(_name, ops.ELEMENTWISE[_name], floating=True)
_COMPARISONS = "eq", "ne not_equal", "lt less", "le less_equal", "gt greater", "ge greater_equal"
for _name in _COMPARISONS:
    _binary(_name, ops.ELEMENTWISE[_name.partition(" ")[2] or "equal"])
    NO_GRADIENT.update(_name.split())
NO_GRADIENT.update(("isnan", "isinf", "isfinite", "isclose", "signbit"))
_binary("mul multiply", ops.multiply)
_binary("bitwise_left_shift __lshift__", ops.bitwise_left_shift)
_binary("bitwise_right_shift __rshift__", ops.bitwise_right_shift)
_binary("atan2 arctan2", ops.atan2, floating=True)
_binary("xlogy special_xlogy", ops.xlogy, floating=True)
_binary("special_xlog1py", lambda x, y: ops.times_logarithm(x, y, ops.log1p(y)), floating=True)


def is_literal(value: Any, literal: float) -> bool:
    """A number that may change is none, and asking assumes nothing about it."""
    return is_number(value) and not isinstance(value, Number) and bool(value == literal)


def _scaled(x: Term, factor: Any) -> Term:
    is_float = factor.dtype.is_inexact if isinstance(factor, Array) else isinstance(factor, float)
    if not x.dtype.is_inexact and is_float:
        raise RuntimeError("a tensor of integers cannot take a floating alpha or value")
    return x if is_literal(factor, 1) else x * term(factor, x.dtype)


@lowers("add", POINTWISE)
def add(x: Any, other: Any, *, alpha: Any = 1) -> Term:
    a, b = promoted(x, other)
    return a + _scaled(b, alpha)


@lowers("sub subtract", POINTWISE)
def sub(x: Any, other: Any, *, alpha: Any = 1) -> Term:
    if ops.bool in (result_type(x), result_type(other)):
        raise RuntimeError("PyTorch does not subtract bools; use ~ or ^")
    a, b = promoted(x, other)
    return a - _scaled(b, alpha)


lowers("rsub")(lambda x, other, alpha=1: arranged(sub(other, x, alpha=alpha), other, x))
lowers("positive resolve_conj resolve_neg")(lambda x: x)
lowers("conj _conj")(
    lambda x: (
        copied_view(ops.conj(x.term), x.strides, torch.Tensor.conj, x) if x.dtype.kind == "complex" else x
    )
)
lowers("square", POINTWISE)(lambda x: ops.square(promoted(x, 2)[0]))
lowers("complex", POINTWISE)(lambda real, imag: ops.make_complex(*promoted(real, imag)))
lowers("addcmul", POINTWISE)(
    lambda x, tensor1, tensor2, value=1: _add_c(ops.multiply, value, x, tensor1, tensor2)
)
lowers("addcdiv", POINTWISE)(
    lambda x, tensor1, tensor2, value=1: _add_c(ops.divide, value, x, tensor1, tensor2)
)


def _add_c(combine: Callable[[Term, Term], Term], value: Any, *operands: Any) -> Term:
    x, a, b = promoted(*operands)
    return x + combine(_scaled(a, value), b)


@lowers("div divide true_divide", POINTWISE)
def div(x: Any, other: Any, *, rounding_mode: str | None = None) -> Term:
    functions = {None: ops.divide, "trunc": ops.trunc_divide, "floor": ops.floor_divide}
    if rounding_mode not in functions:
        raise RuntimeError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    a, b = promoted(x, other, floating=rounding_mode is None)
    if rounding_mode == "trunc" and a.dtype.is_inexact and b.ndim:  # ATen rounds a narrow quotient first
        return ops.trunc(ops.rounded(a / b))
    return functions[rounding_mode](a, b)


@lowers("pow", POINTWISE)
def power(x: Any, exponent: Any) -> Term:
    base, times = promoted(x, exponent)
    if base.dtype.is_integer and is_number(exponent) and exponent < 0:
        raise RuntimeError("integers to negative integer powers are not allowed")
    if base.dtype.is_integer and isinstance(exponent, Array) and exponent.is_weak:
        current_trace().fail_if(
            times < 0, RuntimeError, "integers to negative integer powers are not allowed"
        )
    if is_literal(exponent, 0.5) or is_literal(exponent, -0.5):
        return ops.sqrt(base) if exponent > 0 else ops.rsqrt(base)
    return ops.pow(base, times)


@lowers("float_power", POINTWISE)
def float_power(x: Any, exponent: Any) -> Term:
    dtype = ops.complex128 if result_type(x, exponent).kind == "complex" else ops.float64
    return ops.pow(term(x, dtype), term(exponent, dtype))


@lowers("ldexp", POINTWISE)
def ldexp(x: Array, other: Array) -> Term:
    if not other.dtype.is_inexact:
        return ops.ldexp(inexact(x), other.term)
    a, b = promoted(x, other)
    return a * ops.rounded(ops.exp2(b))  # ATen stores the power


@lowers("round special_round", POINTWISE)
def round_(x: Array, decimals: int = 0) -> Term:
    if decimals == 0:
        return ops.round(x.term)
    scale = 10.0 ** abs(decimals)
    return ops.round(x.term * scale) / scale if decimals > 0 else ops.round(x.term / scale) * scale


def clamped(x: Term, low: Term | None, high: Term | None) -> Term:
    """Unlike `maximum` and `minimum`, it gives `x` the whole gradient at a bound."""

    def chosen() -> Term:
        if low is None or high is None:
            bound = low or high
            assert bound is not None
            a, b = (x, bound) if high is None else (bound, x)
            return ops.where(a >= b, x, ops.where(a < b, bound, 0))
        bound = ops.where((x > high) | (high < low), high, ops.where((x < low) & (low < high), low, 0))
        return ops.where((x >= low) & (x <= high), x, bound)

    return ops.with_gradient_of(ops.clip(x, low, high), chosen)


@lowers("clamp clip", POINTWISE)
def clamp(x: Array, min: Any = None, max: Any = None) -> Term:
    if min is None and max is None:
        raise RuntimeError("clamp needs a min or a max")
    dtype = result_type(*(each for each in (x, min, max) if each is not None))
    convert = stored if dtype.is_integer else term
    return clamped(term(x, dtype), *(None if each is None else convert(each, dtype) for each in (min, max)))


lowers("clamp_min", POINTWISE)(lambda x, min: clamp(x, min))
lowers("clamp_max", POINTWISE)(lambda x, max: clamp(x, None, max))


@lowers("where", POINTWISE)
def where(condition: Array, x: Any = None, other: Any = None) -> Term:
    if x is None:
        raise ops.lacking("where of one argument, that is torch.nonzero")
    return ops.where(condition.term, *promoted(x, other))


@lowers("masked_fill")
def masked_fill(x: Array, mask: Array, value: Any) -> Term:
    return ops.where(mask.term, stored(value, x.dtype), x.term)


@lowers("lerp", POINTWISE)
def lerp(x: Array, end: Array, weight: Any) -> Term:
    return ops.lerp(*promoted(x, end, weight))


@lowers("heaviside", POINTWISE)
def heaviside(x: Array, values: Array) -> Term:
    a, b = promoted(x, values)
    return ops.where(ops.equal(a, 0), b, ops.convert(a > 0, a.dtype))


@lowers("logit special_logit", POINTWISE)
def logit(x: Array, eps: Any = None) -> Term:
    p = inexact(x) if eps is None else clamped(*ops.unified(inexact(x), eps, 1 - eps))
    return ops.log(p / (1 - p))


@lowers("nan_to_num", POINTWISE)
def nan_to_num(x: Array, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Term:
    return ops.nan_to_num(x.term, 0.0 if nan is None else nan, posinf, neginf)


@lowers("isclose", POINTWISE)
def isclose(x: Array, other: Array, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Term:
    a, b = promoted(x, other, floating=True)
    return ops.isclose(a, b, rtol, atol, equal_nan)


@lowers("polar", POINTWISE)
def polar(abs: Array, angle: Array) -> Term:
    size, turn = promoted(abs, angle)
    return ops.make_complex(size * ops.cos(turn), size * ops.sin(turn))


@lowers("fake_quantize_per_tensor_affine", POINTWISE)
def fake_quantize(x: Array, scale: Any, zero_point: Any, quant_min: int, quant_max: int) -> Term:
    step, zero = term(scale, x.dtype), term(zero_point, x.dtype)
    level = ops.round(x.term * (1 / step)) + zero
    result = (ops.clip(level, quant_min, quant_max) - zero) * step
    return ops.with_gradient_of(
        result, lambda: ops.where((level >= quant_min) & (level <= quant_max), x.term, 0)
    )


@lowers("fake_quantize_per_channel_affine", POINTWISE)
def fake_quantize_per_channel(
    x: Array, scale: Array, zero_point: Array, axis: int, quant_min: int, quant_max: int
) -> Term:
    spread = (
        Array.new(ops.along(each.term, ops.normal_axis(axis, x.ndim), x.ndim)) for each in (scale, zero_point)
    )
    return fake_quantize(x, next(spread), next(spread), quant_min, quant_max)
