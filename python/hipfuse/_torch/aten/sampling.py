"""Reads between the pixels of an image."""

from hipfuse import _ops as ops
from hipfuse._ops import Term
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
    return place if padding == _ZEROS else ops.clip(place, 0, length - 1)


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
