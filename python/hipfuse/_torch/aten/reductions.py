"""Reductions and scans, and the products that are no more than those."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from hipfuse import _ops as ops
from hipfuse._host.numbers import pinned
from hipfuse._ops import Term
from hipfuse._torch.aten.operands import (
    arranged,
    axes_of,
    axis_of,
    inexact,
    needs_floats,
    promoted,
    sum_type,
    typed,
)
from hipfuse._torch.aten.table import NO_GRADIENT, lowers
from hipfuse._tracing.arrays import Array


def _widened(x: Array, dtype: Any) -> Term:
    return ops.convert(x.term, sum_type(x.dtype)) if dtype is None else typed(x, dtype).term


@lowers("sum")
def sum_(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    return ops.sum(_widened(x, dtype), axes_of(dim, x.ndim), keepdim)


@lowers("prod")
def prod(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    return ops.prod(_widened(x, dtype), axes_of(dim, x.ndim), keepdim)


@lowers("mean")
def mean(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    """PyTorch refuses integers, which hipfuse has always taken."""
    return ops.mean(inexact(typed(x, dtype)), axes_of(dim, x.ndim), keepdim)


@lowers("nansum")
def nansum(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    return sum_(Array.new(ops.where(ops.isnan(x.term), 0, x.term)), dim, keepdim, dtype)


@lowers("nanmean")
def nanmean(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    t = needs_floats("nanmean", typed(x, dtype))
    return ops.masked_mean(t, ~ops.isnan(t), axes_of(dim, x.ndim), keepdim)


def _plain(
    function: Callable[..., Term], prepare: Callable[[Array], Term] = lambda x: x.term
) -> Callable[..., Term]:
    return lambda x, dim=None, keepdim=False: function(prepare(x), axes_of(dim, x.ndim), keepdim)


def _truth(function: Callable[..., Term]) -> Callable[..., Term]:
    def apply(x: Array, dim: Any = None, keepdim: bool = False) -> Term:
        axes = () if isinstance(dim, Sequence) and not dim else axes_of(dim, x.ndim)
        return ops.cast(function(x.term, axes, keepdim), ops.uint8 if x.dtype is ops.uint8 else ops.bool)

    return apply


def _extreme(
    value: Callable[..., Term], place: Callable[..., Term], of_two: Callable[..., Term]
) -> Callable[..., Any]:
    def apply(x: Array, dim: Any = None, keepdim: bool = False, other: Any = None) -> Any:
        if other is not None or isinstance(dim, Array):
            return arranged(of_two(*promoted(x, other or dim)), x, other or dim)
        axes = axes_of(dim, x.ndim)
        if dim is None or isinstance(dim, Sequence):
            return value(x.term, axes, keepdim)
        places = place(x.term, axes, keepdim)
        return ops.first_extreme(value.__name__, x.term, axes, keepdim), places

    return apply


amax, amin = lowers("amax")(_plain(ops.max)), lowers("amin")(_plain(ops.min))
lowers("aminmax")(lambda x, dim=None, keepdim=False: (amin(x, dim, keepdim), amax(x, dim, keepdim)))
lowers("argmax", NO_GRADIENT)(_plain(ops.argmax))
lowers("argmin", NO_GRADIENT)(_plain(ops.argmin))
lowers("logsumexp special_logsumexp")(_plain(ops.logsumexp, inexact))
lowers("count_nonzero", NO_GRADIENT)(
    _plain(ops.sum, lambda x: ops.cast(ops.cast(x.term, ops.bool), ops.int64))
)
lowers("any", NO_GRADIENT)(_truth(ops.any))
lowers("all", NO_GRADIENT)(_truth(ops.all))
lowers("max")(_extreme(ops.max, ops.argmax, ops.maximum))
lowers("min")(_extreme(ops.min, ops.argmin, ops.minimum))


def _spread(function: Callable[..., Term], with_mean: bool) -> Callable[..., Any]:
    def apply(
        x: Array, dim: Any = None, unbiased: Any = None, keepdim: bool = False, correction: Any = None
    ) -> Any:
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        correction = int(unbiased is None or unbiased) if correction is None else correction
        spread = function(inexact(x), axes_of(dim, x.ndim), keepdim, correction)
        return (spread, mean(x, dim, keepdim)) if with_mean else spread

    return apply


for _name, _function in ("var", ops.var), ("std", ops.std):
    lowers(_name)(_spread(_function, False))
    lowers(f"{_name}_mean")(_spread(_function, True))


def norm_of(x: Term, order: Any, axes: Sequence[int], keepdim: bool = False) -> Term:
    x, order = (x if x.imag is None else abs(x)), pinned(order)
    if order in (1, 2, math.inf):
        return ops.reduce({1: "norm1", 2: "norm2", math.inf: "amax"}[order], x, axes, keepdim)
    if order == -math.inf:
        return ops.min(abs(x), axes, keepdim)
    if order == 0:
        counts = ops.sum(ops.convert(ops.not_equal(x, 0), x.dtype), axes, keepdim)
        return ops.with_gradient_of(counts, lambda: ops.floor(ops.sum(x, axes, keepdim)))
    powers = ops.with_gradient_of(abs(x) ** order, lambda: ops.where(ops.equal(x, 0), 0, abs(x) ** order))
    total = ops.sum(powers, axes, keepdim)
    root = ops.pow(total, 1 / order)
    return ops.with_gradient_of(root, lambda: ops.where(ops.equal(root, 0), 0, root))


@lowers("linalg_vector_norm")
def vector_norm(x: Array, ord: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    return norm_of(needs_floats("norm", typed(x, dtype)), ord, axes_of(dim, x.ndim), keepdim)


@lowers("norm")
def norm(x: Array, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    if isinstance(p, str) and p != "fro":
        raise ops.lacking(f"norm with p={p!r}")
    return vector_norm(x, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype)


@lowers("linalg_norm")
def linalg_norm(x: Array, ord: Any = None, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Term:
    axes = axes_of(dim, x.ndim)
    if ord is None or isinstance(ord, str) or len(axes) == 1:
        return norm(x, ord, dim, keepdim, dtype)
    if len(axes) != 2 or abs(ord) not in (1, math.inf):
        raise ops.lacking(f"linalg.norm of a matrix with ord={ord}")
    sums = vector_norm(x, 1, axes[0 if abs(ord) == 1 else 1], True, dtype)
    return (ops.max if ord > 0 else ops.min)(sums, axes, keepdim)


lowers("frobenius_norm")(lambda x, dim, keepdim=False: vector_norm(x, 2, dim, keepdim))
lowers("dist")(lambda x, other, p=2: vector_norm(Array.new(ops.subtract(*promoted(x, other))), p))


def _scan(name: str) -> Callable[..., Term]:
    def apply(x: Array, dim: int, dtype: Any = None) -> Term:
        axis, t = axis_of(dim, x.ndim), _widened(x, dtype)
        return ops.scan(name, t, axis) if x.ndim else t

    return apply


def _running(name: str) -> Callable[..., tuple[Term, Term]]:
    """The index is that of the last element that equals the extreme so far."""

    def apply(x: Array, dim: int) -> tuple[Term, Term]:
        axis, t = axis_of(dim, x.ndim), ops.rounded(x.term)
        if x.ndim == 0:
            return t, ops.scalar(0, ops.int64)
        values = ops.scan(name, t, axis)
        places = ops.where(ops.equal(t, values) | ops.isnan(t), ops.iota(x.shape, axis), 0)
        return values, ops.scan("max", places, axis)

    return apply


lowers("cumsum")(_scan("add"))
lowers("cumprod")(_scan("mul"))
lowers("cummax")(_running("max"))
lowers("cummin")(_running("min"))


@lowers("dot")
def dot(x: Array, other: Array) -> Term:
    if x.ndim != 1 or x.shape != other.shape:
        raise RuntimeError("dot needs two tensors with one axis of the same length")
    return ops.sum(ops.multiply(*promoted(x, other)), [0])


lowers("vdot")(lambda x, other: dot(Array.new(ops.conj(x.term)), other))


def _thin_product(x: Array, other: Array) -> Term:
    """Of matrices that are one row or one column, or an outer product."""
    if min(x.ndim, other.ndim) < 2 or not any(
        ops.hint(each) == 1 for each in (*x.shape[-2:], other.shape[-1])
    ):
        raise ops.no_matrix_product("matmul")
    if x.shape[-1] != other.shape[-2]:
        raise RuntimeError(
            f"the shapes {ops.shown(x.shape)} and {ops.shown(other.shape)} cannot be multiplied"
        )
    a, b = promoted(x, other)
    product = ops.expand_dims(a, a.ndim) * ops.expand_dims(b, b.ndim - 2)
    return ops.sum(product, [product.ndim - 2])


@lowers("matmul mv bmm")
def matmul(x: Array, other: Array) -> Term:
    """With a vector on one side, it is a sum along one axis."""
    if min(x.ndim, other.ndim) != 1:
        return _thin_product(x, other)
    a, b = promoted(x, other)
    axis = max(other.ndim - 2, 0)
    if x.shape[-1] != other.shape[axis]:
        raise RuntimeError(
            f"the shapes {ops.shown(x.shape)} and {ops.shown(other.shape)} cannot be multiplied"
        )
    return ops.sum(a * b, [x.ndim - 1]) if other.ndim == 1 else ops.sum(ops.expand_dims(a, 1) * b, [axis])


@lowers("linalg_vecdot")
def vecdot(x: Array, y: Array, dim: int = -1) -> Term:
    a, b = promoted(x, y)
    product = ops.conj(a) * b
    return ops.sum(product, axes_of(dim, product.ndim))


@lowers("outer ger")
def outer(x: Array, vec2: Array) -> Term:
    a, b = promoted(x, vec2)
    return ops.along(a, 0, 2) * b


@lowers("linalg_cross")
def linalg_cross(x: Array, other: Array, dim: int = -1) -> Term:
    a, b = ops.broadcast_all(*promoted(x, other))
    axis = axis_of(dim, a.ndim)
    if a.shape[axis] != 3:
        raise RuntimeError("a cross product needs an axis of length 3")
    u, v = ([ops.slice_axis(each, axis, at % 3, 1) for at in range(1, 5)] for each in (a, b))
    return ops.concat([u[at] * v[at + 1] - u[at + 1] * v[at] for at in range(3)], axis)


@lowers("cross")
def cross(x: Array, other: Array, dim: int | None = None) -> Term:
    return linalg_cross(x, other, x.shape.index(3) if dim is None else dim)


@lowers("einsum")
def einsum(equation: str, operands: Sequence[Array], path: Any = None) -> Term:
    left, arrow, right = equation.replace(" ", "").partition("->")
    labels: list[list[str | int]] = []
    for text, array in zip(left.split(","), operands, strict=True):
        before, dots, after = text.partition("...")
        labels.append([*before, *range(len(before + after) - array.ndim if dots else 0, 0), *after])
        if len(set(labels[-1])) != array.ndim:
            raise ops.lacking(f"einsum with {text!r} for a tensor with {array.ndim} axes")
    every = [each for own in labels for each in own]
    once = "".join(sorted(each for each in every if isinstance(each, str) and every.count(each) == 1))
    before, dots, after = (right if arrow else f"...{once}").partition("...")
    kept = [*before, *sorted({each for each in every if isinstance(each, int) and dots}), *after]
    numbered = list(dict.fromkeys([*kept, *every]))
    terms = promoted(*operands)
    if not terms[0].dtype.is_inexact and len(numbered) > len(kept):  # its type depends on how it is factored
        raise ops.lacking("einsum that sums integers")
    return ops.contract(terms, [[numbered.index(each) for each in own] for own in labels], len(kept))


@lowers("trace")
def trace(x: Array) -> Term:
    on_diagonal = ops.equal(ops.iota(x.shape, 0), ops.iota(x.shape, 1))
    return ops.sum(ops.where(on_diagonal, ops.convert(x.term, sum_type(x.dtype)), 0), [0, 1])


@lowers("logcumsumexp")
def logcumsumexp(x: Array, dim: int) -> Term:
    """By doubling, since no one shift keeps every prefix from overflowing or vanishing."""
    total, axis, reach = needs_floats("logcumsumexp", x), axis_of(dim, x.ndim), 1
    total = (
        ops.convert(total, ops.float64) if x.dtype is ops.float32 else total
    )  # its gradient magnifies errors
    while x.ndim and reach < x.shape[axis]:
        at = ops.iota([x.shape[axis]], 0, ops.int64)
        earlier = ops.index(total, [ops.maximum(at - reach, 0)], axis, "skip")
        total = ops.where(ops.along(at >= reach, axis, x.ndim), ops.logaddexp(total, earlier), total)
        reach *= 2
    return ops.convert(total, x.dtype)
