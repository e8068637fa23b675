"""NumPy's functions that read and write at the places that arrays give."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.sizes import least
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

_LONGEST_SEARCH = 4096  # each element is compared with all of the table's


def key_of(key: Any) -> tuple[Any, ...]:
    def entry(each: Any) -> Any:
        if isinstance(each, list | tuple | range) and len(each) == 0:
            return array(np.empty(0, np.int64))
        if isinstance(each, Selection):
            raise subscripts.refuse_selection()
        return array(each) if isinstance(each, list | tuple | range) or getattr(each, "ndim", 0) > 0 else each

    return tuple(map(entry, key if type(key) is tuple else (key,)))


@implements("ndarray.__getitem__")
def _get_item(a: Array, key: Any) -> Any:
    return subscripts.get(a, key_of(key))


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
def _diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    a = (
        sliced(a, a.ndim - 1, slice(offset, None))
        if offset >= 0
        else sliced(a, a.ndim - 2, slice(-offset, None))
    )
    place = ops.iota([least(*a.shape[-2:])], 0)
    return ops.index(a.term, [place, place], a.ndim - 2)


implements("trace")(
    lambda a, *rest, dtype=None, **axes: FUNCTIONS["sum"](Array.new(_diagonal(a, *rest, **axes)), -1, dtype)
)


@implements("diag")
def _diag(v: Any, k: int = 0) -> Term:
    if (v := array(v)).ndim != 1:
        return _diagonal(v, k)
    line = ops.pad(v.term, 0, max(k, 0), max(-k, 0))
    return ops.where(ops.equal(ops.iota(line.shape * 2, 1) - ops.iota(line.shape * 2, 0), k), line, 0)


@implements("delete")
def _delete(arr: Any, obj: Any, axis: int | None = None) -> Term:
    if isinstance(obj, Array):
        raise Unsupported("the shape of delete with an array of indices depends on the data")
    x = (ravel(arr) if axis is None else array(arr)).term
    axis = ops.normal_axis(axis or 0, x.ndim)
    return ops.index(x, [array(np.delete(np.arange(x.shape[axis]), obj)).term], axis)


@implements("insert")
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Term:
    a = ravel(arr) if axis is None else array(arr)
    axis, place, added = ops.normal_axis(axis or 0, a.ndim), operator.index(obj), assigned(values, a.dtype)
    added = moveaxis(Array.new(ops.reshape(added, (1,) * (a.ndim - added.ndim) + added.shape)), 0, axis).term
    added = ops.broadcast_to(
        added, [added.shape[at] if at == axis else dim for at, dim in enumerate(a.shape)]
    )
    return ops.concat(
        [sliced(a, axis, slice(place)).term, added, sliced(a, axis, slice(place, None)).term], axis
    )


@implements("lib.stride_tricks.sliding_window_view")
def _sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Term:
    result, widths = array(x).term, ops.as_shape(window_shape)
    axes = range(result.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    for along, width in zip([ops.normal_axis(each, result.ndim) for each in axes], widths, strict=True):
        if not 0 <= width <= result.shape[along]:
            raise ValueError(
                f"a window of {ops.hint(width)} does not fit an axis of {ops.hint(result.shape[along])}"
            )
        result = ops.windows(result, along, width)
    return result


@implements("where", ELEMENTWISE, KEEP_ARRAYS)
def _where(condition: Any, *choices: Any) -> Array:
    if len(choices) != 2:
        raise Unsupported(
            "the shape of where(condition) depends on the data; give it two values to choose from"
        )
    operands = [operand(each) for each in (condition, *choices)]
    return like(ops.where(array(operands[0]).term, *promoted(*operands[1:])), *operands)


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
