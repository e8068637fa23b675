"""Reductions and scans. Without an axis a reduction takes all of them."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from hipfuse import _ops as ops
from hipfuse._api.applying import given_type, library, on_arrays
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Value

Axes: TypeAlias = int | Sequence[int] | None
_Widening: TypeAlias = Callable[[DType], DType] | None


def _typed(x: Term, widen: _Widening, dtype: object) -> Term:
    if dtype is not None:
        return ops.cast(x, given_type(dtype))
    return x if widen is None else ops.convert(x, widen(x.dtype))


def reduction(
    function: Callable[..., Term],
    x: Value,
    axis: Axes,
    keepdims: bool,
    widen: _Widening = None,
    dtype: object = None,
) -> Value:
    def apply(array: Array) -> Array:
        axes = ops.normal_axes(axis, array.ndim)
        term = function(_typed(array.term, widen, dtype), axes, bool(keepdims))
        return Array.new(term, library().order_of_reduction(array, axes, bool(keepdims)))

    return on_arrays(apply, x)


def sum(x: Value, /, axis: Axes = None, *, dtype: object = None, keepdims: bool = False) -> Value:
    return reduction(ops.sum, x, axis, keepdims, library().sum_type, dtype)


def prod(x: Value, /, axis: Axes = None, *, dtype: object = None, keepdims: bool = False) -> Value:
    return reduction(ops.prod, x, axis, keepdims, library().sum_type, dtype)


def mean(x: Value, /, axis: Axes = None, *, dtype: object = None, keepdims: bool = False) -> Value:
    def average(term: Term, axes: Sequence[int], keepdims: bool) -> Term:
        return ops.cast(ops.mean(ops.convert(term, ops.float64), axes, keepdims), term.dtype)

    is_whole = dtype is not None and not given_type(dtype).is_inexact
    return reduction(average if is_whole else ops.mean, x, axis, keepdims, library().mean_type, dtype)


def max(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduction(ops.max, x, axis, keepdims)


def min(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduction(ops.min, x, axis, keepdims)


def any(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduction(ops.any, x, axis, keepdims)


def all(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduction(ops.all, x, axis, keepdims)


def argmax(x: Value, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    return reduction(lambda *given: ops.cast(ops.argmax(*given), library().index_type), x, axis, keepdims)


def argmin(x: Value, /, axis: int | None = None, *, keepdims: bool = False) -> Value:
    return reduction(lambda *given: ops.cast(ops.argmin(*given), library().index_type), x, axis, keepdims)


def var(x: Value, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Value:
    return reduction(
        functools.partial(ops.var, correction=correction), x, axis, keepdims, library().mean_type
    )


def std(x: Value, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Value:
    return reduction(
        functools.partial(ops.std, correction=correction), x, axis, keepdims, library().mean_type
    )


def logsumexp(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """log(sum(exp(x))), which does not overflow on the way."""
    return reduction(ops.logsumexp, x, axis, keepdims, library().mean_type)


def abs_max(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The greatest magnitude."""
    return reduction(functools.partial(ops.reduce, "amax"), x, axis, keepdims, library().sum_type)


def norm1(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The sum of the magnitudes."""
    return reduction(functools.partial(ops.reduce, "norm1"), x, axis, keepdims, library().sum_type)


def norm2(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The root of the sum of the squares."""
    return reduction(functools.partial(ops.reduce, "norm2"), x, axis, keepdims, library().mean_type)


def prod_nonzero(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The product of the elements that are not zero."""
    return reduction(functools.partial(ops.reduce, "mul_no_zeros"), x, axis, keepdims, library().sum_type)


def _scan(
    name: str, x: Value, axis: int | None, widen: _Widening, dtype: object, include_initial: bool
) -> Value:
    def apply(array: Array) -> Term:
        if axis is None and array.ndim != 1:
            raise ValueError(f"a scan of an array with {array.ndim} axes needs an axis")
        along = ops.normal_axis(axis or 0, array.ndim)
        term = ops.scan(name, _typed(array.term, widen, dtype), along)
        return ops.pad(term, along, 1, 0, fill=ops.extreme(term.dtype, name)) if include_initial else term

    return on_arrays(apply, x)


def cumulative_sum(
    x: Value, /, axis: int | None = None, *, dtype: object = None, include_initial: bool = False
) -> Value:
    return _scan("add", x, axis, library().sum_type, dtype, include_initial)


def cumulative_prod(
    x: Value, /, axis: int | None = None, *, dtype: object = None, include_initial: bool = False
) -> Value:
    return _scan("mul", x, axis, library().sum_type, dtype, include_initial)


def cumulative_max(x: Value, /, axis: int | None = None) -> Value:
    return _scan("max", x, axis, None, None, False)


def cumulative_min(x: Value, /, axis: int | None = None) -> Value:
    return _scan("min", x, axis, None, None, False)
