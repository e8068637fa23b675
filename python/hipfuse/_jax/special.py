"""Special functions, from their series. Those whose sums cancel are computed in float64."""

import functools
import math
from collections.abc import Callable, Sequence

from hipfuse import _ops as ops
from hipfuse._jax.elementwise import cospi, plain_rule, sinpi
from hipfuse._ops import Term

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ...
_SHIFT = 10  # from here on the asymptotic series of the gamma functions reach float64's precision
_BESSEL_SWITCH = 18
_BESSEL_TERMS = 36


def _series(x: Term, coefficients: Sequence[float]) -> Term:
    """The lowest power comes first."""
    total = x * coefficients[-1]
    for each in reversed(coefficients[1:-1]):
        total = (total + each) * x
    return total + coefficients[0]


def _in_double(name: str) -> Callable[[Callable[..., Term]], Callable[..., Term]]:
    def register(function: Callable[..., Term]) -> Callable[..., Term]:
        plain_rule(
            name,
            lambda *terms: ops.convert(
                function(*(ops.cast(each, ops.float64) for each in terms)), terms[0].dtype
            ),
        )
        return function

    return register


@_in_double("lgamma")
def _log_gamma(x: Term) -> Term:
    is_left = x < 0
    z = ops.where(is_left, 1 - x, x)
    is_small = z < _SHIFT
    rising = functools.reduce(ops.multiply, (z + step for step in range(1, _SHIFT)), z)
    w = ops.where(is_small, z + _SHIFT, z)
    tail = _series(1 / (w * w), [b / ((2 * k + 2) * (2 * k + 1)) for k, b in enumerate(_BERNOULLI)]) / w
    right = (
        (w - 0.5) * ops.log(w)
        - w
        + math.log(2 * math.pi) / 2
        + tail
        - ops.log(ops.where(is_small, rising, 1))
    )
    result = ops.where(is_left, math.log(math.pi) - ops.log(abs(sinpi(x))) - right, right)
    return ops.where(ops.isinf(x), math.inf, ops.where(ops.equal(x, 1) | ops.equal(x, 2), 0, result))


@_in_double("digamma")
def _digamma(x: Term) -> Term:
    is_left = x < 0
    z = ops.where(is_left, 1 - x, x)
    w = z + _SHIFT
    tail = _series(1 / (w * w), [0, *(b / (2 * k + 2) for k, b in enumerate(_BERNOULLI))])
    right = (
        ops.log(w)
        - 0.5 / w
        - tail
        - functools.reduce(ops.add, (1 / (z + step) for step in range(1, _SHIFT)), 1 / z)
    )
    left = ops.where(ops.equal(x, ops.floor(x)), math.nan, right - math.pi * cospi(x) / sinpi(x))
    return ops.where(is_left, left, right)


def _scaled_bessel(order: int, x: Term) -> Term:
    size = abs(x)
    powers = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(_BESSEL_TERMS)]
    near = _series(size * size / 4, powers) * ops.exp(-size)
    inverse_powers = [1.0]
    for k in range(1, _BESSEL_SWITCH):
        inverse_powers.append(inverse_powers[-1] * ((2 * k - 1) ** 2 - 4 * order) / (8 * k))
    far = _series(1 / size, inverse_powers) / ops.sqrt(2 * math.pi * size)
    is_near = size < _BESSEL_SWITCH
    return ops.where(is_near, near * x / 2, ops.copysign(far, x)) if order else ops.where(is_near, near, far)


_in_double("bessel_i0e")(functools.partial(_scaled_bessel, 0))
_in_double("bessel_i1e")(functools.partial(_scaled_bessel, 1))


def _inverse_erf(given: Term) -> Term:
    """Winitzki's estimate, good to three digits, and then Halley's iteration, which triples them."""
    x = abs(ops.cast(given, given.dtype.working))
    fall = -ops.where(x < 0.5, ops.log1p(-x * x), ops.log((1 - x) * (1 + x)))
    middle, rest = 2 / (math.pi * 0.147) - fall / 2, fall / 0.147
    y = ops.sqrt(rest / (ops.sqrt(middle * middle + rest) + middle))
    for _ in range(2 if x.dtype is ops.float64 else 1):
        miss = ops.where(x < 0.5, ops.erf(y) - x, (1 - x) - ops.erfc(y))
        step = miss * ops.exp(y * y) * (math.sqrt(math.pi) / 2)
        y = y - step / (1 + y * step)
    y = ops.where(ops.equal(x, 1), math.inf, y)
    return ops.copysign(ops.convert(y, given.dtype), given)


plain_rule("erf_inv", _inverse_erf)
