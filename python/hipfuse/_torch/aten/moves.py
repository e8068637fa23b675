"""Copies, conversions, and operations that move elements into a new tensor."""

from collections.abc import Sequence
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten import views
from hipfuse._torch.aten.modes import is_on_cpu
from hipfuse._torch.aten.operands import (
    arranged,
    as_type,
    order_for,
    promoted,
    result_type,
    stored,
    suggested_order,
    term,
)
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array


@lowers("_to_copy clone lift_fresh_copy")
def to_copy(x: Array, dtype: Any = None, memory_format: Any = None) -> Array:
    return Array.new(stored(x, x.dtype if dtype is None else as_type(dtype)), order_for(memory_format, x))


@lowers("copy")
def copy(x: Array, src: Any, _non_blocking: bool = False) -> Array:
    return arranged(ops.broadcast_to(stored(src, x.dtype), x.shape), x)


lowers("fill")(lambda x, value: copy(x, value))
lowers("zero")(lambda x: copy(x, 0))


@lowers("cat concat concatenate")
def cat(tensors: Sequence[Array], dim: int = 0) -> Array:
    if not tensors:
        raise RuntimeError("cat needs at least one tensor")
    dtype = result_type(*tensors)
    parts = [each for each in tensors if each.ndim != 1 or each.shape[0] != 0] or tensors[:1]
    joined = ops.concat([term(each, dtype) for each in parts], ops.normal_axis(dim, parts[0].ndim))
    orders = {tuple(suggested_order(each)) for each in tensors}
    return Array.new(joined, orders.pop() if len(orders) == 1 else None)


@lowers("stack")
def stack(tensors: Sequence[Array], dim: int = 0) -> Array:
    if tensors and (axis := ops.normal_axis(dim, tensors[0].ndim + 1)) < tensors[0].ndim:
        if any(each.shape != tensors[0].shape for each in tensors):
            raise RuntimeError("stack needs tensors of one shape")
        return views.unflatten(cat(tensors, axis), axis, (len(tensors), tensors[0].shape[axis]))
    return Array.new(cat([views.unsqueeze(each, dim) for each in tensors], dim).term)


@lowers("flip")
def flip(x: Array, *axes: Any, dims: Any = None) -> Array:
    given = axes[0] if len(axes) == 1 else axes or dims
    return arranged(ops.flip(x.term, ops.normal_axes(given, max(x.ndim, 1))[: x.ndim]), x)


lowers("fliplr")(lambda x: flip(x, 1))
lowers("flipud")(lambda x: flip(x, 0))
lowers("tril")(lambda x, diagonal=0: ops.tril(x.term, ops.as_dim(diagonal)))
lowers("triu")(lambda x, diagonal=0: ops.triu(x.term, ops.as_dim(diagonal)))


@lowers("rot90")
def rot90(x: Array, k: int = 1, dims: Sequence[int] = (0, 1)) -> Array:
    if k % 2 == 0:
        return flip(x, dims) if k % 4 else to_copy(x, None, torch.contiguous_format)
    return views.transpose(flip(x, dims[1] if k % 4 == 1 else dims[0]), *dims)


@lowers("roll")
def roll(x: Array, shifts: Any, dims: Any = None) -> Array:
    dims = None if isinstance(dims, Sequence) and not dims else dims
    keeps_order = dims is not None and is_on_cpu()
    return Array.new(ops.roll_axes(x.term, shifts, dims), suggested_order(x) if keeps_order else None)


@lowers("repeat")
def repeat(x: Array, *counts: Any, repeats: Any = None) -> Term:
    times = ops.as_shape(*counts or [repeats])
    if len(times) < x.ndim:
        raise RuntimeError(f"repeat needs a count for each of {x.ndim} axes")
    return ops.tile(ops.reshape(x.term, (1,) * (len(times) - x.ndim) + x.shape), times)


@lowers("tile")
def tile(x: Array, *counts: Any, dims: Any = None) -> Term:
    times = ops.as_shape(*counts or [dims])
    return repeat(x, (1,) * (x.ndim - len(times)) + times)


@lowers("repeat_interleave")
def repeat_interleave(x: Array, repeats: Any = None, dim: int | None = None, output_size: Any = None) -> Term:
    if repeats is None or isinstance(repeats, Array):
        raise ops.lacking("repeat_interleave with a tensor of counts, since its shape depends on the data")
    t = ops.reshape(x.term, [-1]) if dim is None else x.term
    return ops.repeat(t, ops.as_dim(repeats), ops.normal_axis(dim or 0, t.ndim))


