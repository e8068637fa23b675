"""Activations, and the softmax."""

from collections.abc import Callable
from typing import Any

from hipfuse import _ops as ops
from hipfuse._ops import Term
from hipfuse._torch.aten.operands import arranged, axes_of, axis_of, needs_floats, promoted, stored, typed
from hipfuse._torch.aten.pointwise import is_literal
from hipfuse._torch.aten.table import POINTWISE, lowers
from hipfuse._tracing.arrays import Array

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _gelu(approximate: str) -> str:
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return "gelu" if approximate == "none" else "gelu_approx_tanh"


def strictly_clipped(x: Term, low: Any, high: Any) -> Term:
    """It has no gradient at a bound."""
    return ops.with_gradient_of(ops.clip(x, low, high), lambda: ops.where((x <= low) | (x >= high), 0, x))


def _hardsigmoid(x: Term) -> Term:
    return strictly_clipped(x + 3, 0, 6) / 6


def _softshrink(x: Term, lambd: Any) -> Term:
    return ops.with_gradient_of(x - ops.clip(x, -lambd, lambd), lambda: ops.where(abs(x) <= lambd, 0, x))


def log_sigmoid(x: Term) -> Term:
    return -ops.mode("softplus_fwd", -x)


@lowers("hardtanh", POINTWISE)
def hardtanh(x: Array, min_val: Any = -1, max_val: Any = 1) -> Term:
    return strictly_clipped(x.term, stored(min_val, x.dtype), stored(max_val, x.dtype))


@lowers("elu", POINTWISE)
def elu(x: Array, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Term:
    t = needs_floats("elu", x)
    y = ops.where(t > 0, t, ops.expm1(t if is_literal(input_scale, 1) else t * input_scale) * alpha)
    return y if is_literal(scale, 1) else y * scale


@lowers("softplus", POINTWISE)
def softplus(x: Array, beta: Any = 1, threshold: Any = 20) -> Term:
    t = needs_floats("softplus", x)
    if is_literal(beta, 1):
        return ops.where(t > threshold, t, ops.mode("softplus_fwd", t))
    return ops.where(t * beta > threshold, t, ops.mode("softplus_fwd", t * beta) / beta)


@lowers("leaky_relu", POINTWISE)
def leaky_relu(x: Array, negative_slope: Any = 0.01) -> Term:
    return ops.where(x.term > 0, x.term, needs_floats("leaky_relu", x) * negative_slope)


@lowers("prelu")
def prelu(x: Array, weight: Array) -> Array:
    t, slope = promoted(x, weight)
    slope = ops.reshape(slope, [-1, *[1] * (x.ndim - 2)] if x.ndim else [])
    return arranged(ops.where(t > 0, t, t * slope), x)


@lowers("threshold", POINTWISE)
def threshold_(x: Array, threshold: Any, value: Any) -> Term:
    return ops.where(x.term <= stored(threshold, x.dtype), stored(value, x.dtype), x.term)


@lowers("glu")
def glu(x: Array, dim: int = -1) -> Array:
    axis = axis_of(dim, x.ndim)
    if x.shape[axis] % 2:
        raise RuntimeError("glu needs an axis of even length")
    half = x.shape[axis] // 2
    return arranged(x.sliced(axis, 0, half).term * ops.sigmoid(x.sliced(axis, half, half).term), x)


_SHORT: dict[str, Callable[..., Term]] = {
    "relu": lambda x: ops.mode("relu_fwd", x.term),
    "relu6": lambda x: hardtanh(x, 0, 6),
    "selu": lambda x: elu(x, _SELU_ALPHA, _SELU_SCALE),
    "celu": lambda x, alpha=1: elu(x, alpha, 1, 1 / alpha),
    "silu": lambda x: ops.mode("swish_fwd", x.term),
    "mish": lambda x: x.term * ops.tanh(ops.mode("softplus_fwd", x.term)),
    "gelu": lambda x, approximate="none": ops.mode(f"{_gelu(approximate)}_fwd", x.term),
    "log_sigmoid": lambda x: log_sigmoid(x.term),
    "hardsigmoid": lambda x: _hardsigmoid(x.term),
    "hardswish": lambda x: x.term * _hardsigmoid(x.term),
    "hardshrink": lambda x, lambd=0.5: ops.where(abs(x.term) <= lambd, 0, x.term),
    "softshrink": lambda x, lambd=0.5: _softshrink(x.term, lambd),
    "gelu_backward": lambda dy, x, approximate="none": ops.mode(
        f"{_gelu(approximate)}_bwd", *promoted(dy, x)
    ),
    "silu_backward": lambda dy, x: ops.mode("swish_bwd", *promoted(dy, x)),
    "sigmoid_backward": lambda dy, y: dy.term * (1 - y.term) * y.term,
    "tanh_backward": lambda dy, y: dy.term * (1 - y.term * y.term),
    "threshold_backward": lambda dy, x, threshold: ops.where(x.term <= threshold, 0, dy.term),
}
for _names, _function in _SHORT.items():
    lowers(_names, POINTWISE)(_function)


def _less_its_peak(x: Array, dim: int, dtype: Any) -> tuple[Term, tuple[int, ...]]:
    t, axes = needs_floats("softmax", typed(x, dtype)), axes_of(dim, x.ndim)
    return t - ops.reduce("max", t, axes, True), axes


@lowers("softmax special_softmax")
def softmax(x: Array, dim: int, dtype: Any = None) -> Term:
    shifted, axes = _less_its_peak(x, dim, dtype)
    return ops.exp(shifted) / ops.sum(ops.exp(shifted), axes, True)


@lowers("log_softmax special_log_softmax")
def log_softmax(x: Array, dim: int, dtype: Any = None) -> Term:
    shifted, axes = _less_its_peak(x, dim, dtype)
    return shifted - ops.log(ops.sum(ops.exp(shifted), axes, True))


lowers("_softmax")(lambda x, dim, widens: softmax(x, dim, ops.float32 if widens else None))
lowers("_log_softmax")(lambda x, dim, widens: log_softmax(x, dim, ops.float32 if widens else None))
