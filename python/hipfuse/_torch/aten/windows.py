"""Pools and resampling, one axis at a time."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.sizes import Dim, greatest
from hipfuse._ops import Term
from hipfuse._torch.aten.operands import each_axis, needs_floats, suggested_order
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array

_MOST_TAPS = 32  # each is a comparison in the kernel's text


def _like(result: Term, x: Array, rank: int) -> Array:
    return Array.new(result, suggested_order(x) if x.ndim == rank + 2 else None)


def _count(length: Dim, span: int, step: int, padding: int, ceil_mode: bool) -> Dim:
    count = (length + 2 * padding - span + (step - 1) * ceil_mode) // step + 1
    if count < 1 or 2 * padding > span:
        raise RuntimeError(
            f"a window of {span} with a padding of {padding} does not suit a length of {ops.hint(length)}"
        )
    return count - 1 if ceil_mode and (count - 1) * step >= length + padding else count


def _taps(x: Term, axis: int, window: Sequence[int], ceil_mode: bool, fill: float) -> list[Term]:
    """For each place in the window, that element of every window."""
    width, step, padding, spacing = map(int, window)
    span = (width - 1) * spacing + 1
    count = _count(x.shape[axis], span, step, padding, ceil_mode)
    if padding or ceil_mode:
        x = ops.pad(x, axis, padding, padding + (step - 1) * ceil_mode, fill=fill)
    return [ops.slice_axis(x, axis, at * spacing, count, step) for at in range(width)]


def _reduced(name: str, x: Term, axes: Sequence[int]) -> Term:
    return (ops.first_extreme if name == "max" else ops.reduce)(name, x, axes)


def _first_greatest(x: Term, windows: Sequence[Sequence[int]], ceil_mode: bool) -> Term:
    """The last axis goes first, so that of equal elements the first in row-major order is chosen."""
    for axis, window in zip(range(x.ndim)[::-1], windows[::-1], strict=False):
        taps = _taps(x, axis, window, ceil_mode, -math.inf)
        x = functools.reduce(lambda best, tap: ops.where((tap > best) | ops.isnan(tap), tap, best), taps)
    return x


def _pooled(name: str, x: Term, windows: Sequence[Sequence[int]], ceil_mode: bool) -> Term:
    axes = range(x.ndim - len(windows), x.ndim)
    if not ceil_mode and all(
        width == step and (padding, spacing) == (0, 1) for width, step, padding, spacing in windows
    ):
        shape = list(x.shape[: axes[0]])
        for axis, (width, *_) in zip(axes, windows, strict=True):
            shape += _count(x.shape[axis], width, width, 0, False), width
            x = ops.slice_axis(x, axis, 0, shape[-2] * width)
        return _reduced(name, ops.reshape(x, shape), range(axes[0] + 1, len(shape), 2))
    y = x
    for axis, window in zip(axes, windows, strict=True):
        taps = _taps(y, axis, window, ceil_mode, ops.extreme(x.dtype, name))
        y = functools.reduce(ops.ELEMENTWISE[ops.COMBINERS[name]], taps)
    return ops.with_gradient_of(y, lambda: _first_greatest(x, windows, ceil_mode)) if name == "max" else y


def windows_of(
    rank: int, kernel_size: Any, stride: Any, padding: Any, dilation: Any
) -> list[tuple[int, ...]]:
    given = (each_axis(each, rank) for each in (kernel_size, stride or kernel_size, padding, dilation))
    return [tuple(map(int, window)) for window in zip(*given, strict=True)]


def max_pool(
    rank: int,
    x: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Array:
    if return_indices:
        raise ops.lacking(f"max_pool{rank}d with return_indices")
    return _like(
        _pooled("max", x.term, windows_of(rank, kernel_size, stride, padding, dilation), ceil_mode), x, rank
    )


def peaks(x: Term, windows: Sequence[Sequence[int]], ceil_mode: bool) -> tuple[Term, Term]:
    """Each window's maximum, and the number of the tap that has it: the first of equals, or the last NaN."""
    taps, first = [ops.rounded(x)], ops.scalar(0, ops.int32)
    for axis, window in enumerate(windows, x.ndim - len(windows)):
        width, step, margin, spacing = window
        taps = [
            tap for each in taps for tap in _taps(each, axis, window, ceil_mode, ops.extreme(x.dtype, "max"))
        ]
        outside = ops.maximum(margin - ops.iota([taps[0].shape[axis]], 0, ops.int32) * step, 0)
        first = first * width + ops.along(ops.trunc_divide(outside + spacing - 1, spacing), axis, x.ndim)
    best, chosen = taps[0], first
    for number, tap in enumerate(taps[1:], 1):
        is_better = (tap > best) | ops.isnan(tap)
        best, chosen = ops.where(is_better, tap, best), ops.where(is_better, number, chosen)
    return best, ops.broadcast_to(chosen, best.shape)