@lowers("pad")
def pad_(x: Array, pad: Sequence[Any], mode: str = "constant", value: Any = None) -> Array:
    modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    if mode not in modes or len(pad) % 2 or len(pad) > 2 * x.ndim:
        raise RuntimeError(
            f"cannot pad a tensor with {x.ndim} axes by {len(pad)} widths in the mode {mode!r}"
        )
    t, widths, fill = x.term, ops.as_shape(pad), stored(0 if value is None else value, x.dtype)
    for at in range(len(pad) // 2):
        t = ops.pad(t, -1 - at, widths[2 * at], widths[2 * at + 1], modes[mode], fill)
    if mode == "constant" and all(each <= 0 for each in widths):
        return arranged(t, x)
    keeps_order = mode == "constant" or (mode != "circular" and is_on_cpu() and len(pad) == 2 * x.ndim - 4)
    return Array.new(t, suggested_order(x) if keeps_order else None)


lowers("constant_pad_nd")(lambda x, pad, value=0: pad_(x, pad, "constant", value))
lowers("reflection_pad1d reflection_pad2d reflection_pad3d")(lambda x, padding: pad_(x, padding, "reflect"))
lowers("replication_pad1d replication_pad2d replication_pad3d")(
    lambda x, padding: pad_(x, padding, "replicate")
)


@lowers("diff")
def diff(x: Array, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None) -> Array:
    parts = [each for each in (prepend, x, append) if each is not None]
    x = cat(parts, dim) if len(parts) > 1 and n != 0 else to_copy(x)
    for _ in range(n):
        later, earlier = views.slice_(x, dim, 1), views.slice_(x, dim, None, -1)
        x = arranged((ops.not_equal if x.dtype is ops.bool else ops.subtract)(*promoted(later, earlier)), x)
    return x


@lowers("diag_embed")
def diag_embed(x: Array, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Term:
    row = ops.pad(x.term, -1, max(offset, 0), max(-offset, 0))
    square = (row.shape[-1],) * 2
    on_diagonal = ops.equal(ops.iota(square, 0) + offset, ops.iota(square, 1))
    filled = Array.new(ops.where(on_diagonal, ops.expand_dims(row, -2), 0))
    return views.movedim(filled, (-2, -1), (dim1, dim2)).term


lowers("diag")(
    lambda x, diagonal=0: diag_embed(x, diagonal) if x.ndim == 1 else views.diagonal(x, diagonal).term
)


@lowers("fill_diagonal")
def fill_diagonal(x: Array, fill_value: Any, wrap: bool = False) -> Term:
    if x.ndim != 2 or wrap:
        raise ops.lacking("fill_diagonal_ that wraps, or of more than two axes")
    return ops.where(
        ops.equal(ops.iota(x.shape, 0), ops.iota(x.shape, 1)), stored(fill_value, x.dtype), x.term
    )


@lowers("slice_scatter")
def slice_scatter(
    x: Array, src: Array, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Array:
    made = to_copy(x)
    views.slice_(made, dim, start, end, step).write(stored(src, x.dtype))
    return made


@lowers("select_scatter")
def select_scatter(x: Array, src: Array, dim: int, index: Any) -> Array:
    made = to_copy(x)
    views.select(made, dim, index).write(stored(src, x.dtype))
    return made


@lowers("diagonal_scatter")
def diagonal_scatter(x: Array, src: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    pair = views.movedim(x, (dim1, dim2), (-2, -1))
    square, before = pair.shape[-2:], max(offset, 0)
    row = ops.pad(stored(src, x.dtype), -1, before, square[1] - before - src.shape[-1])
    on_diagonal = ops.equal(ops.iota(square, 0) + offset, ops.iota(square, 1))
    filled = Array.new(ops.where(on_diagonal, ops.expand_dims(row, -2), pair.term))
    return arranged(views.movedim(filled, (-2, -1), (dim1, dim2)).term, x)


@lowers("pixel_shuffle")
def pixel_shuffle(x: Array, upscale_factor: int) -> Array:
    *rest, channels, height, width = x.shape
    r, at = upscale_factor, len(rest)
    parts = ops.reshape(x.term, (*rest, channels // (r * r), r, r, height, width))
    moved = ops.permute(parts, [*range(at + 1), at + 3, at + 1, at + 4, at + 2])
    joined = ops.reshape(moved, (*rest, channels // (r * r), height * r, width * r))
    return Array.new(joined, suggested_order(x) if is_on_cpu() else None)


@lowers("pixel_unshuffle")
def pixel_unshuffle(x: Array, downscale_factor: int) -> Array:
    *rest, channels, height, width = x.shape
    r, at = downscale_factor, len(rest)
    parts = ops.reshape(x.term, (*rest, channels, height // r, r, width // r, r))
    moved = ops.permute(parts, [*range(at + 1), at + 2, at + 4, at + 1, at + 3])
    joined = ops.reshape(moved, (*rest, channels * r * r, height // r, width // r))
    return Array.new(joined, suggested_order(x) if is_on_cpu() else None)


@lowers("channel_shuffle")
def channel_shuffle(x: Array, groups: int) -> Array:
    shuffled = views.transpose(views.unflatten(x, 1, (groups, -1)), 1, 2)
    return Array.new(ops.reshape(shuffled.term, x.shape), suggested_order(x) if is_on_cpu() else None)
