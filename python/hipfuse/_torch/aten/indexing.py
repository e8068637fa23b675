"""Reads and writes at places that tensors give."""

import math
from collections.abc import Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten import copied_views, views
from hipfuse._torch.aten.modes import follow_determinism
from hipfuse._torch.aten.moves import to_copy
from hipfuse._torch.aten.operands import axis_of, inexact, order_like, promoted, stored, term
from hipfuse._torch.aten.table import NO_GRADIENT, lowers
from hipfuse._tracing import subscripts
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.subscripts import Selection
from hipfuse._tracing.trace import current_trace

_COMBINERS = {
    "add": "add",
    "sum": "add",
    "mean": "add",
    "multiply": "mul",
    "prod": "mul",
    "amax": "max",
    "amin": "min",
}


def _entry(entry: Any) -> Any:
    return (
        Array.new(ops.cast(entry.term, ops.bool))
        if isinstance(entry, Array) and entry.dtype is ops.uint8
        else entry
    )


def _without_integers(x: Array, key: Sequence[Any]) -> tuple[Array, tuple[Any, ...]]:
    """PyTorch applies integers first. So unlike NumPy's, they do not count as index arrays."""
    basic: list[Any] = []
    rest: list[Any] = []
    for entry in map(_entry, key):
        if isinstance(entry, Array):
            basic += [slice(None)] * (entry.ndim if entry.dtype is ops.bool else 1)
            rest.append(entry)
        else:
            basic.append(entry)
            rest += (
                [...] if entry is ... else [slice(None)] if entry is None or isinstance(entry, slice) else []
            )
    view = subscripts.get(x, tuple(basic))
    assert isinstance(view, Array)
    return view, tuple(rest) if any(isinstance(each, Array) for each in rest) else ()


def _in_order_of(view: Array, key: tuple[Any, ...], taken: Array) -> Array:
    """The axes that are not indexed keep their order in memory."""
    places = [at for at, each in enumerate(key) if isinstance(each, Array)]
    if places[-1] - places[0] >= len(places):
        return taken
    first = places[0] + (view.ndim - len(key) if any(each is ... for each in key[: places[0]]) else 0)
    added = taken.ndim - view.ndim + len(places)
    strides = (*view.strides[:first], *[0] * added, *view.strides[first + len(places) :])
    spread = Array(view.storage, (), taken.shape, strides, view.dtype)
    return Array.new(taken.term, order_like(taken.shape, [spread]))


def get_item(x: Array, key: Sequence[Any]) -> Array | Selection:
    view, rest = _without_integers(x, key)
    if not rest:  # no tensor has a negative stride
        return Array.new(view.term) if any(ops.hint(each) < 0 for each in view.strides) else view
    taken = subscripts.get(view, rest)
    if isinstance(taken, Selection):
        return taken
    if all(
        each.ndim == 0 and each.dtype.kind == "signed" for each in rest if isinstance(each, Array)
    ):  # PyTorch takes them for integers
        first = get_item(view, [0 if isinstance(each, Array) else each for each in rest])
        assert isinstance(first, Array)
        return copied_views.copied_view(taken.term, first.strides, copied_views.subscript, x, *key)
    return _in_order_of(view, rest, taken)


def set_item(x: Array, key: Sequence[Any], value: Any, combine: str | None = None) -> None:
    if (
        isinstance(value, Array)
        and value.storage is x.storage
        and not combine
        and (value.detachment is x.detachment or not ops.active_graph().notes_gradients)
        and subscripts.is_view_at(value, x, tuple(key))
    ):
        return
    view, rest = _without_integers(x, key)
    if isinstance(value, Selection):
        subscripts.put(view, rest, value._replace(values=ops.cast(value.values, x.dtype)))
    else:
        subscripts.put(view, rest, stored(value, x.dtype), combine)
        copied_views.note_assignment(x, tuple(key), value)


def _key(indices: Sequence[Array | None]) -> list[Any]:
    return [each or slice(None) for each in indices]


lowers("index _unsafe_index")(lambda x, indices: get_item(x, _key(indices)))


@lowers("masked_select")
def masked_select(x: Array, mask: Array) -> Array | Selection:
    x, mask = views.broadcast_tensors([x, mask])
    return get_item(x, [mask])


@lowers("index_put")
def index_put(x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False) -> Array:
    made = to_copy(x)
    if accumulate:
        follow_determinism()
    set_item(made, _key(indices), values, "add" if accumulate else None)
    return made


def _with_an_axis(x: Array) -> Term:
    return x.term if x.ndim else ops.reshape(x.term, [1])