def max_pool_with_indices(
    rank: int,
    x: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = True,
) -> tuple[Array, Array]:
    windows = windows_of(rank, kernel_size, stride, padding, dilation)
    if math.prod(each[0] for each in windows) > _MOST_TAPS:
        raise ops.lacking(f"max_pool{rank}d with indices for windows of more than {_MOST_TAPS} elements")
    values, taps = peaks(x.term, windows, ceil_mode)
    places, span = ops.scalar(0, ops.int64), 1
    for axis, (width, step, margin, spacing) in reversed(list(enumerate(windows, x.ndim - rank))):
        start = ops.along(ops.iota([values.shape[axis]], 0), axis, x.ndim) * step - margin
        places = places + (start + ops.cast(ops.fmod(taps, width), ops.int64) * spacing) * span
        taps, span = ops.trunc_divide(taps, width), span * x.shape[axis]
    return _like(values, x, rank), _like(places, x, rank)


def avg_pool(
    rank: int,
    x: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    windows = windows_of(rank, kernel_size, stride, padding, 1)
    total = _pooled("add", needs_floats("avg_pool", x), windows, ceil_mode)
    if divisor_override or (count_include_pad and not ceil_mode):
        return _like(total / (divisor_override or math.prod(each[0] for each in windows)), x, rank)
    divisor = ops.scalar(1, ops.int32)
    for axis, (width, step, margin, _) in enumerate(windows, x.ndim - rank):
        start = ops.along(ops.iota([total.shape[axis]], 0, ops.int32), axis, x.ndim) * step - margin
        margin *= count_include_pad
        divisor = divisor * (ops.minimum(start + width, x.shape[axis] + margin) - ops.maximum(start, -margin))
    return _like(total / ops.convert(divisor, x.dtype), x, rank)


def _adaptive(name: str, rank: int, x: Array, output_size: Any, return_indices: bool = False) -> Array:
    if return_indices:
        raise ops.lacking(f"adaptive_max_pool{rank}d with return_indices")
    t, first = x.term, x.ndim - rank
    given = zip(each_axis(output_size, rank), x.shape[first:], strict=True)
    counts = [length if count is None else ops.as_dim(count) for count, length in given]
    if all(length % count == 0 for count, length in zip(counts, x.shape[first:], strict=True)):
        parts = [
            each
            for count, length in zip(counts, x.shape[first:], strict=True)
            for each in (count, length // count)
        ]
        t = ops.reshape(t, (*x.shape[:first], *parts))
        return _like(_reduced(name, t, range(first + 1, t.ndim, 2)), x, rank)
    steps = list(enumerate(counts, first))
    for axis, count in steps[::-1] if name == "max" else steps:  # as in _first_greatest
        length, at = t.shape[axis], ops.expand_dims(ops.iota([count], 0), 1)
        places = at * length // count + ops.iota([length // count + 2], 0)
        inside = places * count < (at + 1) * length
        taken = ops.index(t, [places], axis, "skip")
        inside = ops.broadcast_to(ops.reshape(inside, inside.shape + (1,) * (t.ndim - axis - 1)), taken.shape)
        t = (
            ops.masked_mean(taken, inside, [axis + 1])
            if name == "avg"
            else _reduced(name, ops.where(inside, taken, ops.extreme(t.dtype, name)), [axis + 1])
        )
    return _like(t, x, rank)


def _nearest(x: Term, axis: int, count: Dim, ratio: Term, offset: float) -> Term:
    length = x.shape[axis]
    places = ops.cast(ops.floor((ops.iota([count], 0, ratio.dtype) + offset) * ratio), ops.int32)
    return ops.gather(x, ops.minimum(places, length - 1), axis, "skip")


def _linear(x: Term, axis: int, count: Dim, ratio: Term, aligns: bool) -> Term:
    length, at = x.shape[axis], ops.iota([count], 0, ratio.dtype)
    source = at * ratio if aligns else ops.maximum((at + 0.5) * ratio - 0.5, 0)
    below = ops.minimum(ops.cast(source, ops.int32), length - 1)
    share = ops.along(
        ops.convert(ops.minimum(source - ops.cast(below, ratio.dtype), 1), x.dtype), axis, x.ndim
    )
    low, high = (ops.gather(x, each, axis, "skip") for each in (below, ops.minimum(below + 1, length - 1)))
    return low * (1 - share) + high * share


def _cubic(x: Term, axis: int, count: Dim, ratio: Term, aligns: bool) -> Term:
    """Keys's kernel, with a = -0.75."""
    at = ops.iota([count], 0, ratio.dtype)
    source, parts = at * ratio if aligns else (at + 0.5) * ratio - 0.5, []
    for offset in range(-1, 3):
        place = ops.floor(source) + offset
        gap = abs(source - place)
        weight = (
            (1.25 * gap - 2.25) * gap * gap + 1
            if offset in (0, 1)
            else ((3.75 - 0.75 * gap) * gap - 6) * gap + 3
        )
        taken = ops.gather(x, ops.clip(ops.cast(place, ops.int32), 0, x.shape[axis] - 1), axis, "skip")
        parts.append(taken * ops.along(ops.convert(weight, x.dtype), axis, x.ndim))
    return functools.reduce(ops.add, parts)


_BLENDS = {"linear": _linear, "cubic": _cubic}


def _resampled(kind: str, rank: int, x: Array, output_size: Any, *rest: Any) -> Array:
    aligns, scales = (rest[0], rest[1:]) if kind in _BLENDS else (False, rest)
    factors = each_axis(scales[0] if len(scales) == 1 else scales or None, rank)
    t, real = (needs_floats("interpolate", x), x.dtype.working) if kind in _BLENDS else (x.term, ops.float32)
    for axis, factor in enumerate(factors, x.ndim - rank):
        length = x.shape[axis]
        is_whole = factor is not None and factor % 1 == 0
        if output_size is None:
            count = length * int(factor) if is_whole else math.floor(int(length) * float(factor))
        else:
            count = ops.as_dim(output_size[axis - x.ndim])
        if factor is not None and not is_whole and count in (length, 2 * length):
            raise ops.lacking(
                "interpolate by a fraction that keeps or doubles a length, on which devices differ"
            )
        if kind not in _BLENDS and count % length == 0 and (factor is None or is_whole):
            t = ops.repeat(t, count // length, axis)
            continue
        if aligns:
            ratio = ops.scalar(length - 1, real) / greatest(count - 1, 1)
        else:
            ratio = ops.scalar(length, real) / count if factor is None else ops.scalar(1 / factor, real)
        t = (
            _BLENDS[kind](t, axis, count, ratio, aligns)
            if kind in _BLENDS
            else _nearest(t, axis, count, ratio, (kind == "exact") / 2)
        )
    return _like(t, x, rank)


@lowers("im2col")
def im2col(x: Array, kernel_size: Any, dilation: Any, padding: Any, stride: Any) -> Term:
    down, across = windows_of(2, kernel_size, stride, padding, dilation)
    t = x.term
    for axis, (width, step, margin, spacing) in enumerate((down, across), x.ndim - 2):
        t = ops.windows(ops.pad(t, axis, margin, margin), axis, width, step, spacing)
    rest = range(x.ndim - 2)
    t = ops.permute(t, [*rest, x.ndim, x.ndim + 1, x.ndim - 2, x.ndim - 1])
    return ops.reshape(t, (*x.shape[:-3], x.shape[-3] * down[0] * across[0], -1))


lowers("upsample_bicubic2d")(functools.partial(_resampled, "cubic", 2))
for _rank, _linear_name in enumerate(("linear", "bilinear", "trilinear"), 1):
    _functions: dict[str, Callable[..., Array]] = {
        "max_pool": max_pool,
        "avg_pool": avg_pool,
        "adaptive_avg_pool": functools.partial(_adaptive, "avg"),
        "_adaptive_avg_pool": functools.partial(_adaptive, "avg"),
        "upsample_nearest": functools.partial(_resampled, "nearest"),
        "_upsample_nearest_exact": functools.partial(_resampled, "exact"),
        f"upsample_{_linear_name}": functools.partial(_resampled, "linear"),
    }
    for _name, _function in _functions.items():
        lowers(f"{_name}{_rank}d")(functools.partial(_function, _rank))
    lowers(f"max_pool{_rank}d_with_indices")(functools.partial(max_pool_with_indices, _rank))
    # Not ATen's name, whose operation also gives indices.
    lowers(f"_adaptive_max_values{_rank}d")(functools.partial(_adaptive, "max", _rank))
