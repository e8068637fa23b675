"""Elementwise functions. Those that the array API standard has keep its names."""

from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._api.applying import (
    Operand,
    given_type,
    library,
    named,
    on_arrays,
    pointwise,
    promoted,
    result_of,
)
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Value


def _unary(name: str) -> Callable[[Operand], Value]:
    def function(x: Operand, /) -> Value:
        return named(name, x)

    function.__name__ = function.__qualname__ = name
    return function


def _binary(name: str) -> Callable[[Operand, Operand], Value]:
    def function(x1: Operand, x2: Operand, /) -> Value:
        return named(name, x1, x2)

    function.__name__ = function.__qualname__ = name
    return function


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
erf = _unary("erf")
erfc = _unary("erfc")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
floor = _unary("floor")
imag = _unary("imag")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
real = _unary("real")
reciprocal = _unary("reciprocal")
round = _unary("round")
rsqrt = _unary("rsqrt")
sigmoid = _unary("sigmoid")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add")
add_square = _binary("add_square")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_right_shift_logical = _binary("bitwise_right_shift_logical")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
fmod = _binary("fmod")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow")
remainder = _binary("remainder")
subtract = _binary("subtract")


def clip(x: Operand, /, min: Operand | None = None, max: Operand | None = None) -> Value:
    low = positive(x) if min is None else maximum(x, min)
    return low if max is None else minimum(low, max)


def where(condition: Operand, x1: Operand, x2: Operand, /) -> Value:
    def choose(*operands: Any) -> Array:
        mask, choices = operands[0], operands[1:]
        if isinstance(mask, Array) and not mask.is_weak:
            terms = [library().term_of(each, library().common_type(choices)) for each in choices]
        else:
            terms = promoted(choices)
        return result_of(ops.where(library().term_of(mask, ops.bool), *terms), operands)

    result: Value = library().perform(choose, condition, x1, x2)
    return result


def lerp(start: Operand, end: Operand, weight: Operand, /) -> Value:
    """start + weight * (end - start), exact at both ends."""
    return pointwise(ops.lerp, start, end, weight, floating=True)


def nan_to_num(
    x: Operand, /, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Value:
    """An infinity becomes the largest finite value of its sign, unless another is given."""
    return pointwise(lambda term: ops.nan_to_num(term, nan, posinf, neginf), x)


def isclose(
    x1: Operand, x2: Operand, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Value:
    return pointwise(lambda a, b: ops.isclose(a, b, rtol, atol, equal_nan), x1, x2, floating=True)


def astype(x: Operand, dtype: object, /) -> Value:
    """Rounds to the type. An integer that does not fit saturates, where the libraries' own casts wrap."""
    return on_arrays(lambda array: Array.new(ops.saturate(array.term, given_type(dtype)), array.order), x)


def stop_gradient(x: Value, /) -> Value:
    """A copy that gradients take for a constant."""
    return pointwise(ops.stop_gradient, x)


def bitcast(x: Value, dtype: object, /) -> Value:
    """The same bits as a type of the same size."""
    return on_arrays(lambda array: Array.new(ops.bitcast(array.term, given_type(dtype)), array.order), x)


def indices(x: Value, /, axis: int, dtype: object = None) -> Value:
    """Each element's position along the axis, in the shape of `x`. The default type is the library's."""
    wanted = library().index_type if dtype is None else given_type(dtype)
    return on_arrays(lambda array: ops.iota(array.shape, ops.normal_axis(axis, array.ndim), wanted), x)
