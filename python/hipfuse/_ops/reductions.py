"""Reductions and scans. Each keeps its operand's type, so a caller whose library widens converts first."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from hipfuse import _native
from hipfuse._host.numbers import computed
from hipfuse._host.sizes import Dim
from hipfuse._ops import dtypes
from hipfuse._ops.arithmetic import abs, equal, isnan, maximum, where
from hipfuse._ops.complex_numbers import angle, make_complex
from hipfuse._ops.conversions import cast, convert, rounded, scalar
from hipfuse._ops.functions import cos, exp, log, rsqrt, sin, sqrt
from hipfuse._ops.gradients import with_gradient_of
from hipfuse._ops.terms import Term, Unsupported, on_parts
from hipfuse._ops.views import iota

Axes = Sequence[int]

_REDUCERS = _native.reduction_modes()
# The elementwise function that each reducer of one field repeats.
COMBINERS = {"add": "add", "mul": "multiply", "max": "maximum", "min": "minimum"}


def reducer_code(name: str, dtype: dtypes.DType) -> int:
    if dtype is dtypes.bool:
        name = {"add": "max", "mul": "min"}.get(name, name)
    if name not in _REDUCERS or dtype.kind == "complex":
        raise Unsupported(f"hipfuse has no reduction {name} of {dtype.name}")
    return _REDUCERS[name]


def _finished(x: Term, tensor: int, compute: dtypes.DType) -> Term:
    result = Term(x.graph, tensor, compute)
    return cast(result, x.dtype) if x.dtype.is_integer else Term(x.graph, tensor, x.dtype, compute)


def _compute_type(x: Term) -> dtypes.DType:
    return x.dtype if x.dtype is dtypes.bool else x.dtype.working


def reduce(name: str, x: Term, axes: Axes, keepdims: bool = False) -> Term:
    """A row of the compiler's table of reducers."""
    code, compute = reducer_code(name, x.dtype), _compute_type(x)
    return _finished(
        x, x.graph.builder.reduce(code, x.tensor, list(axes), keepdims, compute.code, compute.code), compute
    )


def count(x: Term, axes: Axes) -> Dim:
    return math.prod(x.shape[axis] for axis in axes)


