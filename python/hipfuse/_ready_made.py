"""Functions that most models need. They can also be called inside a fused function."""

from hipfuse import _ops as ops
from hipfuse._api.activations import silu
from hipfuse._api.applying import Operand, pointwise
from hipfuse._api.elementwise import exp, log, rsqrt
from hipfuse._api.reductions import mean, reduction, sum
from hipfuse._api.views import concat, reshape, stack
from hipfuse._fused import fuse
from hipfuse._tracing.library import Value


def _less_its_peak(x: Value, axis: int) -> Value:
    """Unlike `max`, it takes an axis of length 0."""
    return x - reduction(lambda *arguments: ops.reduce("max", *arguments), x, axis, True)


@fuse
def softmax(x: Value, axis: int = -1) -> Value:
    e = exp(_less_its_peak(x, axis))
    return e / sum(e, axis, keepdims=True)


@fuse
def log_softmax(x: Value, axis: int = -1) -> Value:
    shifted = _less_its_peak(x, axis)
    return shifted - log(sum(exp(shifted), axis, keepdims=True))


@fuse
def layer_norm(
    x: Value, weight: Value | None = None, bias: Value | None = None, eps: Operand = 1e-5
) -> Value:
    """Normalises the last axis."""
    y = pointwise(lambda term, floor: ops.standardize(term, [term.ndim - 1], floor), x, eps, floating=True)
    if weight is not None:
        y = y * weight
    return y if bias is None else y + bias


@fuse
def rms_norm(x: Value, weight: Value | None = None, eps: Operand = 1e-6) -> Value:
    """Normalises the last axis."""
    y = x * rsqrt(mean(x * x, -1, keepdims=True) + eps)
    return y if weight is None else y * weight


def _halves(x: Value, name: str) -> tuple[Value, Value]:
    if not x.shape or x.shape[-1] % 2:
        raise ValueError(f"{name} needs a last axis of even length, but the shape is {ops.shown(x.shape)}")
    half = x.shape[-1] // 2
    return x[..., :half], x[..., half:]


@fuse
def swiglu(gate: Value, up: Value | None = None) -> Value:
    """silu(gate) * up. A single argument holds both, as the halves of its last axis."""
    if up is None:
        gate, up = _halves(gate, "swiglu")
    return silu(gate) * up


@fuse
def rope(x: Value, cos: Value, sin: Value, interleaved: bool = False) -> Value:
    """Rotates pairs along the last axis: element i with i + half, or with `interleaved`, neighbours.

    `cos` and `sin` broadcast against `x`. Their last axis has an entry for each pair, or for each element.
    """
    first, second = _halves(x, "rope")
    if interleaved:
        first, second = x[..., ::2], x[..., 1::2]

    def join(a: Value, b: Value) -> Value:
        return reshape(stack([a, b], -1), (*a.shape[:-1], x.shape[-1])) if interleaved else concat([a, b], -1)

    if cos.shape[-1:] == x.shape[-1:]:
        return x * cos + join(-second, first) * sin
    return join(first * cos - second * sin, second * cos + first * sin)
