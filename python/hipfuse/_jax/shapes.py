"""The primitives that make or move elements."""

import itertools
import math
from collections.abc import Sequence

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, hint, same
from hipfuse._jax.lowering import Site, rule
from hipfuse._jax.values import dims, element
from hipfuse._ops import Cut, Term


def place(at: int, dim: Dim) -> Dim:
    """A place in the far half of an axis is taken to move with its end."""
    return dim - (hint(dim) - int(at)) if 2 * at > hint(dim) else int(at)


def span(start: int, length: int, dim: Dim) -> Cut:
    first = place(start, dim)
    return Cut(first, 1 if length == 1 else place(start + length, dim) - first)


@rule("iota")
def _iota(site: Site) -> Term:
    return ops.iota(site.shape, site["dimension"], site.dtype)


@rule("empty", "empty2")
def _empty(site: Site) -> Term:
    return ops.full(site.shape, 0, site.dtype)


@rule("broadcast_in_dim")
def _broadcast(site: Site, x: Term) -> Term:
    axes = [int(each) for each in site["broadcast_dimensions"]]
    kept = dict(zip(axes, x.shape, strict=True))
    if axes != sorted(axes):
        x = ops.permute(x, sorted(range(x.ndim), key=axes.__getitem__))
    own = [kept.get(axis, 1) for axis in range(len(site.shape))]
    shape = [wanted if hint(dim) == 1 else dim for dim, wanted in zip(own, site.shape, strict=True)]
    return ops.broadcast_to(ops.reshape(x, own), shape)


@rule("reshape")
def _reshape(site: Site, x: Term) -> Term:
    if site["dimensions"] is not None:
        x = ops.permute(x, site["dimensions"])
    shape = list(site.shape)
    if not same(math.prod(shape), math.prod(x.shape)):  # some axis takes up the dims that vary
        varying = [hint(dim) for dim in x.shape if type(dim) is not int]
        shape = list(ops.shown(shape))
        free = [at for at, length in enumerate(shape) if varying and length % varying[0] == 0]
        if free:
            shape[free[0]] = -1
    return ops.reshape(x, shape)


@rule("squeeze")
def _squeeze(site: Site, x: Term) -> Term:
    return ops.reshape(x, [dim for axis, dim in enumerate(x.shape) if axis not in site["dimensions"]])


@rule("transpose")
def _transpose(site: Site, x: Term) -> Term:
    return ops.permute(x, [int(each) for each in site["permutation"]])


@rule("rev")
def _reverse(site: Site, x: Term) -> Term:
    return ops.flip(x, site["dimensions"])


@rule("slice")
def _slice(site: Site, x: Term) -> Term:
    bounds = zip(site["start_indices"], site["limit_indices"], site["strides"] or [1] * x.ndim, strict=True)
    for axis, (start, stop, step) in enumerate(bounds):
        first, length, _ = span(start, int(stop - start), x.shape[axis])
        x = ops.slice_axis(x, axis, first, (length + int(step) - 1) // int(step), int(step))
    return x


@rule("concatenate")
def _concatenate(site: Site, *parts: Term) -> Term:
    return ops.concat(parts, site["dimension"])


@rule("stack")
def _stack(site: Site, *parts: Term) -> Term:
    return ops.stack(parts, site["axis"])


@rule("split")
def _split(site: Site, x: Term) -> list[Term]:
    axis, sizes = site["axis"], [int(each) for each in site["sizes"]]
    starts = itertools.accumulate(sizes, initial=0)
    return [ops.slice_axis(x, axis, *span(*pair, x.shape[axis])) for pair in zip(starts, sizes, strict=False)]


@rule("unstack")
def _unstack(site: Site, x: Term) -> list[Term]:
    return [element(x, site["axis"], at) for at in range(len(site.avals))]


@rule("tile")
def _tile(site: Site, x: Term) -> Term:
    return ops.tile(x, dims(site["reps"]))


def padded(x: Term, fill: Term, widths: Sequence[Sequence[int]]) -> Term:
    """Each axis has the widths before, after and between its elements."""
    for axis, (before, after, between) in enumerate(widths):
        outer, dim, inner = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        if between and hint(dim) > 1:
            spaced = ops.pad(ops.expand_dims(x, axis + 1), axis + 1, 0, int(between), fill=fill)
            x, after = ops.reshape(spaced, (*outer, dim * (int(between) + 1), *inner)), after - between
        if before > 0 or after > 0:
            x = ops.pad(x, axis, max(int(before), 0), max(int(after), 0), fill=fill)
        start, cropped = max(-int(before), 0), max(-int(after), 0)
        x = ops.slice_axis(x, axis, start, x.shape[axis] - start - cropped)
    return x


@rule("pad")
def _pad(site: Site, x: Term, fill: Term) -> Term:
    if site.values[0].aval.size == 0:
        return ops.broadcast_to(fill, site.shape)
    return padded(x, fill, site["padding_config"])