def _cropped(x: Term, like: Term, axis: int | None) -> Term:
    """An index may be shorter than its tensor along the other axes."""
    if x.ndim != like.ndim or any(at != axis and like.shape[at] > x.shape[at] for at in range(x.ndim)):
        raise RuntimeError(f"an index of the shape {ops.shown(like.shape)} does not fit {ops.shown(x.shape)}")
    for at, length in enumerate(like.shape):
        x = x if at == axis or length == x.shape[at] else ops.slice_axis(x, at, 0, length)
    return x


@lowers("gather")
def gather(x: Array, dim: int, index: Array, sparse_grad: bool = False) -> Term:
    if sparse_grad and ops.has_gradient(x.term):
        raise ops.lacking("sparse gradient")
    axis, at = axis_of(dim, x.ndim), _with_an_axis(index)
    return ops.reshape(ops.gather(_cropped(_with_an_axis(x), at, axis), at, axis), index.shape)


@lowers("take_along_dim")
def take_along_dim(x: Array, indices: Array, dim: int | None = None) -> Term:
    if dim is None:
        return ops.take_along_axis(ops.reshape(x.term, [-1]), ops.reshape(indices.term, [-1]), 0)
    return ops.take_along_axis(x.term, indices.term, axis_of(dim, x.ndim))


lowers("take")(lambda x, index: ops.index(ops.reshape(x.term, [-1]), [index.term], 0))


@lowers("index_select")
def index_select(x: Array, dim: int, index: Array) -> Term:
    taken = ops.gather(_with_an_axis(x), ops.reshape(index.term, [-1]), axis_of(dim, x.ndim))
    return taken if x.ndim else ops.reshape(taken, ())


