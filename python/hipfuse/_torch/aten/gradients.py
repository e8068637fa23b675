"""ATen's backward operations that are more than a few elementwise ones."""

from collections.abc import Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.modes import follow_determinism
from hipfuse._torch.aten.operands import term
from hipfuse._torch.aten.table import POINTWISE, lowers
from hipfuse._tracing.arrays import Array

Maybe = Array | None

lowers("native_dropout_backward", POINTWISE)(lambda dy, mask, scale: dy.term * term(mask, dy.dtype) * scale)


def _as_functions_of(x: Term, axes: Sequence[int], mean: Term, scale: Term) -> tuple[Term, Term]:
    """The saved statistics come without gradients, but a second derivative must see them move with `x`."""

    def moving_scale() -> Term:
        return ops.with_slopes(scale, [ops.centred(x, axes)[2]], lambda y: [y * y * y * -0.5])

    moving_mean = ops.with_gradient_of(mean, lambda: ops.mean(x, axes, True))
    return moving_mean, ops.with_gradient_of(scale, moving_scale)


@lowers("native_layer_norm_backward")
def layer_norm_backward(
    dy: Array,
    x: Array,
    shape: Sequence[Any],
    mean: Array,
    scale: Array,
    weight: Maybe,
    bias: Maybe,
    _wanted: Any,
) -> tuple[Term, Term, Term]:
    real, outer, row = x.dtype.working, range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)
    given = term(dy, real)
    centre, factor = _as_functions_of(term(x, real), row, term(mean, real), term(scale, real))
    normal = (term(x, real) - centre) * factor
    weighted = given if weight is None else given * term(weight, real)
    of_x = (
        weighted - ops.mean(weighted, row, True) - normal * ops.mean(weighted * normal, row, True)
    ) * factor
    return (
        ops.convert(of_x, x.dtype),
        ops.convert(ops.sum(given * normal, outer), (weight or x).dtype),
        ops.convert(ops.sum(given, outer), (bias or x).dtype),
    )


@lowers("native_batch_norm_backward")
def batch_norm_backward(
    dy: Array, x: Array, weight: Maybe, running_mean: Array, running_var: Array, *rest: Any
) -> tuple[Term, Term, Term]:
    saved_mean, saved_scale, training, eps, _ = rest
    real, axes = x.dtype.working, [0, *range(2, x.ndim)]

    def by_channel(values: Array) -> Term:
        return ops.along(term(values, real), 1, x.ndim)

    if training:
        mean, scale = _as_functions_of(term(x, real), axes, by_channel(saved_mean), by_channel(saved_scale))
    else:
        mean, scale = by_channel(running_mean), ops.rsqrt(by_channel(running_var) + eps)
    given, gaps = term(dy, real), term(x, real) - mean
    of_bias, of_weight = ops.sum(given, axes, True), ops.sum(given * gaps, axes, True) * scale
    if training:
        share = 1 / ops.scalar(ops.count(gaps, axes), real)
        given = given - of_bias * share - gaps * (of_weight * scale * share)
    of_x = given * (scale if weight is None else scale * by_channel(weight))
    flat = [ops.convert(ops.reshape(each, [-1]), (weight or x).dtype) for each in (of_weight, of_bias)]
    return ops.convert(of_x, x.dtype), flat[0], flat[1]


@lowers("embedding_dense_backward")
def embedding_backward(
    dy: Array, indices: Array, rows: Any, padding_idx: Any, scale_grad_by_freq: bool
) -> Term:
    """The forward pass has checked the indices."""
    follow_determinism()
    at, values = ops.reshape(term(indices, ops.int64), [-1]), ops.reshape(dy.term, [-1, dy.shape[-1]])
    if scale_grad_by_freq:
        counts = ops.scatter(ops.full([rows], 0, ops.int32), at, 1, 0, "add", "skip")
        values = values / ops.expand_dims(ops.convert(ops.gather(counts, at, 0, "skip"), dy.dtype), 1)
    at = at if padding_idx < 0 else ops.where(ops.equal(at, padding_idx), -1, at)
    return ops.scatter(ops.full([rows, dy.shape[-1]], 0, dy.dtype), at, values, 0, "add", "skip")
