"""The elementwise functions of complex numbers, on their parts."""

import math
from collections.abc import Callable

from hipfuse._ops import dtypes
from hipfuse._ops.arithmetic import copysign, elementwise, equal, isfinite, isinf, isnan, round, where
from hipfuse._ops.conversions import cast, convert, scalar
from hipfuse._ops.functions import atan2, cos, cosh, exp, expm1, hypot, log, log1p, sin, sinh, sqrt, tan, tanh
from hipfuse._ops.gradients import with_gradient_of, with_slopes
from hipfuse._ops.terms import COMPLEX, ELEMENTWISE, Term, pair
from hipfuse._ops.views import broadcast_all, broadcast_to


def make_complex(real: Term, imag: Term) -> Term:
    part = dtypes.complex_of(real.dtype).real
    return pair(*broadcast_all(convert(real, part), convert(imag, part)))


@elementwise("real")
def real(x: Term) -> Term:
    return x


@elementwise("imag")
def imag(x: Term) -> Term:
    return broadcast_to(scalar(0, x.dtype), x.shape)


@elementwise("conj")
def conj(x: Term) -> Term:
    return x


@elementwise("angle", floating=True)
def angle(x: Term) -> Term:
    return atan2(0, x)


def _times_i(z: Term) -> Term:
    return pair(-imag(z), z.real)


def _over_i(z: Term) -> Term:
    return pair(imag(z), -z.real)


def _divide(a: Term, b: Term, c: Term, d: Term) -> Term:
    """Smith's method, which squares nothing and so does not overflow early."""
    is_flat = abs(c) >= abs(d)
    large, small = where(is_flat, c, d), where(is_flat, d, c)
    first, second = where(is_flat, a, b), where(is_flat, b, a)
    ratio = where(equal(large, 0), 0, small / large)
    scale = where(equal(large, 0), 0, large + small * ratio)
    across = (second - first * ratio) / scale
    return pair((first + second * ratio) / scale, where(is_flat, across, -across))


def _exp(a: Term, b: Term) -> Term:
    size = exp(a)
    return with_slopes(pair(size * cos(b), where(equal(b, 0), b, size * sin(b))), [pair(a, b)], lambda y: [y])


def _expm1(a: Term, b: Term) -> Term:
    half = sin(b / 2)
    return pair(expm1(a) * cos(b) - 2 * half * half, exp(a) * sin(b))


def _log1p(a: Term, b: Term) -> Term:
    near_zero = log1p(a * (2 + a) + b * b) / 2
    return pair(where(hypot(a, b) < 0.5, near_zero, log(hypot(1 + a, b))), atan2(b, 1 + a))


def _sqrt(a: Term, b: Term) -> Term:
    large = sqrt(abs(a) / 2 + hypot(a, b) / 2)
    small = where(equal(large, 0), 0, abs(b) / (2 * large))
    root = pair(where(a >= 0, large, small), copysign(where(a >= 0, small, large), b))
    return with_slopes(root, [pair(a, b)], lambda y: [0.5 / y])


def _tanh(a: Term, b: Term) -> Term:
    slope, level, top = tan(b), tanh(a), cosh(a)
    below = 1 + (level * slope) ** 2
    return pair(level * (1 + slope * slope) / below, slope / top / top / below)


def _pow(z: Term, w: Term) -> Term:
    if w.known in range(1, 9):
        result = z
        for _ in range(int(w.known.real) - 1):
            result = result * z
        return result
    power = where(equal(z, 0) & (w.real > 0), 0, exp(w * log(z)))
    return with_gradient_of(
        where(equal(w, 0), 1, power), lambda: where(equal(z, 0), z * where(equal(w, 1), w, 0), power)
    )


def _asinh(z: Term) -> Term:
    is_left = copysign(1, z.real) < 0  # where the sum would cancel
    z = where(is_left, -z, z)
    root = _sqrt((z * z).real + 1, 2 * z.real * imag(z))  # a zero's sign picks the side of the cut
    result = log1p(z + z * z / (1 + root))
    return where(is_left, -result, result)


