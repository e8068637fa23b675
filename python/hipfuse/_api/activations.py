"""Activations and their gradients."""

from hipfuse import _ops as ops
from hipfuse._api.applying import Operand, pointwise
from hipfuse._tracing.library import Value


def _mode(name: str, *operands: Operand, **parameters: float | None) -> Value:
    return pointwise(lambda *terms: ops.mode(name, *terms, **parameters), *operands, floating=True)


def _gelu(approximate: bool | str) -> str:
    """It also takes PyTorch's words."""
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f"approximate must be False, True, 'none' or 'tanh', not {approximate!r}")
    return "gelu" if approximate in (False, "none") else "gelu_approx_tanh"


def relu(
    x: Operand, /, *, lower: float | None = None, upper: float | None = None, slope: float | None = None
) -> Value:
    if lower is None and upper is None and slope is None:
        return pointwise(lambda term: ops.mode("relu_fwd", term), x)
    return _mode("relu_fwd", x, relu_lower_clip=lower, relu_upper_clip=upper, relu_lower_clip_slope=slope)


def elu(x: Operand, /, *, alpha: float | None = None) -> Value:
    return _mode("elu_fwd", x, elu_alpha=alpha)


def silu(x: Operand, /, *, beta: float | None = None) -> Value:
    return _mode("swish_fwd", x, swish_beta=beta)


def softplus(x: Operand, /, *, beta: float | None = None) -> Value:
    return _mode("softplus_fwd", x, softplus_beta=beta)


def gelu(x: Operand, /, *, approximate: bool | str = False) -> Value:
    return _mode(f"{_gelu(approximate)}_fwd", x)


# Each gradient takes that of the activation's result, and the activation's input.


def relu_backward(
    dy: Operand,
    x: Operand,
    /,
    *,
    lower: float | None = None,
    upper: float | None = None,
    slope: float | None = None,
) -> Value:
    return _mode("relu_bwd", dy, x, relu_lower_clip=lower, relu_upper_clip=upper, relu_lower_clip_slope=slope)


def elu_backward(dy: Operand, x: Operand, /, *, alpha: float | None = None) -> Value:
    return _mode("elu_bwd", dy, x, elu_alpha=alpha)


def sigmoid_backward(dy: Operand, x: Operand, /) -> Value:
    return _mode("sigmoid_bwd", dy, x)


def silu_backward(dy: Operand, x: Operand, /, *, beta: float | None = None) -> Value:
    return _mode("swish_bwd", dy, x, swish_beta=beta)


def softplus_backward(dy: Operand, x: Operand, /, *, beta: float | None = None) -> Value:
    return _mode("softplus_bwd", dy, x, softplus_beta=beta)


def gelu_backward(dy: Operand, x: Operand, /, *, approximate: bool | str = False) -> Value:
    return _mode(f"{_gelu(approximate)}_bwd", dy, x)


def tanh_backward(dy: Operand, x: Operand, /) -> Value:
    return _mode("tanh_bwd", dy, x)
