"""Gathers and scatters. JAX clamps or drops a window that is out of range, and never fails."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, hint
from hipfuse._jax.lowering import RULES, Site, rule
from hipfuse._jax.shapes import span
from hipfuse._jax.values import Value, constant, element
from hipfuse._ops import Cut, Term
from hipfuse._tracing.steps import inverse


def _as_position(x: Term, operand: Term) -> Term:
    """In a signed type that holds both the index and any length."""
    is_short = x.dtype.limits[1] < 2**31 and max(ops.shown(operand.shape), default=0) < 2**31
    return ops.saturate(x, ops.int32 if is_short else ops.int64)


def _clamped(start: int, size: int, dim: Dim) -> Cut:
    return span(min(max(start, 0), hint(dim) - size), size, dim)


class _Windows:
    """The boxes of an operand that a gather reads, or that a scatter writes.

    Their elements are laid out as the batch's axes, then the box's `placed` axes, then its `whole` axes.
    """

    def __init__(
        self,
        x: Term,
        starts: Value,
        sizes: Sequence[int],
        start_axes: Sequence[int],
        batching: dict[int, int],
        clamps: bool,
    ) -> None:
        self.x, self.starts, self.clamps = x, starts, clamps
        self.sizes, self.start_axes = [int(each) for each in sizes], [int(each) for each in start_axes]
        self.batching = batching  # the axis of the batch that each of these axes of the operand follows
        self.batch = starts.term.shape[:-1]
        self.whole = [
            axis
            for axis, size in enumerate(self.sizes)
            if size == hint(x.shape[axis]) and axis not in (*self.start_axes, *batching)
        ]
        self.placed = [axis for axis in range(x.ndim) if axis not in self.whole]
        self.box = [x.shape[at] if at in self.whole else size for at, size in enumerate(self.sizes)]

    def fixed_cuts(self) -> list[Cut] | None:
        """If there is one box, at a known place within range."""
        if self.starts.known is None or self.batching or math.prod(self.starts.aval.shape[:-1]) != 1:
            return None
        starts = dict(zip(self.start_axes, map(int, self.starts.known.reshape(-1)), strict=True))
        boxes = [(starts.get(at, 0), size, self.x.shape[at]) for at, size in enumerate(self.sizes)]
        if not self.clamps and any(not 0 <= start <= hint(dim) - size for start, size, dim in boxes):
            return None
        return [_clamped(*each) for each in boxes]

    def positions(self) -> tuple[list[Term], Term | None]:
        """An index for each placed axis, and where the box is in range if that matters."""
        starts, rank = _as_position(self.starts.term, self.x), len(self.batch) + len(self.placed)
        shape = (*self.batch, *(self.box[axis] for axis in self.placed))
        indices, is_inside = [], None
        for at, axis in enumerate(self.placed, len(self.batch)):
            followed = self.batching.get(axis, at)
            index = ops.along(ops.iota([shape[followed]], 0, starts.dtype), followed, rank)
            if axis in self.start_axes:
                start = element(starts, len(self.batch), self.start_axes.index(axis))
                start = ops.reshape(start, (*self.batch, *[1] * len(self.placed)))
                last = self.x.shape[axis] - self.sizes[axis]
                if self.clamps:
                    start = ops.clip(start, 0, last)
                else:
                    fits = (start >= 0) & (start <= last)
                    is_inside = fits if is_inside is None else is_inside & fits
                index = start if self.sizes[axis] == 1 else start + index
            indices.append(index)
        return [ops.broadcast_to(each, shape) for each in indices], is_inside

    def order(self, window_axes: Sequence[int], dropped: Sequence[int]) -> list[int]:
        """For each axis of our layout that JAX's has too, its place in JAX's."""
        kept = [axis for axis in range(self.x.ndim) if axis not in dropped]
        batch = [at for at in range(len(self.batch) + len(kept)) if at not in window_axes]
        return [
            *batch,
            *(int(window_axes[kept.index(at)]) for at in (*self.placed, *self.whole) if at in kept),
        ]

    def shape(self, dropped: Sequence[int] = ()) -> list[Dim]:
        return [*self.batch, *(self.box[at] for at in (*self.placed, *self.whole) if at not in dropped)]

    def read(self, fill: Term | None) -> Term:
        axes = [*self.placed, *self.whole]
        if cuts := self.fixed_cuts():
            box = ops.permute(ops.slices(self.x, cuts), axes)
            return ops.reshape(box, (*self.batch, *box.shape))
        if not self.placed:
            return ops.broadcast_to(self.x, self.shape())
        indices, is_inside = self.positions()
        found = ops.index(ops.permute(self.x, axes), indices, 0, "skip")
        if is_inside is None or fill is None:
            return found
        return ops.where(ops.reshape(is_inside, (*is_inside.shape, *[1] * len(self.whole))), found, fill)

    def _are_apart(self) -> bool:
        known, count = self.starts.known, math.prod(self.starts.aval.shape[:-1])
        if known is None or self.clamps or any(self.sizes[axis] > 1 for axis in self.start_axes):
            return bool(count == 1)
        return bool(len(np.unique(known.reshape(count, -1), axis=0)) == count)

    def write(self, new: Term, combine: str | None, is_unique: bool) -> Term:
        axes = [*self.placed, *self.whole]
        cuts = self.fixed_cuts()
        # No scatter multiplies floats, but where no place comes twice a gather can.
        if combine is not None and (cuts or (combine == "mul" and (is_unique or self._are_apart()))):
            new, combine = ops.ELEMENTWISE[ops.COMBINERS[combine]](self.read(None), new), None
        if cuts:
            box = ops.permute(ops.reshape(new, new.shape[len(self.batch) :]), inverse(axes))
            return ops.update_slices(self.x, cuts, box)
        if not self.placed:
            raise ops.Unsupported("hipfuse has no scatter without an index")
        indices, is_inside = self.positions()
        if is_inside is not None:  # a negative index would count from the end
            indices = [ops.where(is_inside, indices[0], self.x.shape[axes[0]]), *indices[1:]]
        written = ops.index_put(ops.permute(self.x, axes), indices, 0, new, combine, "skip")
        return ops.permute(written, inverse(axes))


def _mode(site: Site) -> str:
    name = str(site["mode"].name)
    if name not in ("CLIP", "FILL_OR_DROP", "PROMISE_IN_BOUNDS"):
        raise ops.Unsupported(f"hipfuse has no indexing in the mode {name.lower()}")
    return name


@rule("gather")
def _gather(site: Site, x: Term, _starts: Term) -> Term:
    form, fills = site["dimension_numbers"], _mode(site) == "FILL_OR_DROP"
    batching = dict(zip(form.operand_batching_dims, form.start_indices_batching_dims, strict=True))
    fill = None
    if fills and isinstance(site.avals[0].dtype, np.dtype):
        fill = constant(np.array(site["fill_value"], site.avals[0].dtype)).term
    elif fills:
        raise ops.Unsupported("hipfuse has no gather of random keys that fills")
    boxes = _Windows(x, site.values[1], site["slice_sizes"], form.start_index_map, batching, not fills)
    dropped = (*form.collapsed_slice_dims, *batching)
    found = boxes.read(fill)
    lengths = zip((*[None] * len(boxes.batch), *boxes.placed, *boxes.whole), found.shape, strict=True)
    found = ops.reshape(found, [dim for axis, dim in lengths if axis not in dropped])
    return ops.permute(found, inverse(boxes.order(form.offset_dims, dropped)))


def _scatter(name: str, site: Site, x: Term, _starts: Term, new: Term) -> Term:
    if not name and site["update_jaxpr"] is not None:
        raise ops.Unsupported("hipfuse has no scatter that applies a function")
    if site.values[2].aval.size == 0:
        return x
    form = site["dimension_numbers"]
    batching = dict(zip(form.operand_batching_dims, form.scatter_indices_batching_dims, strict=True))
    dropped = (*form.inserted_window_dims, *batching)
    lengths = (hint(new.shape[at]) for at in form.update_window_dims)
    sizes = [1 if axis in dropped else next(lengths) for axis in range(x.ndim)]
    boxes = _Windows(
        x, site.values[1], sizes, form.scatter_dims_to_operand_dims, batching, _mode(site) == "CLIP"
    )
    new = ops.permute(-new if name == "sub" else new, boxes.order(form.update_window_dims, dropped))
    dims = iter(new.shape)
    layout: Any = (*[None] * len(boxes.batch), *boxes.placed, *boxes.whole)
    new = ops.reshape(new, [1 if axis in dropped else next(dims) for axis in layout])
    return boxes.write(new, "add" if name == "sub" else name or None, site["unique_indices"])


for _name in "", "add", "sub", "mul", "min", "max":
    RULES[f"scatter-{_name}".rstrip("-")] = functools.partial(_scatter, _name)


@rule("dynamic_slice")
def _dynamic_slice(site: Site, x: Term, *_starts: Term) -> Term:
    for axis, (start, size) in enumerate(zip(site.values[1:], map(int, site["slice_sizes"]), strict=True)):
        dim = x.shape[axis]
        if start.known is not None:
            x = ops.slice_axis(x, axis, *_clamped(int(start.known), size, dim))
        elif size != hint(dim):
            first = ops.clip(_as_position(start.term, x), 0, dim - size)
            x = ops.index(x, [first + ops.iota([size], 0, first.dtype)], axis, "skip")
    return x


@rule("dynamic_update_slice")
def _dynamic_update(site: Site, x: Term, new: Term, *_starts: Term) -> Term:
    """A choice at each place, which fuses where a scatter would not."""
    starts, sizes = site.values[2:], ops.shown(new.shape)
    if 0 in sizes:
        return x
    if x.ndim and all(each.known is not None for each in starts):
        boxes = zip(starts, sizes, x.shape, strict=True)
        return ops.update_slices(x, [_clamped(int(at.known), size, dim) for at, size, dim in boxes], new)
    is_inside = None
    for axis, (start, size, dim) in enumerate(zip(starts, sizes, x.shape, strict=True)):
        if size != hint(dim):
            first = ops.clip(_as_position(start.term, x), 0, dim - size)
            offset = ops.iota([dim], 0, first.dtype) - first
            new = new if size == 1 else ops.index(new, [offset], axis, "skip")
            fits = ops.along((offset >= 0) & (offset < size), axis, x.ndim)
            is_inside = fits if is_inside is None else is_inside & fits
    return new if is_inside is None else ops.where(is_inside, new, x)
