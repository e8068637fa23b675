"""Losses. A reduction is ATen's number: 0 for none, 1 for the mean and 2 for the sum."""

from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.activations import log_sigmoid, log_softmax
from hipfuse._torch.aten.modes import is_on_cpu
from hipfuse._torch.aten.operands import arranged, promoted, term
from hipfuse._torch.aten.pointwise import is_literal
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace

Maybe = Array | None


def _reduced(loss: Term, reduction: int, *operands: Array) -> Array:
    if reduction == 0:
        return arranged(loss, *operands)
    return Array.new((ops.mean if reduction == 1 else ops.sum)(loss, range(loss.ndim)))


def _weighted(loss: Term, weight: Maybe) -> Term:
    return loss if weight is None else loss * term(weight, loss.dtype)


def _gap(x: Array, target: Array) -> Term:
    return abs(ops.subtract(*promoted(x, target)))


def _signed_gap(x: Array, target: Array) -> Term:
    """For a square, whose second derivative at 0 the kink of `abs` would lose."""
    return (
        _gap(x, target)
        if "complex" in (x.dtype.kind, target.dtype.kind)
        else ops.subtract(*promoted(x, target))
    )


lowers("mse_loss")(lambda x, target, reduction=1: _reduced(_signed_gap(x, target) ** 2, reduction, x, target))
lowers("l1_loss")(lambda x, target, reduction=1: _reduced(_gap(x, target), reduction, x, target))


@lowers("smooth_l1_loss")
def smooth_l1_loss(x: Array, target: Array, reduction: int = 1, beta: Any = 1.0) -> Array:
    gap, signed = _gap(x, target), _signed_gap(x, target)
    return _reduced(
        ops.where(gap < beta, 0.5 * signed * signed / beta, gap - 0.5 * beta), reduction, x, target
    )


@lowers("huber_loss")
def huber_loss(x: Array, target: Array, reduction: int = 1, delta: Any = 1.0) -> Array:
    gap, signed = _gap(x, target), _signed_gap(x, target)
    return _reduced(ops.where(gap < delta, 0.5 * signed * signed, (gap - 0.5 * delta) * delta), reduction, x)


@lowers("soft_margin_loss")
def soft_margin_loss(x: Array, target: Array, reduction: int = 1) -> Array:
    return _reduced(-log_sigmoid(x.term * term(target, x.dtype)), reduction, x)


@lowers("binary_cross_entropy")
def binary_cross_entropy(x: Array, target: Array, weight: Maybe = None, reduction: int = 1) -> Array:
    p, y = promoted(x, target)
    if is_on_cpu():
        for name, each in ("input", p), ("target", y):
            message = f"all elements of {name} should be between 0 and 1"
            current_trace().fail_if(~((each >= 0) & (each <= 1)), RuntimeError, message)
    loss = (y - 1) * ops.maximum(ops.log1p(-p), -100) - y * ops.maximum(ops.log(p), -100)
    loss = ops.with_slopes(
        loss, [p, y], lambda _: [(p - y) / ops.maximum((1 - p) * p, 1e-12), ops.log1p(-p) - ops.log(p)]
    )
    return _reduced(_weighted(loss, weight), reduction, x)


@lowers("binary_cross_entropy_with_logits")
def with_logits(
    x: Array, target: Array, weight: Maybe = None, pos_weight: Maybe = None, reduction: int = 1
) -> Array:
    z, y = term(x, target.dtype), target.term
    log_p = (
        log_sigmoid(z) if pos_weight is None else log_sigmoid(z) * ((term(pos_weight, y.dtype) - 1) * y + 1)
    )
    return _reduced(_weighted((1 - y) * z - log_p, weight), reduction, target)


@lowers("kl_div")
def kl_div(x: Array, target: Array, reduction: int = 1, log_target: bool = False) -> Array:
    q, p = promoted(x, target)
    return _reduced(ops.exp(p) * (p - q) if log_target else ops.xlogy(p, p) - p * q, reduction, target, x)


def _by_class(x: Term, weight: Maybe) -> Term:
    return x if weight is None else x * ops.along(term(weight, x.dtype), min(1, x.ndim - 1), x.ndim)


def _picked(
    scores: Term, target: Array, weight: Maybe, reduction: int, ignored: Any, smoothing: Any = 0
) -> Term:
    axis = min(1, scores.ndim - 1)
    if target.shape != scores.shape[:axis] + scores.shape[axis + 1 :]:
        raise ValueError(
            f"a target of the shape {ops.shown(target.shape)} does not match {ops.shown(scores.shape)}"
        )
    counts = ops.not_equal(term(target, ops.int64), ignored)
    at = ops.where(counts, target.term, 0)
    shares = ops.scalar(1, scores.dtype) if weight is None else ops.index(term(weight, scores.dtype), [at], 0)
    loss = -ops.reshape(ops.gather(scores, ops.expand_dims(at, axis), axis), target.shape) * shares
    if not is_literal(smoothing, 0):
        loss = loss * (1 - smoothing) - ops.mean(_by_class(scores, weight), [axis]) * smoothing
    loss, axes = ops.where(counts, loss, 0), range(target.ndim)
    if reduction == 1:
        return ops.sum(loss, axes) / ops.sum(ops.where(counts, shares, 0), axes)
    return ops.sum(loss, axes) if reduction else loss


@lowers("nll_loss nll_loss_nd nll_loss2d")
def nll_loss(
    x: Array, target: Array, weight: Maybe = None, reduction: int = 1, ignore_index: Any = -100
) -> Term:
    return _picked(x.term, target, weight, reduction, ignore_index)


@lowers("nll_loss_forward nll_loss2d_forward")
def nll_loss_forward(
    x: Array, target: Array, weight: Maybe, reduction: int, ignore_index: Any
) -> tuple[Term, Term]:
    """Also the total of the weights, which the gradient divides by."""
    counts = ops.not_equal(term(target, ops.int64), ignore_index)
    at = ops.where(counts, target.term, 0)
    shares = ops.scalar(1, x.dtype) if weight is None else ops.index(term(weight, x.dtype), [at], 0, "skip")
    total = ops.sum(ops.where(counts, shares, 0), range(target.ndim))
    return nll_loss(
        x, target, weight, reduction, ignore_index
    ), total if reduction or x.ndim == 1 else ops.scalar(0, x.dtype)


@lowers("cross_entropy_loss")
def cross_entropy(
    x: Array,
    target: Array,
    weight: Maybe = None,
    reduction: int = 1,
    ignore_index: Any = -100,
    label_smoothing: Any = 0,
) -> Term | Array:
    axis = min(1, x.ndim - 1)
    scores = log_softmax(x, axis)
    if not target.dtype.is_inexact:
        return _picked(scores, target, weight, reduction, ignore_index, label_smoothing)
    scores, shares = promoted(Array.new(scores), target)
    shares = shares * (1 - label_smoothing) + label_smoothing / x.shape[axis]
    return _reduced(-ops.sum(_by_class(scores * shares, weight), [axis]), reduction)
