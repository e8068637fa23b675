"""NumPy's reductions and scans."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._numpy.operands import FUNCTIONS, array, assigned, fail_if, implements, inexact, like, promoted
from hipfuse._ops import DType, Term, Unsupported
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

_Reducer = Callable[[Term, tuple[int, ...], bool], Term]


def sum_type(dtype: DType) -> DType:
    return dtype if dtype.is_inexact else ops.uint64 if dtype.kind == "unsigned" else ops.int64


def _summand(a: Array, dtype: Any) -> Term:
    return ops.convert(a.term, sum_type(a.dtype)) if dtype is None else ops.cast(a.term, ops.as_dtype(dtype))


def _reduced(function: _Reducer, a: Array, x: Term, axis: Any, keepdims: Any, out: Any = None) -> Array:
    if out is not None:
        raise TypeError("a fused function takes a reduction's out by keyword only")
    axes = ops.normal_axes(None if a.ndim == 0 and axis in (0, -1) else axis, a.ndim)
    return Array.new(
        function(x, axes, bool(keepdims)), current_trace().library.order_of_reduction(a, axes, bool(keepdims))
    )


def _mask(where: Any, x: Term) -> Term:
    return ops.broadcast_to(ops.cast(array(where).term, ops.bool), x.shape)


def _combining(
    name: str, a: Array, x: Term, axis: Any, keepdims: Any, out: Any, initial: Any, where: Any
) -> Array:
    def function(x: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        if where is True and initial is None:
            return {"add": ops.sum, "mul": ops.prod, "max": ops.max, "min": ops.min}[name](x, axes, keepdims)
        result = ops.masked(name, x, _mask(where, x), axes, keepdims)
        return (
            result
            if initial is None
            else ops.ELEMENTWISE[ops.COMBINERS[name]](result, assigned(initial, x.dtype))
        )

    return _reduced(function, a, x, axis, keepdims, out)


def _without_nan(x: Term, fill: float) -> Term:
    return ops.where(ops.isnan(x), fill, x) if x.dtype.is_inexact else x


def _total(name: str, skips_nan: bool) -> Callable[..., Array]:
    def total(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        x = _summand(a := array(a), dtype)
        x = _without_nan(x, ops.extreme(x.dtype, name)) if skips_nan else x
        return _combining(name, a, x, axis, keepdims, out, initial, where)

    return total


def _extreme(name: str, skips_nan: bool) -> Callable[..., Array]:
    def extreme(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        x = (a := array(a)).term
        if skips_nan and initial is None and where is True:
            return _reduced(functools.partial(ops.nan_extreme, name), a, x, axis, keepdims, out)
        x = _without_nan(x, ops.extreme(x.dtype, name)) if skips_nan else x
        return _combining(name, a, x, axis, keepdims, out, initial, where)

    return extreme


def _truth(name: str) -> Callable[..., Array]:
    def truth(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Array:
        return _combining(name, a := array(a), ops.cast(a.term, ops.bool), axis, keepdims, out, None, where)

    return truth


def _moment(plain: Callable[..., Term], masked: Callable[..., Term], skips_nan: bool) -> Callable[..., Array]:
    def moment(a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any, where: Any, *correction: Any) -> Array:
        wanted = None if dtype is None else ops.as_dtype(dtype)
        x = inexact(a := array(a))
        if wanted and not wanted.is_inexact:
            raise Unsupported(f"hipfuse has no mean, var or std that computes in {wanted.name}")
        x = ops.convert(x, wanted) if wanted and x.imag is None else x

        def function(x: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
            if where is True and not skips_nan:
                result = plain(x, axes, keepdims, *correction)
            else:
                mask = _mask(where, x) & ~ops.isnan(x) if skips_nan else _mask(where, x)
                result = masked(x, mask, axes, keepdims, *correction)
            return result if wanted is None else ops.convert(result, wanted)

        return _reduced(function, a, x, axis, keepdims, out)

    return moment


def _mean(skips_nan: bool) -> Callable[..., Array]:
    def mean(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        *,
        where: Any = True,
    ) -> Array:
        return _moment(ops.mean, ops.masked_mean, skips_nan)(a, axis, dtype, out, keepdims, where)

    return mean


def _spread(is_root: bool, skips_nan: bool) -> Callable[..., Array]:
    moment = _moment(ops.std if is_root else ops.var, _masked_std if is_root else ops.masked_var, skips_nan)

    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        correction: Any = None,
    ) -> Array:
        return moment(a, axis, dtype, out, keepdims, where, ddof if correction is None else correction)

    return spread


def _masked_std(*arguments: Any) -> Term:
    return ops.sqrt(ops.masked_var(*arguments))


def _position(name: str, skips_nan: bool) -> Callable[..., Term]:
    def position(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Term:
        x = (a := array(a)).term
        if skips_nan and x.dtype.is_inexact:
            is_lost = _reduced(ops.all, a, ops.isnan(x), axis, False)
            fail_if(lambda: is_lost.term, ValueError, f"nanarg{name} met a slice that is all NaN")
            x = _without_nan(x, ops.extreme(x.dtype, name))
        return _reduced(ops.argmax if name == "max" else ops.argmin, a, x, axis, keepdims, out).term

    return position


def _running(name: str, skips_nan: bool) -> Callable[..., Array]:
    def running(a: Any, axis: Any = None, dtype: Any = None, *, include_initial: bool = False) -> Array:
        x = (
            (a := array(a)).term
            if name in ("max", "min") and dtype is None
            else _summand(a := array(a), dtype)
        )
        x = _without_nan(x, ops.extreme(x.dtype, name)) if skips_nan else x
        x = ops.reshape(x, [-1]) if axis is None or a.ndim == 0 else x
        along = ops.normal_axis(axis or 0, x.ndim)
        x = ops.scan(name, x, along)
        return like(ops.pad(x, along, 1, 0, fill=ops.extreme(x.dtype, name)) if include_initial else x, a)

    return running


for _prefix, _skips in ("", False), ("nan", True):
    for _name, _reducer in ("sum", "add"), ("prod", "mul"):
        FUNCTIONS[_prefix + _name] = _total(_reducer, _skips)
        FUNCTIONS[f"{_prefix}cum{_name}"] = _running(_reducer, _skips)
    for _name in "max", "min":
        FUNCTIONS[_prefix + _name] = _extreme(_name, _skips)
        FUNCTIONS[f"{_prefix}arg{_name}"] = _position(_name, _skips)
    FUNCTIONS[_prefix + "mean"] = _mean(_skips)
    FUNCTIONS[_prefix + "var"], FUNCTIONS[_prefix + "std"] = _spread(False, _skips), _spread(True, _skips)
FUNCTIONS.update(amax=FUNCTIONS["max"], amin=FUNCTIONS["min"], any=_truth("add"), all=_truth("mul"))
FUNCTIONS.update(cumulative_sum=FUNCTIONS["cumsum"], cumulative_prod=FUNCTIONS["cumprod"])


@implements("ptp")
def _ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Array:
    return _reduced(lambda *given: ops.max(*given) - ops.min(*given), a := array(a), a.term, axis, keepdims)


@implements("count_nonzero")
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False, where: Any = True) -> Array:
    return _combining(
        "add",
        a := array(a),
        ops.cast(ops.cast(a.term, ops.bool), ops.int64),
        axis,
        keepdims,
        None,
        None,
        where,
    )


@implements("average")
def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    if weights is None and returned:
        raise Unsupported("hipfuse has no average that returns the count")
    if weights is None:
        return _mean(False)(a, axis, keepdims=keepdims)
    x, w = promoted(a := array(a), array(weights), floating=True)
    if w.shape != x.shape:
        if axis is None or w.ndim != 1:
            raise TypeError(
                "average needs an axis, and weights with one, where their shape is not the array's"
            )
        w = ops.broadcast_to(ops.along(w, ops.normal_axis(axis, x.ndim), x.ndim), x.shape)
    total = _reduced(ops.sum, a, w, axis, keepdims)
    fail_if(lambda: ops.equal(total.term, 0), ZeroDivisionError, "the weights of an average sum to zero")
    mean = _reduced(lambda x, *rest: ops.sum(x * w, *rest) / total.term, a, x, axis, keepdims)
    return (mean, total) if returned else mean


@implements("linalg.vector_norm")
def _vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Array:
    def norm(sizes: Term, *rest: Any) -> Term:
        if ord in (1, 2):
            return ops.reduce(f"norm{int(ord)}", sizes, *rest)
        sizes = abs(sizes)
        if ord in (math.inf, -math.inf):
            return ops.reduce("amax", sizes, *rest) if ord > 0 else ops.min(sizes, *rest)
        if ord == 0:
            return ops.sum(ops.convert(ops.not_equal(sizes, 0), sizes.dtype), *rest)
        root: float = 1 / ord
        return ops.sum(sizes**ord, *rest) ** root

    elements = inexact(x := array(x))
    return _reduced(norm, x, elements if elements.imag is None else abs(elements), axis, keepdims)


@implements("linalg.norm")
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Array:
    is_matrix = len(ops.normal_axes(axis, (x := array(x)).ndim)) > 1
    if is_matrix and ord not in (None, "fro"):
        raise Unsupported(f"hipfuse has no linalg.norm of a matrix with ord={ord}")
    return _vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord in (None, "fro") else ord)


@implements("special.logsumexp")
def _logsumexp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Array:
    return _reduced(ops.logsumexp, a := array(a), inexact(a), axis, keepdims)


@implements("special.log_softmax")
def _log_softmax(x: Any, axis: Any = None) -> Array:
    axes = ops.normal_axes(axis, (x := array(x)).ndim)
    shifted = inexact(x) - ops.max(inexact(x), axes, True)
    return like(shifted - ops.log(ops.sum(ops.exp(shifted), axes, True)), x)


@implements("special.softmax")
def _softmax(x: Any, axis: Any = None) -> Array:
    axes = ops.normal_axes(axis, (x := array(x)).ndim)
    powers = ops.exp(inexact(x) - ops.max(inexact(x), axes, True))
    return like(powers / ops.sum(powers, axes, True), x)


# The reduction that repeats each ufunc, and the compiler's name for it.
REPEATED = {
    "add": ("sum", "add"),
    "multiply": ("prod", "mul"),
    "maximum": ("max", "max"),
    "minimum": ("min", "min"),
}
REPEATED |= {
    "logical_or": ("any", "max"),
    "logical_and": ("all", "min"),
    "fmax": ("nanmax", ""),
    "fmin": ("nanmin", ""),
}
REPEATED |= {"logaddexp": ("special.logsumexp", ""), "hypot": ("linalg.vector_norm", "")}


def reduce_with(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, **options: Any) -> Any:
    if ufunc.__name__ not in REPEATED:
        raise Unsupported(f"hipfuse has no {ufunc.__name__}.reduce")
    return FUNCTIONS[REPEATED[ufunc.__name__][0]](
        a, axis=axis, **options, **({} if dtype is None else {"dtype": dtype})
    )


def accumulate_with(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None) -> Array:
    if not (name := REPEATED.get(ufunc.__name__, ("", ""))[1]):
        raise Unsupported(f"hipfuse has no {ufunc.__name__}.accumulate")
    return _running(name, False)(a, axis, bool if ufunc.__name__.startswith("logical") else dtype)
