"""Special functions that the compiler has no mode for. They are computed in float64."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.operands import inexact
from hipfuse._torch.aten.table import POINTWISE, lowers
from hipfuse._tracing.arrays import Array

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # the even ones, from the second
_SHIFT = 10  # from there on, the asymptotic series have all of a float64's digits


def _in_float64(
    names: str, slope: Callable[[Term, Term], Term] | None = None
) -> Callable[[Callable[[Term], Term]], Callable[[Term], Term]]:
    """`slope` takes the operand and the result."""

    def register(formula: Callable[[Term], Term]) -> Callable[[Term], Term]:
        def function(x: Term) -> Term:
            return formula(x) if slope is None else ops.with_slopes(formula(x), [x], lambda y: [slope(x, y)])

        lowers(names, POINTWISE)(
            lambda x: ops.convert(function(ops.convert(inexact(x), ops.float64)), inexact(x).dtype)
        )
        return function

    return register


def _series(coefficients: Sequence[float], x: Term) -> Term:
    """The first coefficient is that of x itself."""
    return functools.reduce(
        lambda total, each: (total + each) * x, coefficients[-2::-1], x * coefficients[-1]
    )


@_in_float64("lgamma special_gammaln", lambda x, _: digamma(x))
def lgamma(x: Term) -> Term:
    """Stirling's series, after the reflection formula and a shift."""
    y = ops.where(x <= 0, 1 - x, x)
    is_small = y < _SHIFT
    z, rising = (
        ops.where(is_small, y + _SHIFT, y),
        functools.reduce(lambda total, at: total * (y + at), range(1, _SHIFT), y),
    )
    tail = _series([each / (2 * k * (2 * k - 1)) for k, each in enumerate(_BERNOULLI, 1)], 1 / (z * z)) * z
    value = (
        (z - 0.5) * ops.log(z)
        - z
        + math.log(2 * math.pi) / 2
        + tail
        - ops.where(is_small, ops.log(rising), 0)
    )
    value = ops.where(ops.equal(y, 1) | ops.equal(y, 2), 0, value)
    reflected = ops.log(math.pi / abs(ops.sin(math.pi * (x - ops.round(x))))) - value
    return ops.where(ops.isinf(x), math.inf, ops.where(x <= 0, reflected, value))


@_in_float64("digamma special_digamma special_psi")
def digamma(x: Term) -> Term:
    y = ops.where(x < 0, 1 - x, x)
    z, steps = y + _SHIFT, functools.reduce(lambda total, at: total + 1 / (y + at), range(1, _SHIFT), 1 / y)
    value = (
        ops.log(z)
        - 0.5 / z
        - _series([each / (2 * k) for k, each in enumerate(_BERNOULLI, 1)], 1 / (z * z))
        - steps
    )
    part = x - ops.round(x)
    return ops.where(
        x < 0, ops.where(ops.equal(part, 0), math.nan, value - math.pi / ops.tan(math.pi * part)), value
    )


@lowers("polygamma special_polygamma", POINTWISE)
def polygamma(*operands: Any, n: Any = None) -> Term:
    """Hurwitz's zeta function by the Euler-Maclaurin formula, after the reflection formula and a shift."""
    x, *rest = operands if isinstance(operands[0], Array) else operands[::-1]  # a method has it first
    given, n = ops.convert(inexact(x), ops.float64), int(rest[0] if rest else n)
    if n == 0:
        return ops.convert(digamma(given), inexact(x).dtype)
    if not 0 < n <= _SHIFT:
        raise ops.lacking(f"polygamma of order {n}")
    y = ops.where(given < 0, 1 - given, given)
    z, power = y + 2 * _SHIFT, float(-n - 1)
    tail = _series(
        [each * math.comb(n + 2 * k - 1, n) / (2 * k) for k, each in enumerate(_BERNOULLI, 1)], 1 / (z * z)
    )
    steps = functools.reduce(ops.add, ((y + at) ** power for at in range(2 * _SHIFT)))
    value = (steps + z**power * (z * (tail + 1 / n) + 0.5)) * ((-1) ** (n + 1) * math.factorial(n))
    value = ops.where(ops.isinf(y), 0, value) if n == 1 else value
    # A derivative of the cotangent is a polynomial in it.
    factors = [0, 1]
    for _ in range(n):
        slopes = [-at * each for at, each in enumerate(factors)][1:]
        factors = [a + b for a, b in zip([*slopes, 0, 0], [0, 0, *slopes], strict=True)]
    part = given - ops.round(given)
    derivative = (_series(factors[1:], 1 / ops.tan(math.pi * part)) + factors[0]) * math.pi ** (n + 1)
    reflected = ops.where(ops.equal(part, 0), (-1) ** (n + 1) * math.inf, value * (-1) ** n - derivative)
    return ops.convert(ops.where(given < 0, reflected, value), inexact(x).dtype)


