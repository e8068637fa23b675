"""Normalisations and distances."""

import math
from collections.abc import Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.modes import is_on_cpu
from hipfuse._torch.aten.operands import arranged, axis_of, needs_floats, promoted, suggested_order, term
from hipfuse._torch.aten.reductions import norm_of
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array

Maybe = Array | None


def _by_channel(x: Term, values: Array) -> Term:
    if values.shape != x.shape[1:2]:
        raise RuntimeError(f"expected one value for each of {ops.hint(x.shape[1])} channels")
    return ops.along(term(values, x.dtype), 1, x.ndim)


def _affine(y: Term, weight: Maybe, bias: Maybe, by_channel: bool = False) -> Term:
    for combine, given in (ops.multiply, weight), (ops.add, bias):
        if given is not None:
            y = combine(y, _by_channel(y, given) if by_channel else term(given, y.dtype))
    return y


def _last_axes(x: Array, normalized_shape: Any) -> range:
    shape = ops.as_shape(normalized_shape)
    if x.shape[x.ndim - len(shape) :] != shape:
        raise RuntimeError(f"the shape {ops.shown(x.shape)} does not end in {ops.shown(shape)}")
    return range(x.ndim - len(shape), x.ndim)


@lowers("native_layer_norm")
def native_layer_norm(
    x: Array, normalized_shape: Any, weight: Maybe, bias: Maybe, eps: Any
) -> tuple[Term, ...]:
    deviations, mean, variance = ops.centred(needs_floats("layer_norm", x), _last_axes(x, normalized_shape))
    scale, kept = ops.rsqrt(variance + eps), x.dtype if is_on_cpu() else x.dtype.working
    statistics = (ops.stop_gradient(ops.convert(each, kept)) for each in (mean, scale))
    return _affine(deviations * scale, weight, bias), *statistics


@lowers("layer_norm")
def layer_norm(
    x: Array,
    normalized_shape: Any,
    weight: Maybe = None,
    bias: Maybe = None,
    eps: Any = 1e-5,
    cudnn_enable: bool = True,
) -> Term:
    return native_layer_norm(x, normalized_shape, weight, bias, eps)[0]


@lowers("rms_norm")
def rms_norm(x: Array, normalized_shape: Any, weight: Maybe = None, eps: Any = None) -> Array:
    t, eps = needs_floats("rms_norm", x), 2.0 ** (1 - x.dtype.working.digits) if eps is None else eps
    y = _affine(t * ops.rsqrt(ops.mean(t * t, _last_axes(x, normalized_shape), True) + eps), weight, None)
    has_own_kernel = not is_on_cpu() and tuple(suggested_order(x)) == tuple(range(x.ndim))
    return Array.new(y) if has_own_kernel else arranged(y, x)


@lowers("group_norm")
def group_norm(
    x: Array,
    num_groups: int,
    weight: Maybe = None,
    bias: Maybe = None,
    eps: Any = 1e-5,
    cudnn_enabled: bool = True,
) -> Array:
    grouped = ops.reshape(x.term, (x.shape[0], num_groups, x.shape[1] // num_groups, *x.shape[2:]))
    y = ops.reshape(ops.standardize(grouped, range(2, grouped.ndim), term(eps, x.dtype)), x.shape)
    return Array.new(_affine(y, weight, bias, True), suggested_order(x) if is_on_cpu() else None)


def _by_statistics(
    x: Array, axes: Sequence[int], running: Sequence[Maybe], own: bool, momentum: Any, eps: Any
) -> Term:
    """With `own` it uses the batch's statistics, and moves the running ones toward them."""
    t = needs_floats("batch_norm", x)
    if not own:
        if running[0] is None or running[1] is None:
            raise RuntimeError("running_mean and running_var are needed in evaluation mode")
        return (t - _by_channel(t, running[0])) * ops.rsqrt(_by_channel(t, running[1]) + eps)
    deviations, mean, variance = ops.centred(t, axes)
    count = math.prod(x.shape[axis] for axis in axes)
    for kept, new in zip(running, (mean, variance * count / (count - 1)), strict=True):
        if kept is not None:
            flat = ops.convert(ops.mean(new, [0, *range(2, x.ndim)]), kept.dtype)
            kept.write(ops.stop_gradient(kept.term * (1 - momentum) + flat * momentum))
    return deviations * ops.rsqrt(variance + eps)


@lowers("batch_norm")
def batch_norm(x: Array, weight: Maybe, bias: Maybe, *rest: Any) -> Array:
    *running, training, momentum, eps, _ = rest
    y = _by_statistics(x, [0, *range(2, x.ndim)], running, training, momentum, eps)
    return Array.new(_affine(y, weight, bias, True), suggested_order(x))


@lowers("instance_norm")
def instance_norm(x: Array, weight: Maybe, bias: Maybe, *rest: Any) -> Term:
    *running, use_input_stats, momentum, eps, _ = rest
    return _affine(
        _by_statistics(x, range(2, x.ndim), running, use_input_stats, momentum, eps), weight, bias, True
    )


@lowers("cosine_similarity")
def cosine_similarity(x: Array, other: Array, dim: int = 1, eps: Any = 1e-8) -> Term:
    a, b = ops.broadcast_all(*promoted(x, other))
    axes = [axis_of(dim, a.ndim)]

    def unit(t: Term) -> Term:
        size = norm_of(t, 2, axes, True)
        return t / ops.with_gradient_of(ops.maximum(size, eps), lambda: size)

    return ops.sum(unit(a) * unit(b), axes)


@lowers("pairwise_distance")
def pairwise_distance(x: Array, other: Array, p: Any = 2, eps: Any = 1e-6, keepdim: bool = False) -> Term:
    gaps = ops.subtract(*promoted(x, other)) + eps
    return norm_of(gaps, p, [gaps.ndim - 1], keepdim)


@lowers("cdist")
def cdist(x: Array, other: Array, p: Any = 2, compute_mode: Any = None) -> Term:
    a, b = promoted(x, other)
    gaps = ops.expand_dims(a, -2) - ops.expand_dims(b, -3)
    return norm_of(gaps, p, [gaps.ndim - 1])


@lowers("renorm")
def renorm(x: Array, p: Any, dim: int, maxnorm: Any) -> Term:
    size = norm_of(x.term, p, [axis for axis in range(x.ndim) if axis != axis_of(dim, x.ndim)], True)
    return x.term * ops.where(size > maxnorm, maxnorm / (size + 1e-7), 1)


@lowers("pdist")
def pdist(x: Array, p: Any = 2.0) -> Term:
    if x.ndim != 2:
        raise RuntimeError(f"pdist only supports 2D tensors, got: {x.ndim}D")
    t, rows = needs_floats("pdist", x), int(x.shape[0])
    count = rows * (rows - 1) // 2
    # Counted from the last pair, the rows have 1, 2, 3 and so on pairs.
    back = count - 1 - ops.iota([count], 0, ops.int64)
    later = ops.cast((ops.sqrt(ops.convert(back, ops.float64) * 8 + 1) - 1) / 2, ops.int64)
    first, second = rows - 2 - later, rows - 1 - (back - later * (later + 1) // 2)
    gaps = ops.index(t, [first], 0, "skip") - ops.index(t, [second], 0, "skip")
    return norm_of(gaps, p, [1], False)
