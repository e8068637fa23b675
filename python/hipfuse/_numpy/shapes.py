"""NumPy's functions that give views, and those that join, repeat and pad arrays."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._numpy.operands import (
    FUNCTIONS,
    KEEP_ARRAYS,
    array,
    assigned,
    implements,
    like,
    order_for,
    promoted,
)
from hipfuse._ops import Term, Unsupported
from hipfuse._tracing.arrays import Array, order_like

implements("shape")(lambda a: array(a).shape)
implements("ndim")(lambda a: array(a).ndim)
implements("size")(lambda a, axis=None: ops.count(array(a).term, ops.normal_axes(axis, array(a).ndim)))
implements("iscomplexobj")(lambda x: array(x).dtype.kind == "complex")
implements("isrealobj")(lambda x: array(x).dtype.kind != "complex")


@implements("transpose permute_dims", KEEP_ARRAYS)
def transpose(a: Any, axes: Any = None) -> Array:
    return (a := array(a)).permuted(
        range(a.ndim - 1, -1, -1) if axes is None else [*map(operator.index, axes)]
    )


@implements("reshape", KEEP_ARRAYS)
def reshape(
    a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: bool | None = None
) -> Array:
    a, shape = array(a), ops.as_shape(newshape if shape is None else shape)
    if list(order_for(order, a, a.ndim)) != list(range(a.ndim)) or order == "F":
        return transpose(reshape(transpose(a), shape[::-1], copy=copy))
    view = None if copy else a.reshaped(shape)
    if view is None and copy is False:
        raise ValueError("cannot reshape the array without a copy")
    return view or Array.new(ops.reshape(a.term, shape))


@implements("ravel")
def ravel(a: Any, order: str = "C") -> Array:
    a = (a := array(a)).permuted(order_for(order, a, a.ndim))
    return reshape(a, -1, copy=None if a.is_dense(range(a.ndim)) else True)


@implements("moveaxis", KEEP_ARRAYS)
def moveaxis(a: Any, source: Any, destination: Any) -> Array:
    sources, places = (ops.normal_axes(each, array(a).ndim) for each in (source, destination))
    order = [axis for axis in range(array(a).ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return array(a).permuted(order)


@implements("swapaxes")
def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    order = list(range((a := array(a)).ndim))
    first, second = (ops.normal_axis(axis, a.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return array(a).permuted(order)


implements("matrix_transpose linalg.matrix_transpose")(lambda x: swapaxes(x, -1, -2))
implements("squeeze", KEEP_ARRAYS)(lambda a, axis=None: reshape(a, ops.squeezed_shape(array(a).shape, axis)))
implements("broadcast_to", KEEP_ARRAYS)(lambda a, shape, subok=False: array(a).broadcast(ops.as_shape(shape)))


@implements("expand_dims")
def expand_dims(a: Any, axis: Any) -> Array:
    rank = (a := array(a)).ndim + (len(axis) if isinstance(axis, Sequence) else 1)
    added, dims = ops.normal_axes(axis, rank), iter(a.shape)
    return reshape(a, [1 if place in added else next(dims) for place in range(rank)])


def _at_least(rank: int, a: Any) -> Array:
    a = array(a)
    if rank == 3 and 0 < a.ndim < 3:
        return expand_dims(_at_least(2, a), -1)
    return reshape(a, (1,) * (rank - a.ndim) + a.shape) if a.ndim < rank else a


for _rank in 1, 2, 3:
    implements(f"atleast_{_rank}d")(
        lambda *parts, rank=_rank: (
            _at_least(rank, *parts) if len(parts) == 1 else tuple(_at_least(rank, a) for a in parts)
        )
    )


@implements("broadcast_arrays", KEEP_ARRAYS)
def broadcast_arrays(*values: Any) -> tuple[Array, ...]:
    arrays = [array(each) for each in values]
    shape = ops.broadcast_shapes(*(each.shape for each in arrays))
    return tuple(each if each.shape == shape else each.broadcast(shape) for each in arrays)


def sliced(a: Array, axis: int, entry: slice) -> Array:
    return a.sliced(axis, *ops.cut_of(entry, a.shape[axis]))


@implements("flip")
def flip(m: Any, axis: Any = None) -> Array:
    view = array(m).alias()
    for each in ops.normal_axes(axis, view.ndim):
        view = sliced(view, each, slice(None, None, -1))
    return view


implements("flipud")(lambda m: flip(m, 0))
implements("fliplr")(lambda m: flip(m, 1))


@implements("rot90")
def _rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Array:
    view = array(m).alias()
    for _ in range(k % 4):
        view = swapaxes(flip(view, axes[1]), *axes)
    return view


@implements("array_split")
def _array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    length = (a := array(ary)).shape[axis := ops.normal_axis(axis, array(ary).ndim)]
    if isinstance(indices_or_sections, Sequence) or getattr(indices_or_sections, "ndim", 0) > 0:
        ends = [0, *indices_or_sections, length]
    elif (count := operator.index(indices_or_sections)) <= 0:
        raise ValueError("the number of sections must be above 0")
    else:
        ends = [at * (length // count) + min(at, length % count) for at in range(count + 1)]
    return [sliced(a, axis, slice(start, stop)) for start, stop in itertools.pairwise(ends)]


@implements("split")
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    if isinstance(indices_or_sections, int | np.integer):
        length = (a := array(ary)).shape[axis := ops.normal_axis(axis, array(ary).ndim)]
        if length % (count := operator.index(indices_or_sections)) != 0:
            raise ValueError(f"an axis of length {ops.hint(length)} does not split into {count} equal parts")
        return [a.sliced(axis, at * (length // count), length // count) for at in range(count)]
    return _array_split(ary, indices_or_sections, axis)


implements("vsplit")(lambda ary, parts: _split(ary, parts, 0))
implements("hsplit")(lambda ary, parts: _split(ary, parts, min(array(ary).ndim - 1, 1)))
implements("dsplit")(lambda ary, parts: _split(ary, parts, 2))


@implements("unstack")
def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    x = moveaxis(x, axis, 0)
    return tuple(reshape(x.sliced(0, at, 1), x.shape[1:]) for at in range(x.shape[0]))


def _parts(arrays: Any) -> list[Array]:
    return list(unstack(arrays)) if isinstance(arrays, Array) else [array(each) for each in arrays]


@implements("concatenate concat")
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: Any = None) -> Array:
    parts = [ravel(each) if axis is None else each for each in _parts(arrays)]
    terms = (
        [ops.cast(each.term, ops.as_dtype(dtype)) for each in parts]
        if dtype or not parts
        else promoted(*parts)
    )
    joined = ops.concat(terms, operator.index(axis or 0))
    return Array.new(joined, order_like(joined.shape, parts))


@implements("stack")
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Array:
    return concatenate([expand_dims(each, axis) for each in _parts(arrays)], axis, dtype=dtype)


@implements("hstack")
def _hstack(tup: Any, *, dtype: Any = None) -> Array:
    parts = [_at_least(1, each) for each in _parts(tup)]
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype)


implements("vstack")(
    lambda tup, *, dtype=None: concatenate([_at_least(2, a) for a in _parts(tup)], 0, dtype=dtype)
)
implements("dstack")(lambda tup: concatenate([_at_least(3, each) for each in _parts(tup)], 2))
implements("column_stack")(
    lambda tup: concatenate([reshape(a, (-1, 1)) if a.ndim < 2 else a for a in _parts(tup)], 1)
)
implements("append")(lambda arr, values, axis=None: concatenate([arr, values], axis))


@implements("tile")
def _tile(A: Any, reps: Any) -> Term | Array:
    x, times = array(A).term, ops.as_shape(reps)
    x = ops.reshape(x, (1,) * (len(times) - x.ndim) + x.shape)
    if all(each == 1 for each in times):
        return like(x, array(A))
    return ops.tile(x, (1,) * (x.ndim - len(times)) + times)


@implements("repeat")
def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Term:
    if isinstance(repeats, Array):
        raise Unsupported("the shape of repeat with an array of counts depends on the data")
    x = (ravel(a) if axis is None else array(a)).term
    axis = ops.normal_axis(axis or 0, x.ndim)
    if isinstance(repeats, Sequence):
        return ops.index(x, [array(np.repeat(np.arange(x.shape[axis]), repeats)).term], axis)
    return ops.repeat(x, ops.as_dim(repeats), axis)


implements("roll")(
    lambda a, shift, axis=None: like(ops.roll_axes(array(a).term, shift, axis), *[a] * (axis is not None))
)
implements("tril")(lambda m, k=0: ops.tril(_square(array(m).term), ops.as_dim(k)))
implements("triu")(lambda m, k=0: ops.triu(_square(array(m).term), ops.as_dim(k)))


def _square(x: Term) -> Term:
    return ops.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x


def _shift(sign: int, x: Any, axes: Any = None) -> Any:
    axes = ops.normal_axes(axes, (x := array(x)).ndim)
    return FUNCTIONS["roll"](x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


implements("fft.fftshift")(lambda x, axes=None: _shift(1, x, axes))
implements("fft.ifftshift")(lambda x, axes=None: _shift(-1, x, axes))


def _pairs(given: Any, rank: int) -> list[Any]:
    """What `pad` takes for each end of each axis."""
    rows = given if isinstance(given, Sequence) and isinstance(given[0], Sequence) else [given]
    pairs = [(tuple(row) * 2)[:2] if isinstance(row, Sequence) else (row, row) for row in rows]
    if len(pairs) not in (1, rank):
        raise ValueError(f"pad has {len(pairs)} pairs for an array with {rank} axes")
    return pairs * rank if len(pairs) == 1 else pairs


@implements("pad")
def _pad(array_: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    if mode not in ("constant", "edge", "reflect", "wrap", "symmetric"):
        raise Unsupported(f"hipfuse has no pad with the mode {mode}")
    x = (a := array(array_)).term
    for axis, (widths, fills) in enumerate(
        zip(_pairs(pad_width, a.ndim), _pairs(constant_values, a.ndim), strict=True)
    ):
        before, after = map(ops.as_dim, widths)
        if before < 0 or after < 0:
            raise ValueError("pad takes no negative width")
        if fills[0] is not fills[1]:
            x, before = ops.pad(x, axis, before, 0, mode, assigned(fills[0], x.dtype)), 0
        x = ops.pad(x, axis, before, after, mode, assigned(fills[1], x.dtype))
    return Array.new(x, order_for("A", a, a.ndim))
