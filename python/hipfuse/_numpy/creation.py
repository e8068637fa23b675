"""NumPy's constructors, which touch no memory here, and its copies and conversions."""

import math
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.numbers import computed, is_number, plain
from hipfuse._numpy.operands import (
    CONSTRUCTORS,
    ELEMENTWISE,
    KEEP_ARRAYS,
    array,
    assigned,
    implements,
    order_for,
    promoted,
    result_type,
)
from hipfuse._numpy.shapes import expand_dims, reshape, stack
from hipfuse._ops import DType, Term
from hipfuse._tracing.arrays import Array


def _filled(shape: Any, value: Any, dtype: DType, order: str, source: Array | None = None) -> Array:
    term = ops.broadcast_to(assigned(value, dtype), ops.as_shape(shape))
    return Array.new(term, order_for(order, source, term.ndim))


@implements("full", CONSTRUCTORS, KEEP_ARRAYS)
def _full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", *, device: Any = None) -> Array:
    return _filled(
        shape, fill_value, array(fill_value).dtype if dtype is None else ops.as_dtype(dtype), order
    )


@implements("full_like", CONSTRUCTORS, KEEP_ARRAYS, ELEMENTWISE)
def _full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Array:
    a = array(a)
    return _filled(
        a.shape if shape is None else shape,
        fill_value,
        a.dtype if dtype is None else ops.as_dtype(dtype),
        order,
        a,
    )


for _name, _value in ("zeros", 0), ("ones", 1), ("empty", 0):
    implements(_name, CONSTRUCTORS, KEEP_ARRAYS)(
        lambda shape, dtype=None, order="C", *, device=None, value=_value: _full(
            shape, value, dtype or float, order
        )
    )
    implements(f"{_name}_like", CONSTRUCTORS, KEEP_ARRAYS, ELEMENTWISE)(
        lambda a, *rest, value=_value, **options: _full_like(a, value, *rest, **options)
    )


def _float_count(start: float, stop: float, step: float) -> int:
    return max(math.ceil((stop - start) / step), 0)