def _scaled_bessel(order: int, x: Term) -> Term:
    """The modified function of the first kind over exp(|x|), by its power series or its asymptotic one."""
    size = abs(x)
    near = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(1, 40)]
    factors = (((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, 24))
    small = (_series(near, size * size / 4) + 1) * ops.exp(-size)
    large = (_series(list(itertools.accumulate(factors, operator.mul)), 1 / size) + 1) / ops.sqrt(
        2 * math.pi * size
    )
    return (
        ops.where(size < 20, small * x / 2, ops.copysign(large, x))
        if order
        else ops.where(size < 20, small, large)
    )


def _i0e_slope(x: Term, y: Term) -> Term:
    return _scaled_bessel(1, x) - ops.sign(x) * y


# Those with a slope would otherwise have no curvature at 0, where `abs` has none.
_in_float64("special_i0e", _i0e_slope)(functools.partial(_scaled_bessel, 0))
_in_float64("special_i1e")(functools.partial(_scaled_bessel, 1))
i1 = _in_float64("special_i1 special_modified_bessel_i1")(lambda x: _scaled_bessel(1, x) * ops.exp(abs(x)))
_in_float64("i0 special_i0 special_modified_bessel_i0", lambda x, _: i1(x))(
    lambda x: _scaled_bessel(0, x) * ops.exp(abs(x))
)
_in_float64("special_spherical_bessel_j0")(
    lambda x: ops.where(ops.equal(x, 0), 1, ops.where(ops.isinf(x), 0, ops.sin(x) / x))
)


@_in_float64("special_erfcx")
def erfcx(x: Term) -> Term:
    """Far to the right, where erfc would vanish, by its asymptotic series."""
    far = (_series([-1, 3, -15, 105, -945, 10395, -135135], 0.5 / (x * x)) + 1) / (x * math.sqrt(math.pi))
    return ops.where(x > 25, far, ops.exp(x * x) * ops.erfc(x))


@_in_float64("erfinv special_erfinv", lambda _, y: ops.exp(y * y) * (math.sqrt(math.pi) / 2))
def erfinv(y: Term) -> Term:
    """Halley's method, from Winitzki's estimate. Near 1 the error is that of erfc, which keeps its digits."""
    size, spread = abs(y), ops.log1p(-y) + ops.log1p(y)
    middle = 2 / (math.pi * 0.147) + spread / 2
    x = ops.where(
        size < 1e-3,
        size * (math.sqrt(math.pi) / 2),
        ops.sqrt(ops.sqrt(middle * middle - spread / 0.147) - middle),
    )
    for _ in range(3):
        error = ops.where(size < 0.5, ops.erf(x) - size, (1 - size) - ops.erfc(x))
        x = x - error / (ops.exp(-x * x) * (2 / math.sqrt(math.pi)) + x * error)
    return ops.copysign(ops.where(ops.equal(size, 1), math.inf, x), y)


@_in_float64("special_ndtri", lambda _, y: ops.exp(y * y / 2) * math.sqrt(2 * math.pi))
def ndtri(p: Term) -> Term:
    """Halley's method on the logarithm of the nearer tail, from Hastings's estimate."""
    tail = ops.minimum(p, 1 - p)
    t = ops.sqrt(-2 * ops.log(tail))
    x = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t
    for _ in range(3):
        log_cdf = log_ndtr(x)
        slope, error = ops.exp(-x * x / 2 - math.log(2 * math.pi) / 2 - log_cdf), log_cdf - ops.log(tail)
        x = x - error / (slope + error * (x + slope) / 2)
    x = ops.where(ops.equal(tail, 0), -math.inf, x)
    return ops.where(tail > 0.25, erfinv(2 * p - 1) * math.sqrt(2), ops.where(p > 0.5, -x, x))


@_in_float64("special_log_ndtr", lambda x, y: ops.exp(-x * x / 2 - y) / math.sqrt(2 * math.pi))
def log_ndtr(x: Term) -> Term:
    """Far to the left, where erfc would vanish, by its asymptotic series."""
    tail = ops.erfc(abs(x) * math.sqrt(0.5)) / 2
    series = _series([-1, 3, -15, 105, -945, 10395], 1 / (x * x))
    far = -x * x / 2 - ops.log(-x) - math.log(2 * math.pi) / 2 + ops.log1p(series)
    return ops.where(x > 0, ops.log1p(-tail), ops.where(x < -30, far, ops.log(tail)))
