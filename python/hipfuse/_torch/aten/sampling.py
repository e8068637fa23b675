"""Reads between the pixels of an image."""

from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.activations import strictly_clipped
from hipfuse._torch.aten.operands import each_axis
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array

_BILINEAR, _NEAREST = 0, 1
_ZEROS, _REFLECTION = 0, 2


def _pixel(share: Term, length: Term, padding: int, aligns: bool) -> Term:
    """From a coordinate between -1 and 1."""
    place = (share + 1) / 2 * (length - 1) if aligns else ((share + 1) * length - 1) / 2
    if padding == _REFLECTION:
        low, span = (0.0, ops.maximum(length - 1, 1)) if aligns else (-0.5, length)
        place = span - abs(abs(place - low) % (2 * span) - span) + low
    return place if padding == _ZEROS else strictly_clipped(place, 0, length - 1)


@lowers("grid_sampler grid_sampler_2d")
def grid_sampler(
    x: Array, grid: Array, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Term:
    if x.ndim != 4 or interpolation_mode not in (_BILINEAR, _NEAREST):
        raise ops.lacking("grid_sample of volumes, or in the mode bicubic")
    if grid.ndim != 4 or (grid.shape[0], grid.shape[3]) != (x.shape[0], 2):
        raise RuntimeError(f"a grid of the shape {ops.shown(grid.shape)} does not suit {ops.shown(x.shape)}")
    real, taps = x.dtype.working, []
    for part, length in (1, x.shape[2]), (0, x.shape[3]):
        share = ops.convert(grid.sliced(3, part, 1).permuted((0, 3, 1, 2)).term, real)
        place = _pixel(share, ops.scalar(length, real), padding_mode, align_corners)
        below = ops.round(place) if interpolation_mode == _NEAREST else ops.floor(place)
        weights = (
            [ops.scalar(1, real)] if interpolation_mode == _NEAREST else [below + 1 - place, place - below]
        )
        # A negative index would count from the end.
        indices = [ops.cast(ops.where(below + at >= 0, below + at, length), ops.int64) for at in range(2)]
        taps.append(list(zip(indices, weights, strict=False)))
    images, channels = (ops.along(ops.iota([x.shape[axis]], 0), axis, 4) for axis in (0, 1))
    first, *rest = (
        ops.convert(ops.index(x.term, [images, channels, row, column], 0, "skip"), real) * (down * across)
        for row, down in taps[0]
        for column, across in taps[1]
    )
    return ops.convert(sum(rest, first), x.dtype)


@lowers("affine_grid_generator")
def affine_grid(theta: Array, size: Any, align_corners: bool) -> Term:
    count, _, *lengths = ops.as_shape(size)
    rank, real = len(lengths), theta.dtype.working
    if theta.shape != (count, rank, rank + 1):
        raise RuntimeError(f"matrices of the shape {ops.shown(theta.shape)} do not suit the grid")

    def column(at: int) -> Term:
        return ops.reshape(ops.convert(theta.sliced(2, at, 1).term, real), (count, *[1] * rank, rank))

    grid = ops.broadcast_to(column(rank), (count, *lengths, rank))
    for axis, length in enumerate(lengths):
        if length > 1:
            share = (ops.iota([length], 0, real) * 2 - (length - 1)) / (length - int(align_corners))
            grid = grid + ops.along(share, axis + 1, rank + 2) * column(rank - 1 - axis)
    return ops.convert(grid, theta.dtype)


@lowers("col2im")
def fold(x: Array, output_size: Any, kernel_size: Any, dilation: Any, padding: Any, stride: Any) -> Term:
    """Adds each element of each patch to its pixel."""
    sizes, kernel, *rest = (
        each_axis(each, 2) for each in (output_size, kernel_size, dilation, padding, stride)
    )
    places, counts = [], []
    for axis, (size, width, gap, pad, step) in enumerate(zip(sizes, kernel, *rest, strict=True)):
        counts.append((size + 2 * pad - gap * (width - 1) - 1) // step + 1)
        within = ops.along(ops.iota([width], 0, ops.int64), axis, 4)
        places.append(within * gap + ops.along(ops.iota(counts[-1:], 0, ops.int64), axis + 2, 4) * step - pad)
    area, patches = kernel[0] * kernel[1], counts[0] * counts[1]
    if x.ndim not in (2, 3) or x.shape[-2] % area != 0 or x.shape[-1] != patches:
        raise RuntimeError(f"fold's patches do not suit the shape {ops.shown(x.shape)}")
    (row, column), lead = places, (*x.shape[:-2], x.shape[-2] // area)
    is_inside = (row >= 0) & (row < sizes[0]) & (column >= 0) & (column < sizes[1])
    values = ops.reshape(ops.convert(x.term, x.dtype.working), (*lead, area * patches))
    at = ops.reshape(ops.where(is_inside, row * sizes[1] + column, -1), [-1])
    zeros = ops.full((*lead, sizes[0] * sizes[1]), 0, values.dtype)
    total = ops.scatter(zeros, ops.broadcast_to(at, values.shape), values, len(lead), "add", "skip")
    return ops.convert(ops.reshape(total, (*lead, *sizes)), x.dtype)