def _is_before(a: Term, b: Term, c: Term, d: Term) -> Term:
    return ((a < c) & ~isnan(b) & ~isnan(d)) | (equal(a, c) & (b < d))


_ON_PARTS: dict[str, Callable[..., Term]] = {
    "real": lambda a, b: a,
    "imag": lambda a, b: b,
    "conj": lambda a, b: pair(a, -b),
    "negative": lambda a, b: pair(-a, -b),
    "abs": hypot,
    "angle": lambda a, b: atan2(b, a),
    "round": lambda a, b: pair(round(a), round(b)),
    "isnan": lambda a, b: isnan(a) | isnan(b),
    "isinf": lambda a, b: isinf(a) | isinf(b),
    "isfinite": lambda a, b: isfinite(a) & isfinite(b),
    "sign": lambda a, b: where(equal(size := hypot(a, b), 0), 0, pair(a / size, b / size)),
    "exp": _exp,
    "expm1": _expm1,
    "log": lambda a, b: pair(log(hypot(a, b)), atan2(b, a)),
    "log1p": _log1p,
    "sqrt": _sqrt,
    "sinh": lambda a, b: pair(sinh(a) * cos(b), cosh(a) * sin(b)),
    "cosh": lambda a, b: pair(cosh(a) * cos(b), sinh(a) * sin(b)),
    "tanh": _tanh,
    "add": lambda a, b, c, d: pair(a + c, b + d),
    "subtract": lambda a, b, c, d: pair(a - c, b - d),
    "multiply": lambda a, b, c, d: pair(a * c - b * d, a * d + b * c),
    "divide": _divide,
    "equal": lambda a, b, c, d: equal(a, c) & equal(b, d),
    "less": _is_before,
}


def _taking_parts(function: Callable[..., Term]) -> Callable[..., Term]:
    return lambda *terms: function(*(part for z in terms for part in (z.real, z.imag)))


def _on_truths(name: str) -> Callable[..., Term]:
    return lambda *terms: ELEMENTWISE[name](*(cast(z, dtypes.bool) for z in terms))


COMPLEX.update({name: _taking_parts(function) for name, function in _ON_PARTS.items()})
COMPLEX.update(
    {name: _on_truths(name) for name in ("logical_and", "logical_or", "logical_xor", "logical_not")}
)
COMPLEX.update(
    positive=lambda z: z,
    square=lambda z: z * z,
    reciprocal=lambda z: 1 / z,
    rsqrt=lambda z: 1 / sqrt(z),
    pow=_pow,
    exp2=lambda z: exp(z * math.log(2)),
    log2=lambda z: log(z) * math.log2(math.e),
    log10=lambda z: log(z) * math.log10(math.e),
    sin=lambda z: _over_i(sinh(_times_i(z))),
    cos=lambda z: cosh(_times_i(z)),
    tan=lambda z: _over_i(tanh(_times_i(z))),
    asinh=_asinh,
    asin=lambda z: _over_i(_asinh(_times_i(z))),
    acos=lambda z: math.pi / 2 - _over_i(_asinh(_times_i(z))),
    acosh=lambda z: log(z + sqrt(z + 1) * sqrt(z - 1)),
    atanh=lambda z: (log1p(z) - log1p(-z)) / 2,
    atan=lambda z: _over_i(ELEMENTWISE["atanh"](_times_i(z))),
    not_equal=lambda z, w: ~equal(z, w),
    greater=lambda z, w: w < z,
    less_equal=lambda z, w: (z < w) | equal(z, w),
    greater_equal=lambda z, w: (w < z) | equal(z, w),
    maximum=lambda z, w: where((z >= w) | isnan(z), z, w),
    minimum=lambda z, w: where((z <= w) | isnan(z), z, w),
)
