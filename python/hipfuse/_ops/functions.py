"""Elementwise functions beyond arithmetic."""

import math

from hipfuse._ops import dtypes
from hipfuse._ops.arithmetic import (
    elementwise,
    equal,
    fmod,
    from_composite,
    from_mode,
    isfinite,
    isnan,
    maximum,
    not_equal,
    trunc_divide,
    where,
)
from hipfuse._ops.conversions import bitcast, cast, composite, convert
from hipfuse._ops.gradients import with_gradient_of, with_slopes
from hipfuse._ops.terms import Operand, Term, on_parts

sqrt, rsqrt, cbrt, hypot = (from_mode(name, floating=True) for name in ("sqrt", "rsqrt", "cbrt", "hypot"))
exp, exp2, expm1, erf, erfc = (
    from_mode(name, floating=True) for name in ("exp", "exp2", "expm1", "erf", "erfc")
)
log, log2, log10, log1p = (from_mode(name, floating=True) for name in ("log", "log2", "log10", "log1p"))
sin, cos, tan, sinh, cosh = (from_mode(name, floating=True) for name in ("sin", "cos", "tan", "sinh", "cosh"))
asin, acos, atan2 = (from_mode(name, floating=True) for name in ("asin", "acos", "atan2"))
asinh, acosh, atanh = (from_mode(name, floating=True) for name in ("asinh", "acosh", "atanh"))
tanh = from_mode("tanh", "tanh_fwd", floating=True)
sigmoid = from_mode("sigmoid", "sigmoid_fwd", floating=True)

atan, logaddexp, nextafter = (
    from_composite(name, floating=True) for name in ("atan", "logaddexp", "nextafter")
)


@elementwise("logaddexp2", floating=True)
def logaddexp2(a: Term, b: Term) -> Term:
    gap = -abs(a - b)
    result = maximum(a, b) + log1p(exp2(where(isnan(gap), 0, gap))) * math.log2(math.e)
    return with_slopes(result, [a, b], lambda _: [sigmoid(each * math.log(2)) for each in (a - b, b - a)])


@elementwise("heaviside", floating=True)
def heaviside(x: Term, at_zero: Term) -> Term:
    return where(equal(x, 0), at_zero, where(isnan(x), x, convert(x > 0, x.dtype)))


def times_logarithm(x: Term, y: Term, logarithm: Term) -> Term:
    """0 where `x` is, whatever the logarithm of `y`. It keeps its slope there if that is finite."""
    result = where(equal(x, 0) & ~isnan(y), 0, x * logarithm)
    return with_gradient_of(result, lambda: where(equal(x, 0) & ~isfinite(logarithm), 0, x * logarithm))


@elementwise("xlogy", floating=True)
def xlogy(x: Term, y: Term) -> Term:
    return times_logarithm(x, y, log(y))


@elementwise("sinc", floating=True)
def sinc(x: Term) -> Term:
    angle = x * math.pi
    result = where(equal(x, 0), 1, sin(angle) / angle)

    def series_near_zero() -> Term:
        """There the two terms of the quotient's slope cancel."""
        square = angle * angle
        series = square * (square * (square * (square / 362880 - 1 / 5040) + 1 / 120) - 1 / 6)
        return where(abs(x) < 0.04, series, result)

    return with_gradient_of(result, series_near_zero)


@elementwise("gcd")
def gcd(a: Term, b: Term) -> Term:
    for _ in range(math.ceil(8 * a.dtype.itemsize / math.log2((1 + math.sqrt(5)) / 2)) + 1):  # Euclid's worst
        a, b = where(equal(b, 0), a, b), fmod(a, b)
    return abs(a)


@elementwise("lcm")
def lcm(a: Term, b: Term) -> Term:
    return abs(trunc_divide(a, gcd(a, b))) * abs(b)


def count_bits(x: Term) -> Term:
    """The bits that are set in an unsigned integer."""
    ones = x.dtype.limits[1] // 255
    x = x - ((x >> 1) & (0x55 * ones))
    x = (x & (0x33 * ones)) + ((x >> 2) & (0x33 * ones))
    return (((x + (x >> 4)) & (0x0F * ones)) * ones) >> (8 * x.dtype.itemsize - 8)


def ldexp(x: Term, exponent: Term) -> Term:
    """In three steps, since the power of two alone may be out of range where the result is not."""
    wide, power = convert(x, dtypes.float64), cast(exponent, dtypes.int64)
    power = where(power > 3000, 3000, where(power < -3000, -3000, power))
    third = trunc_divide(power, 3)
    for part in third, third, power - 2 * third:
        wide = wide * bitcast((part + 1023) << 52, dtypes.float64)
    return cast(wide, x.dtype)


def lerp(start: Term, end: Term, weight: Term) -> Term:
    """Exact at both ends."""
    return start + weight * (end - start) if start.imag is not None else composite("lerp", start, end, weight)


@on_parts
def nan_to_num(
    x: Term, nan: Operand = 0.0, posinf: Operand | None = None, neginf: Operand | None = None
) -> Term:
    if not x.dtype.is_inexact:
        return x
    most = x.dtype.largest
    return composite(
        "nan_to_num", x, nan, most if posinf is None else posinf, -most if neginf is None else neginf
    )


def isclose(a: Term, b: Term, rtol: Operand, atol: Operand, equal_nan: bool = False) -> Term:
    """`a` and `b` are of one floating or complex type."""
    if a.imag is None:
        is_close = composite("isclose", a, b, rtol, atol)
    else:
        is_close = ((abs(a - b) <= abs(b) * rtol + atol) & isfinite(b)) | equal(a, b)
    return is_close | (not_equal(a, a) & not_equal(b, b)) if equal_nan else is_close