@lowers("embedding")
def embedding(
    weight: Array,
    indices: Array,
    padding_idx: Any = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Term:
    rows, at = index_select(weight, 0, indices), ops.reshape(indices.term, [-1])
    if rows.graph.notes_gradients and (sparse or scale_grad_by_freq) and ops.has_gradient(rows):
        raise ops.lacking("gradient for an embedding that is sparse, or scales by frequency")
    found = rows
    if rows.graph.notes_gradients and padding_idx >= 0:
        counts = ops.along(ops.not_equal(at, padding_idx), 0, rows.ndim)
        found = ops.with_gradient_of(rows, lambda: ops.where(counts, rows, 0))
    return ops.reshape(found, (*indices.shape, *weight.shape[1:]))


@lowers("one_hot", NO_GRADIENT)
def one_hot(x: Array, num_classes: Any = -1) -> Term:
    """Each class is looked up, so that one out of range is an error."""
    if num_classes == -1:
        raise ops.lacking("one_hot without num_classes, since its shape depends on the data")
    classes = ops.iota([ops.as_dim(num_classes)], 0)
    checked = ops.reshape(ops.gather(classes, ops.reshape(x.term, [-1]), 0), (*x.shape, 1))
    return ops.cast(ops.equal(checked, classes), ops.int64)


def _combined(
    base: Term, at: Term, values: Term, axis: int, reduce: str | None, include_self: bool = True
) -> Term:
    if reduce is None:
        return ops.scatter(base, at, values, axis)
    if reduce not in _COMBINERS:
        raise RuntimeError(f"there is no reduction {reduce!r}")
    follow_determinism()
    name = _COMBINERS[reduce]
    start = base if include_self else ops.full(base.shape, ops.extreme(base.dtype, name), base.dtype)
    result = ops.scatter(start, at, values, axis, name)
    if include_self and reduce != "mean":
        return result
    counts = ops.scatter(ops.full(base.shape, int(include_self), ops.int32), at, 1, axis, "add")
    if reduce == "mean":
        result = (ops.divide if base.dtype.is_inexact else ops.floor_divide)(
            result, ops.convert(counts, base.dtype)
        )
    return ops.where(counts > 0, result, base)


@lowers("scatter scatter_reduce")
def scatter(
    x: Array,
    dim: int,
    index: Array,
    src: Any = None,
    reduce: str | None = None,
    include_self: bool = True,
    value: Any = None,
) -> Term:
    axis, at, base = axis_of(dim, x.ndim), _with_an_axis(index), _with_an_axis(x)
    values = stored(value if src is None else src, x.dtype)
    values = _cropped(values, at, None) if values.ndim else values
    part = _cropped(base, at, axis)
    result = _combined(part, at, values, axis, reduce, include_self)
    if part is not base:
        result = ops.update_slices(base, [ops.Cut(0, length) for length in part.shape], result)
    return ops.reshape(result, x.shape)


lowers("scatter_add")(lambda x, dim, index, src: scatter(x, dim, index, src, "add"))


@lowers("index_reduce")
def index_reduce(
    x: Array, dim: int, index: Array, source: Array, reduce: str | None, include_self: bool = True
) -> Term:
    at, values = ops.reshape(index.term, [-1]), stored(source, x.dtype)
    return ops.reshape(
        _combined(_with_an_axis(x), at, values, axis_of(dim, x.ndim), reduce, include_self), x.shape
    )


@lowers("index_add")
def index_add(x: Array, dim: int, index: Array, source: Array, alpha: Any = None) -> Term:
    return index_reduce(x, dim, index, source if alpha is None else Array.new(source.term * alpha), "add")


lowers("index_copy")(lambda x, dim, index, source: index_reduce(x, dim, index, source, None))


@lowers("index_fill")
def index_fill(x: Array, dim: int, index: Array, value: Any) -> Array:
    if not x.ndim:
        return Array.new(ops.reshape(index_fill(Array.new(_with_an_axis(x)), dim, index, value).term, ()))
    return index_put(x, [*[None] * ops.normal_axis(dim, x.ndim), index], value)


@lowers("put")
def put(x: Array, index: Array, source: Array, accumulate: bool = False) -> Term:
    flat, at, values = (Array.new(ops.reshape(each.term, [-1])) for each in (x, index, source))
    return ops.reshape(index_put(flat, [at], values, accumulate).term, x.shape)


@lowers("masked_scatter")
def masked_scatter(x: Array, mask: Array, source: Array) -> Term:
    base, chosen = ops.broadcast_all(x.term, mask.term)
    flat = ops.reshape(chosen, [-1])
    at = ops.where(flat, ops.cumsum(ops.cast(flat, ops.int64), 0) - 1, 0)
    return ops.where(chosen, ops.reshape(ops.gather(ops.reshape(source.term, [-1]), at, 0), base.shape), base)


@lowers("bucketize", NO_GRADIENT)
def bucketize(x: Any, boundaries: Array, out_int32: bool = False, right: bool = False) -> Term:
    """A binary search, whose steps follow from the number of boundaries."""
    if boundaries.ndim != 1:
        raise ops.lacking("searchsorted in more than one row")
    values, edges = promoted(x, boundaries)
    count, found = int(boundaries.shape[0]), ops.full(values.shape, 0, ops.int64)
    for power in reversed(range(count.bit_length())):
        tried = found + 2**power
        edge = ops.index(edges, [ops.minimum(tried, count) - 1], 0, "skip")
        found = ops.where((tried <= count) & ~(edge > values if right else edge >= values), tried, found)
    return ops.cast(found, ops.int32 if out_int32 else ops.int64)


@lowers("searchsorted", NO_GRADIENT)
def searchsorted(
    sorted_sequence: Array, x: Any, out_int32: bool = False, right: bool = False, side: Any = None
) -> Term:
    return bucketize(x, sorted_sequence, out_int32, right or side == "right")


@lowers("isin", NO_GRADIENT)
def isin(elements: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Term:
    values, tests = promoted(elements, test_elements)
    matches = ops.equal(ops.expand_dims(values, -1), ops.reshape(tests, [math.prod(tests.shape)]))
    found = ops.any(matches, [values.ndim])
    return ~found if invert else found


@lowers("histc", NO_GRADIENT)
def histc(x: Array, bins: int = 100, min: Any = 0, max: Any = 0) -> Term:
    t = ops.reshape(inexact(x), [-1])
    low, high = (ops.min(t, [0]), ops.max(t, [0])) if min == max else (term(min, t.dtype), term(max, t.dtype))
    low, high = ops.where(low < high, low, low - 1), ops.where(low < high, high, high + 1)
    at = ops.minimum(ops.cast((t - low) * bins / (high - low), ops.int64), bins - 1)
    at = ops.where((t >= low) & (t <= high), at, -1)
    return ops.cast(ops.scatter(ops.full([bins], 0, ops.int64), at, 1, 0, "add", "skip"), x.dtype)


@lowers("bincount")
def bincount(x: Array, weights: Array | None = None, minlength: Any = 0) -> Term:
    if x.ndim != 1 or not x.dtype.is_integer:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs")
    if minlength == 0:
        raise ops.lacking("bincount without minlength, since its shape depends on the data")
    at, count = ops.cast(x.term, ops.int64), ops.as_dim(minlength)
    message = "bincount in a fused function needs every element to be from 0 to minlength - 1"
    current_trace().fail_if((at < 0) | (at >= count), RuntimeError, message)
    if weights is None:
        return ops.scatter(ops.full([count], 0, ops.int64), at, 1, 0, "add", "skip")
    dtype = ops.float32 if weights.dtype is ops.float32 else ops.float64
    return ops.scatter(ops.full([count], 0, dtype), at, term(weights, dtype), 0, "add", "skip")