@implements("arange", CONSTRUCTORS)
def _arange(
    start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None, *, device: Any = None
) -> Term:
    start, stop = (0, start) if stop is None else (start or 0, stop)
    step = 1 if step is None else step
    if not all(map(is_number, (start, stop, step))):
        raise ops.Unsupported("the shape of arange up to an array's element depends on the data")
    wanted = ops.as_dtype(
        np.result_type(np.int64, *(each.__class__ for each in (start, stop, step)))
        if dtype is None
        else dtype
    )
    if all(isinstance(each, int | np.integer) for each in (start, stop, step)):
        start, step = ops.as_dim(start), int(step)
        count = max(-((start - ops.as_dim(stop)) // step), 0)
        return ops.cast(
            ops.iota([count], 0) * step + start if (start, step) != (0, 1) else ops.iota([count], 0), wanted
        )
    # NumPy takes the first two elements, and repeats their difference.
    first, second = (assigned(each, wanted) for each in (start, start + step))
    return (
        ops.iota([ops.as_dim(computed(_float_count, start, stop, step))], 0, wanted) * (second - first)
        + first
    )


@implements("linspace", CONSTRUCTORS)
def _linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, *, dtype: Any = None, axis: int = 0
) -> Term:
    if (num := ops.as_dim(num)) < 0:
        raise ValueError(f"linspace needs a count that is not negative, not {ops.hint(num)}")
    first, last = (
        ops.expand_dims(each, axis) for each in ops.broadcast_all(*promoted(start, stop, floating=True))
    )
    axis = ops.normal_axis(axis, first.ndim)
    place, parts = ops.along(ops.iota([num], 0), axis, first.ndim), num - 1 if endpoint else num
    line = ops.convert(place, first.dtype) * ((last - first) / max(parts, 1)) + first
    line = ops.where(ops.equal(place, parts), last, line) if endpoint and num > 1 else line
    wanted = line.dtype if dtype is None else ops.as_dtype(dtype)
    return ops.cast(ops.floor(line) if wanted.is_integer else line, wanted)


def _column_less_row(N: Any, M: Any) -> Term:
    shape = ops.as_shape(N, N if M is None else M)
    return ops.iota(shape, 1) - ops.iota(shape, 0)


@implements("eye", CONSTRUCTORS)
def _eye(N: Any, M: Any = None, k: int = 0, dtype: Any = float) -> Term:
    return ops.cast(ops.equal(_column_less_row(N, M), k), ops.as_dtype(dtype))


implements("identity", CONSTRUCTORS)(lambda n, dtype=None: _eye(n, dtype=dtype or float))
implements("tri", CONSTRUCTORS)(
    lambda N, M=None, k=0, dtype=float: ops.cast(_column_less_row(N, M) <= k, ops.as_dtype(dtype))
)


@implements("indices", CONSTRUCTORS)
def _indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    shape, wanted = ops.as_shape(dimensions), ops.as_dtype(dtype)
    if sparse:
        return tuple(
            ops.along(ops.iota([dim], 0, wanted), axis, len(shape)) for axis, dim in enumerate(shape)
        )
    return ops.stack([ops.iota(shape, axis, wanted) for axis in range(len(shape))], 0)


@implements("meshgrid")
def meshgrid(*lines: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Term, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("meshgrid's indexing is 'xy' or 'ij'")
    axes = [1, 0, *range(2, len(lines))] if indexing == "xy" and len(lines) > 1 else range(len(lines))
    terms = [
        ops.along(reshape(line, -1).term, axis, len(lines)) for line, axis in zip(lines, axes, strict=True)
    ]
    return tuple(terms if sparse else ops.broadcast_all(*terms))


def grid(sparse: bool, key: Any) -> Any:
    """`mgrid[key]` and `ogrid[key]`."""

    def line(entry: slice) -> Array:
        if isinstance(entry.step, complex):
            return Array.new(_linspace(entry.start or 0, entry.stop, int(abs(entry.step))))
        return Array.new(_arange(entry.start or 0, entry.stop, entry.step))

    if isinstance(key, slice):
        return line(key)
    lines = meshgrid(*map(Array.new, promoted(*map(line, key))), sparse=sparse, indexing="ij")
    return lines if sparse else ops.stack(lines, 0)


@implements("astype", ELEMENTWISE)
def astype(
    x: Any,
    dtype: Any,
    /,
    order: str = "K",
    casting: str = "unsafe",
    subok: bool = True,
    copy: bool | None = True,
) -> Array:
    x, wanted = array(x), ops.as_dtype(dtype)
    if not np.can_cast(x.dtype.dtype, wanted.dtype, casting):  # type: ignore[arg-type]
        raise TypeError(f"cannot cast {x.dtype.name} to {wanted.name} by the rule {casting!r}")
    axes = order_for(order, x, x.ndim)
    if not copy and wanted is x.dtype and not x.is_weak and (order in (None, "K", "A") or x.is_dense(axes)):
        return array(x)
    return Array.new(ops.cast(x.term, wanted), axes)


def nested(value: Any, dtype: Any = None) -> Array:
    """An array from nested sequences of arrays and numbers."""
    if not isinstance(value, list | tuple):
        return (
            array(value)
            if dtype is None or not is_number(value)
            else Array.new(assigned(value, ops.as_dtype(dtype)))
        )
    return stack([nested(each, dtype) for each in value]) if value else array(np.empty(0))


@implements("array", KEEP_ARRAYS)
def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Array:
    made = nested(object, dtype)
    while made.ndim < ndmin:
        made = expand_dims(made, 0)
    return astype(made, made.dtype if dtype is None else dtype, order, copy=copy)


@implements("asarray asanyarray", KEEP_ARRAYS)
def _asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Array:
    return _array(a, dtype, copy=copy, order=order)


implements("ascontiguousarray")(lambda a, dtype=None: _array(a, dtype, copy=None, order="C", ndmin=1))
implements("asfortranarray")(lambda a, dtype=None: _array(a, dtype, copy=None, order="F", ndmin=1))
implements("copy", KEEP_ARRAYS, ELEMENTWISE)(
    lambda a, order="K", subok=False: Array.new(array(a).term, order_for(order, array(a), array(a).ndim))
)


@implements("result_type")
def _result_type(*given: Any) -> Any:
    return np.result_type(
        *(result_type(each).dtype if isinstance(each, Array) else plain(each) for each in given)
    )