@on_parts
def sum(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return reduce("add", x, axes, keepdims)


@on_parts
def mean(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return reduce("avg", x, axes, keepdims)


def _polar(size: Term, turn: Term) -> Term:
    return make_complex(size * cos(turn), size * sin(turn))


def _smooth_product(x: Term, total: Callable[[Term], Term]) -> Term:
    """For its first two derivatives, which the polar form would lose at a zero. `total` sums."""
    is_zero = equal(x, 0)
    zeros, vanishing = total(cast(is_zero, dtypes.int64)), where(is_zero, x, 0)
    one = total(vanishing)
    two = (one * one - total(vanishing * vanishing)) / 2
    of_zeros = where(equal(zeros, 0), 1, where(equal(zeros, 1), one, where(equal(zeros, 2), two, 0)))
    return exp(total(log(where(is_zero, 1, x)))) * of_zeros


def prod(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    if x.imag is None:
        return reduce("mul", x, axes, keepdims)
    wide = convert(x, dtypes.complex128)
    result = _polar(prod(abs(wide), axes, keepdims), sum(angle(wide), axes, keepdims))
    result = with_gradient_of(result, lambda: _smooth_product(wide, lambda each: sum(each, axes, keepdims)))
    return cast(result, x.dtype)


def _need_elements(name: str, x: Term, axes: Axes) -> None:
    if count(x, axes) == 0:
        raise ValueError(f"{name} of no elements has no value: an axis that it reduces has length 0")


def max(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    _need_elements("max", x, axes)
    return reduce("max", x, axes, keepdims)


def min(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    _need_elements("min", x, axes)
    return reduce("min", x, axes, keepdims)


def any(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return reduce("max", cast(x, dtypes.bool), axes, keepdims)


def all(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return reduce("min", cast(x, dtypes.bool), axes, keepdims)


def extreme(dtype: dtypes.DType, name: str) -> float:
    """The element that leaves a reduction as it was."""
    low, high = (-math.inf, math.inf) if dtype.is_inexact else dtype.limits
    return {"add": 0, "mul": 1, "max": low, "min": high}[name]


def _bessel(count: int, correction: float) -> float:
    return count / (count - correction) if count > correction else math.inf


def var(x: Term, axes: Axes, keepdims: bool = False, correction: Any = 0) -> Term:
    """It divides by the count less `correction`."""
    if x.imag is not None:
        return var(x.real, axes, keepdims, correction) + var(x.imag, axes, keepdims, correction)
    plain = reduce("var", x, axes, keepdims)
    if type(correction) is int and correction == 0:
        return plain
    if x.graph.stands_alone:
        length = scalar(count(x, axes), x.dtype.working)
        return plain * convert(length / maximum(length - correction, 0), x.dtype)
    factor: float = computed(_bessel, count(x, axes), correction)
    return plain * factor


def spread_of(variance: Term) -> Term:
    """Its root, with no gradient where that would be infinite."""
    return with_gradient_of(sqrt(variance), lambda: where(equal(variance, 0), 0, sqrt(variance)))


def std(x: Term, axes: Axes, keepdims: bool = False, correction: Any = 0) -> Term:
    return spread_of(var(x, axes, keepdims, correction))


def centred(x: Term, axes: Axes) -> tuple[Term, Term, Term]:
    """The deviations, whose error follows their spread, and the mean and variance with their axes kept."""
    made = x.graph.builder.centre(x.tensor, list(axes), x.dtype.working.code)
    deviations, middle, variance = (Term(x.graph, each, x.dtype, x.dtype.working) for each in made)
    return deviations, middle, variance


def standardize(x: Term, axes: Axes, floor: Term) -> Term:
    deviations, _, variance = centred(x, axes)
    return deviations * rsqrt(variance + floor)


def logsumexp(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return reduce("logsumexp", x, axes, keepdims)


def _position(name: str, x: Term, axes: Axes, keepdims: bool) -> Term:
    _need_elements(name, x, axes)
    x = rounded(x) if x.dtype.is_inexact else x
    code, compute = reducer_code(name, x.dtype), x.dtype.working
    tensor = x.graph.builder.reduce(code, x.tensor, list(axes), keepdims, compute.code, dtypes.int64.code)
    return Term(x.graph, tensor, dtypes.int64)


def argmax(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    """The first of equal elements, and a NaN before any number."""
    return _position("argmax", x, axes, keepdims)


def argmin(x: Term, axes: Axes, keepdims: bool = False) -> Term:
    return _position("argmin", x, axes, keepdims)


def first_extreme(name: str, x: Term, axes: Axes, keepdims: bool = False) -> Term:
    """The max or min, whose whole gradient goes to the first element that attains it."""

    def picked() -> Term:
        place = scalar(0, dtypes.int64)
        for axis in sorted(axes):
            line = [dim if at == axis else 1 for at, dim in enumerate(x.shape)]
            place = iota(line, axis) if place.known == 0 else place * x.shape[axis] + iota(line, axis)
        return sum(where(equal(place, _position(f"arg{name}", x, axes, True)), x, 0), axes, keepdims)

    return with_gradient_of(reduce(name, x, axes, keepdims), picked)


def scan(name: str, x: Term, axis: int) -> Term:
    """Each element's reduction with those before it. The name is one of COMBINERS."""
    if x.imag is not None and name == "add":
        return make_complex(scan(name, x.real, axis), scan(name, x.imag, axis))
    if x.imag is not None and name == "mul":
        wide = convert(x, dtypes.complex128)
        result = _polar(scan(name, abs(wide), axis), scan("add", angle(wide), axis))
        result = with_gradient_of(result, lambda: _smooth_product(wide, lambda each: cumsum(each, axis)))
        return cast(result, x.dtype)
    code, compute = reducer_code(name, x.dtype), _compute_type(x)
    return _finished(x, x.graph.builder.scan(code, x.tensor, axis, compute.code), compute)


def cumsum(x: Term, axis: int) -> Term:
    return scan("add", x, axis)


def cumprod(x: Term, axis: int) -> Term:
    return scan("mul", x, axis)


# Over the elements that a mask of the same shape chooses


def _chosen(mask: Term, axes: Axes, keepdims: bool, dtype: dtypes.DType) -> Term:
    return convert(sum(cast(mask, dtypes.int64), axes, keepdims), dtype)


def masked(name: str, x: Term, mask: Term, axes: Axes, keepdims: bool = False) -> Term:
    """The name is one of COMBINERS."""
    filled = where(mask, x, extreme(x.dtype, name))
    return (
        {"add": sum, "mul": prod}[name](filled, axes, keepdims)
        if name in ("add", "mul")
        else reduce(name, filled, axes, keepdims)
    )


def masked_mean(x: Term, mask: Term, axes: Axes, keepdims: bool = False) -> Term:
    return masked("add", x, mask, axes, keepdims) / _chosen(mask, axes, keepdims, x.dtype)


def masked_var(x: Term, mask: Term, axes: Axes, keepdims: bool = False, correction: Any = 0) -> Term:
    # Less the first estimate of the mean, equal elements are still equal, and their own mean is exact.
    centred = x - masked_mean(x, mask, axes, True)
    gaps = abs(centred - masked_mean(centred, mask, axes, True))
    freedom = _chosen(mask, axes, keepdims, gaps.dtype) - correction
    return where(freedom > 0, masked("add", gaps * gaps, mask, axes, keepdims) / freedom, math.nan)


def nan_extreme(name: str, x: Term, axes: Axes, keepdims: bool = False) -> Term:
    """The max or min of what is not NaN, and NaN where there is none."""
    _need_elements(name, x, axes)
    if not x.dtype.is_inexact:
        return reduce(name, x, axes, keepdims)
    return where(any(equal(x, x), axes, keepdims), masked(name, x, ~isnan(x), axes, keepdims), math.nan)
