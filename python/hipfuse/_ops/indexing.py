"""Reads and writes at shifted or computed places."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from hipfuse._host.sizes import Dim, extent_of, hint
from hipfuse._ops import dtypes
from hipfuse._ops.conversions import cast, in_one_holder, rounded, unified
from hipfuse._ops.reductions import reducer_code, sum
from hipfuse._ops.terms import Operand, Term, Unsupported, on_parts, pair
from hipfuse._ops.views import (
    Cut,
    as_dim,
    expand_dims,
    iota,
    normal_axis,
    permute,
    reshape,
    slice_axis,
    stack,
)

_MOST_STACKED_WINDOWS = 16
_LONGEST_UNFUSED_PRODUCT = 16


def _on_both(function: Callable[[Term, Term], Term], x: Term, other: Operand) -> Term:
    """For a function that treats the parts of complex terms alike."""
    x, given = unified(x, other)
    if x.imag is None or given.imag is None:
        return function(x, given)
    return pair(function(x.real, given.real), function(x.imag, given.imag))


def pad(x: Term, axis: int, before: Dim, after: Dim, mode: str = "constant", fill: Operand = 0) -> Term:
    """A negative width crops."""

    def padded(x: Term, fill: Term) -> Term:
        x, fill = in_one_holder([x, cast(fill, x.dtype)])
        return x.like(
            x.graph.builder.pad(x.tensor, axis, extent_of(before), extent_of(after), mode, fill.tensor)
        )

    axis = normal_axis(axis, x.ndim)
    return _on_both(padded, x, fill)


@on_parts
def roll(x: Term, shift: Dim, axis: int) -> Term:
    return x.like(x.graph.builder.roll(x.tensor, extent_of(shift), axis))


def roll_axes(x: Term, shift: Any, axis: Any) -> Term:
    """Takes integers or sequences of them. Without an axis it rolls the flattened term."""
    if axis is None:
        return reshape(roll_axes(reshape(x, [-1]), shift, 0), x.shape)
    shifts, axes = (list(each) if isinstance(each, Sequence) else [each] for each in (shift, axis))
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll has {len(shifts)} shifts for {len(axes)} axes")
    for place in range(max(len(shifts), len(axes))):
        x = roll(x, as_dim(shifts[place % len(shifts)]), normal_axis(axes[place % len(axes)], x.ndim))
    return x


@on_parts
def tril(x: Term, diagonal: Dim) -> Term:
    return x.like(x.graph.builder.tril(x.tensor, extent_of(diagonal)))


@on_parts
def triu(x: Term, diagonal: Dim) -> Term:
    return x.like(x.graph.builder.triu(x.tensor, extent_of(diagonal)))


def update_slices(x: Term, cuts: Sequence[Cut], part: Term) -> Term:
    """`x` with `part` in place of a box."""
    named = [(axis, (extent_of(cut.start), extent_of(cut.length), cut.step)) for axis, cut in enumerate(cuts)]

    def updated(x: Term, part: Term) -> Term:
        x, part = in_one_holder([x, part])
        return x.like(x.graph.builder.assign_slice(x.tensor, named, part.tensor))

    return _on_both(updated, x, part)


def windows(x: Term, axis: int, width: Dim, step: int = 1, spacing: int = 1) -> Term:
    """The axis counts windows that start `step` apart. A new last axis has their items, `spacing` apart."""
    count = (x.shape[axis] - (width - 1) * spacing - 1) // step + 1
    if 0 < hint(width) <= _MOST_STACKED_WINDOWS:
        return stack([slice_axis(x, axis, at * spacing, count, step) for at in range(width)], -1)
    places = expand_dims(iota([count], 0) * step, 1) + iota([width], 0) * spacing
    return permute(
        index(x, [places], axis, "skip"), [*(at for at in range(x.ndim + 1) if at != axis + 1), axis + 1]
    )


def contract(terms: Sequence[Term], axes: Sequence[Sequence[int]], kept: int) -> Term:
    """An einsum. `axes` numbers each term's axes, and the first `kept` numbers remain."""
    rank = 1 + max((each for own in axes for each in own), default=-1)
    spread = []
    for term, own in zip(terms, axes, strict=True):
        ordered = permute(term, sorted(range(len(own)), key=own.__getitem__))
        lengths = iter(ordered.shape)
        spread.append(reshape(ordered, [next(lengths) if axis in own else 1 for axis in range(rank)]))
    product = functools.reduce(operator.mul, spread)
    points, summed = math.prod(map(hint, product.shape)), math.prod(map(hint, product.shape[kept:]))
    largest = max(points // max(summed, 1), *(math.prod(map(hint, each.shape)) for each in terms))
    if points > _LONGEST_UNFUSED_PRODUCT * largest:
        raise Unsupported("hipfuse has no matrix products, and this einsum is one; leave it to the library")
    return sum(product, range(kept, rank)) if rank > kept else product


def _as_index(x: Term) -> int:
    if not x.dtype.is_integer:
        raise IndexError(f"an index must be of an integer type, not {x.dtype.name}")
    return x.tensor if x.held in (dtypes.int32, dtypes.int64) else cast(x, dtypes.int64).tensor


@on_parts
def gather(x: Term, at: Term, axis: int, out_of_range: str = "error") -> Term:
    """A negative index is out of range."""
    return x.like(x.graph.builder.gather(x.tensor, _as_index(at), axis, out_of_range))


@on_parts
def take_along_axis(x: Term, at: Term, axis: int, out_of_range: str = "error") -> Term:
    return x.like(x.graph.builder.take_along_axis(x.tensor, _as_index(at), axis, out_of_range))


@on_parts
def index(x: Term, indices: Sequence[Term], first: int, out_of_range: str = "error") -> Term:
    """NumPy's `x[:, i, j]`, with indices for the axes from `first` on."""
    axes = list(range(first, first + len(indices)))
    return x.like(
        x.graph.builder.index_by(x.tensor, [_as_index(each) for each in indices], axes, out_of_range)
    )


def _written(
    write: Callable[[int, int, tuple[str, bool, int, bool]], int],
    base: Term,
    values: Operand,
    combine: str | None,
    out_of_range: str,
    unique: bool,
) -> Term:
    def apply(base: Term, values: Term) -> Term:
        code = 0 if combine is None else reducer_code(combine, base.dtype)
        options = out_of_range, bool(unique), code, base.graph.is_deterministic
        return Term(base.graph, write(rounded(base).tensor, values.tensor, options), base.dtype)

    if combine == "mul" and base.dtype.is_inexact:
        raise Unsupported("hipfuse has no scatter that multiplies floats")
    if combine not in (None, "add") and base.imag is not None:
        raise Unsupported(f"hipfuse has no scatter that takes the {combine} of complex numbers")
    return _on_both(apply, base, values)


def scatter(
    base: Term,
    at: Term,
    values: Operand,
    axis: int,
    combine: str | None = None,
    out_of_range: str = "error",
    unique: bool = False,
) -> Term:
    """`base` with the values where `gather` would read. `combine` names a reduction; else the last wins."""
    builder, places = base.graph.builder, _as_index(at)
    return _written(
        lambda x, new, how: builder.scatter(x, places, new, axis, how),
        base,
        values,
        combine,
        out_of_range,
        unique,
    )


def put_along_axis(
    base: Term, at: Term, values: Operand, axis: int, combine: str | None = None, out_of_range: str = "error"
) -> Term:
    builder, places = base.graph.builder, _as_index(at)
    return _written(
        lambda x, new, how: builder.put_along_axis(x, places, new, axis, how),
        base,
        values,
        combine,
        out_of_range,
        False,
    )


def index_put(
    base: Term,
    indices: Sequence[Term],
    first: int,
    values: Operand,
    combine: str | None = None,
    out_of_range: str = "error",
) -> Term:
    """`base` with the values where `index` would read."""
    builder, places = base.graph.builder, [_as_index(each) for each in indices]
    axes = list(range(first, first + len(indices)))
    return _written(
        lambda x, new, how: builder.index_put(x, places, axes, new, how),
        base,
        values,
        combine,
        out_of_range,
        False,
    )
