"""NumPy's functions that read and write at the places that arrays give."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, Shape, least
from hipfuse._numpy import ufuncs
from hipfuse._numpy.operands import (
    ELEMENTWISE,
    FUNCTIONS,
    KEEP_ARRAYS,
    WRITERS,
    array,
    assigned,
    implements,
    like,
    operand,
    order_for,
    promoted,
    result_type,
    term,
)
from hipfuse._numpy.reductions import REPEATED
from hipfuse._numpy.shapes import moveaxis, ravel, sliced
from hipfuse._ops import Term, Unsupported
from hipfuse._tracing import subscripts
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection
from hipfuse._tracing.trace import current_trace

_LONGEST_SEARCH = 4096  # each element is compared with all of the table's


class Diagonal(NamedTuple):
    """A step to a view, as are `Windows`. It takes the diagonal of the last two axes."""

    length: Dim

    def read(self, x: Term) -> Term:
        return ops.index(x, [ops.iota([self.length], 0)] * 2, x.ndim - 2)

    def write(self, x: Term, part: Term) -> Term:
        raise ValueError("a diagonal is read-only; use fill_diagonal")


class Windows(NamedTuple):
    width: Dim
    axis: int

    def read(self, x: Term) -> Term:
        return ops.windows(x, self.axis, self.width)

    def write(self, x: Term, part: Term) -> Term:
        raise ValueError("a sliding window view is read-only")


def _view(a: Array, step: Any, shape: Shape, strides: Shape) -> Array:
    return Array(a.storage, (*a.steps, step), shape, strides, a.dtype)


def _places(mask: Term) -> tuple[Selection, ...]:
    return tuple(Selection(ops.iota(mask.shape, axis), mask, 0, 0) for axis in range(mask.ndim))


def _as_mask(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """The indices that `where(mask)` gave, all of them and in order, choose what the mask does."""
    first = next((at for at, each in enumerate(entries) if isinstance(each, Selection)), None)
    if first is None:
        return entries
    mask = entries[first].mask
    given = entries[first : first + mask.ndim]
    is_whole = len(given) == mask.ndim and all(
        isinstance(each, Selection) and each.is_under(mask) and each.values.tensor == place.values.tensor
        for each, place in zip(given, _places(mask), strict=True)
    )
    return (*entries[:first], Array.new(mask), *entries[first + mask.ndim :]) if is_whole else entries


def key_of(key: Any) -> tuple[Any, ...]:
    def entry(each: Any) -> Any:
        if isinstance(each, list | tuple | range) and len(each) == 0:
            return array(np.empty(0, np.int64))
        if isinstance(each, Selection):
            raise subscripts.refuse_selection()
        return array(each) if isinstance(each, list | tuple | range) or getattr(each, "ndim", 0) > 0 else each

    return tuple(map(entry, _as_mask(key if type(key) is tuple else (key,))))


@implements("ndarray.__getitem__")
def _get_item(a: Array, key: Any) -> Any:
    found = subscripts.get(a, key := key_of(key))
    library: Any = current_trace().library
    if (
        isinstance(found, Array)
        and found.storage is not a.storage
        and found.ndim > 1
        and library.module is np
    ):
        return Array.new(found.term, subscripts.numpy_order(a, key, found.shape))
    return found


@implements("ndarray.__setitem__", WRITERS)
def _set_item(a: Array, key: Any, value: Any) -> None:
    if isinstance(value, Selection):
        subscripts.put(a, key_of(key), value._replace(values=ops.cast(value.values, a.dtype)))
    elif not (
        isinstance(value, Array)
        and value.storage is a.storage
        and subscripts.is_view_at(value, a, key_of(key))
    ):
        subscripts.put(a, key_of(key), assigned(value, a.dtype))


def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    name = "add" if ufunc is np.subtract else ufunc.__name__
    if not REPEATED.get(name, ("", ""))[1] or not isinstance(a, Array):
        raise Unsupported(
            f"hipfuse has no {ufunc.__name__}.at" + ("" if isinstance(a, Array) else " on this array")
        )
    if ops.KINDS.index(result_type(a, b := operand(b)).kind) > max(ops.KINDS.index(a.dtype.kind), 2):
        raise Unsupported(f"{ufunc.__name__}.at would round each of its steps to {a.dtype.name}")
    value = assigned(b, a.dtype)
    subscripts.put(a, key_of(indices), -value if ufunc is np.subtract else value, REPEATED[name][1])


def _within(index: Term, length: int, mode: str | None) -> Term:
    index = ops.cast(index, ops.int64) if index.dtype is ops.bool or mode != "raise" else index
    return index % length if mode == "wrap" else ops.clip(index, 0, length - 1) if mode == "clip" else index


@implements("take")
def _take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Term:
    x = (ravel(a) if axis is None else array(a)).term
    axis = ops.normal_axis(axis or 0, x.ndim)
    return ops.index(x, [_within(array(indices).term, x.shape[axis], mode)], axis)


@implements("take_along_axis")
def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Term:
    return ops.take_along_axis(
        (ravel(arr) if axis is None else array(arr)).term, array(indices).term, axis or 0
    )


@implements("put_along_axis", WRITERS)
def _put_along_axis(arr: Array, indices: Any, values: Any, axis: int) -> None:
    arr.write(ops.put_along_axis(arr.term, array(indices).term, assigned(values, arr.dtype), axis))


@implements("put", WRITERS)
def _put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    flat, values = ravel(a).term, ops.reshape(assigned(v, a.dtype), [-1])
    a.write(
        ops.reshape(ops.index_put(flat, [_within(ravel(ind).term, flat.shape[0], mode)], 0, values), a.shape)
    )


@implements("copyto", WRITERS)
def _copyto(dst: Array, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    ufuncs.store(dst, term(src := operand(src), result_type(dst, src)), casting, where)


@implements("putmask", WRITERS)
def _putmask(a: Array, mask: Any, values: Any) -> None:
    if (given := assigned(values, a.dtype)).ndim and given.shape != a.shape:
        raise Unsupported("hipfuse has no putmask that repeats its values")
    a.write(ops.where(array(mask).term, given, a.term))


implements("ndarray.fill", WRITERS)(lambda a, value: a.write(assigned(value, a.dtype)))


@implements("fill_diagonal", WRITERS)
def _fill_diagonal(a: Array, val: Any) -> None:
    if a.ndim != 2:
        raise Unsupported("hipfuse has fill_diagonal for two axes only")
    a.write(ops.where(ops.equal(ops.iota(a.shape, 0), ops.iota(a.shape, 1)), assigned(val, a.dtype), a.term))


@implements("diagonal")
def _diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    a = (
        sliced(a, a.ndim - 1, slice(offset, None))
        if offset >= 0
        else sliced(a, a.ndim - 2, slice(-offset, None))
    )
    length = least(*a.shape[-2:])
    return _view(a, Diagonal(length), (*a.shape[:-2], length), (*a.strides[:-2], sum(a.strides[-2:])))


implements("trace")(
    lambda a, *rest, dtype=None, **axes: FUNCTIONS["sum"](_diagonal(a, *rest, **axes), -1, dtype)
)


@implements("diag")
def _diag(v: Any, k: int = 0) -> Term | Array:
    if (v := array(v)).ndim != 1:
        return _diagonal(v, k)
    line = ops.pad(v.term, 0, max(k, 0), max(-k, 0))
    return ops.where(ops.equal(ops.iota(line.shape * 2, 1) - ops.iota(line.shape * 2, 0), k), line, 0)


@implements("delete")
def _delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    if isinstance(obj, Array):
        raise Unsupported("the shape of delete with an array of indices depends on the data")
    a = ravel(arr) if axis is None else array(arr)
    axis = ops.normal_axis(axis or 0, a.ndim)
    kept: Array = _get_item(a, (*[slice(None)] * axis, np.delete(np.arange(a.shape[axis]), obj)))
    is_one_run = isinstance(obj, slice) or np.size(obj) == 1
    return Array.new(kept.term, order_for("A", a, a.ndim)) if is_one_run else kept


@implements("insert")
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    a = ravel(arr) if axis is None else array(arr)
    axis, place, added = ops.normal_axis(axis or 0, a.ndim), operator.index(obj), assigned(values, a.dtype)
    if not -a.shape[axis] <= place <= a.shape[axis]:
        raise IndexError(f"index {place} is out of range for axis {axis}")
    added = moveaxis(Array.new(ops.reshape(added, (1,) * (a.ndim - added.ndim) + added.shape)), 0, axis).term
    added = ops.broadcast_to(
        added, [added.shape[at] if at == axis else dim for at, dim in enumerate(a.shape)]
    )
    parts = [sliced(a, axis, slice(place)).term, added, sliced(a, axis, slice(place, None)).term]
    return Array.new(ops.concat(parts, axis), order_for("A", a, a.ndim))


@implements("lib.stride_tricks.sliding_window_view")
def _sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Array:
    result, widths = array(x), ops.as_shape(window_shape)
    axes = range(result.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    for along, width in zip([ops.normal_axis(each, result.ndim) for each in axes], widths, strict=True):
        if not 0 <= width <= result.shape[along]:
            raise ValueError(
                f"a window of {ops.hint(width)} does not fit an axis of {ops.hint(result.shape[along])}"
            )
        shape = tuple(dim - width + 1 if at == along else dim for at, dim in enumerate(result.shape))
        result = _view(
            result, Windows(width, along), (*shape, width), (*result.strides, result.strides[along])
        )
    return result


@implements("where", ELEMENTWISE, KEEP_ARRAYS)
def _where(condition: Any, *choices: Any) -> Any:
    if not choices and array(condition).ndim:
        return _places(ops.cast(array(condition).term, ops.bool))
    if len(choices) != 2:
        raise ValueError("where takes two values to choose from, or none")
    operands = [operand(each) for each in (condition, *choices)]
    return like(ops.where(array(operands[0]).term, *promoted(*operands[1:])), *operands)


@implements("bincount")
def _bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Term:
    places, count = array(x).term, ops.as_dim(minlength)
    if count <= 0:
        raise Unsupported(
            "the shape of bincount depends on the data; give it a minlength above every element"
        )
    if (
        places.ndim != 1
        or places.dtype.is_inexact
        or (weights is not None and array(weights).shape != places.shape)
    ):
        raise ValueError("bincount takes integers with one axis, and weights of their shape")
    places = ops.cast(places, ops.int64)
    message = "the elements of a fused bincount must be from 0 to below its minlength"
    current_trace().fail_if((places < 0) | (places >= count), ValueError, message)
    added = ops.scalar(1, ops.int64) if weights is None else ops.cast(array(weights).term, ops.float64)
    beyond = "error" if current_trace().graph.stands_alone else "skip"  # a saved graph has no such check
    return ops.index_put(ops.full([count], 0, added.dtype), [places], 0, added, "add", beyond)


@implements("select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Term:
    *choices, result = promoted(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = ops.where(array(condition).term, choice, result)
    return result


@implements("choose")
def _choose(a: Any, choices: Any, *, mode: str = "raise") -> Term:
    index, *terms = ops.broadcast_all(
        array(a).term, *promoted(*(FUNCTIONS["unstack"](choices) if isinstance(choices, Array) else choices))
    )
    place = ops.expand_dims(_within(index, len(terms), mode), 0)
    return ops.reshape(ops.gather(ops.stack(terms, 0), place, 0), index.shape)


def _against_each(values: Term, table: Term, name: str) -> Term:
    if table.ndim != 1 or table.shape[0] > _LONGEST_SEARCH:
        raise Unsupported(
            f"hipfuse has {name} for a table with one axis of at most {_LONGEST_SEARCH} entries"
        )
    return ops.expand_dims(values, -1)


@implements("searchsorted")
def _searchsorted(a: Any, v: Any, side: str = "left") -> Term:
    table, values = promoted(array(a), v)
    values = _against_each(values, table, "searchsorted")
    is_before = (
        (table < values) | (ops.isnan(values) & ~ops.isnan(table))
        if side == "left"
        else (table <= values) | ops.isnan(values)
    )
    return ops.sum(ops.cast(is_before, ops.int64), [values.ndim - 1])


@implements("digitize")
def _digitize(x: Any, bins: Any, right: bool = False) -> Term:
    edges, below = array(bins).term, _searchsorted(bins, x, "left" if right else "right")
    first, last = (ops.reshape(ops.slice_axis(edges, 0, at, 1), ()) for at in (0, edges.shape[0] - 1))
    return ops.where(first <= last, below, edges.shape[0] - below)


@implements("isin", KEEP_ARRAYS)
def _isin(element: Any, test_elements: Any, *, invert: bool = False) -> Term:
    values, table = promoted(array(element), ravel(test_elements))
    found = ops.any(ops.equal(_against_each(values, table, "isin"), table), [values.ndim])
    return ~found if invert else found


@implements("interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Term:
    at, knots, heights = (ops.convert(array(each).term, ops.float64) for each in (x, xp, fp))
    if knots.shape != heights.shape or array(fp).dtype.kind == "complex":
        raise ValueError("interp needs real xp and fp of one length")
    last, passed = knots.shape[0] - 1, _searchsorted(Array.new(knots), Array.new(at), "right")
    x0, y0, x1, y1 = (
        ops.index(each, [ops.clip(passed - back, 0, last)], 0) for back in (1, 0) for each in (knots, heights)
    )
    line = ops.where(ops.equal(x0, x1) | ops.equal(at, x0), y0, (y1 - y0) / (x1 - x0) * (at - x0) + y0)
    line = line if left is None else ops.where(at < x0, assigned(left, ops.float64), line)
    line = line if right is None else ops.where(at > x1, assigned(right, ops.float64), line)
    return ops.where(ops.isnan(at), at, line)
