"""ATen's operations as functions of Arrays and numbers. Nothing here knows how a call was intercepted."""

# ruff: noqa: F401
from hipfuse._torch.aten import (
    activations,
    creation,
    gradients,
    indexing,
    losses,
    modes,
    moves,
    norms,
    pointwise,
    random,
    reductions,
    sampling,
    special,
    views,
    windows,
)
from hipfuse._torch.aten.random import DRAWS
from hipfuse._torch.aten.table import LOWERINGS, NO_GRADIENT, POINTWISE, is_lowered, lower

__all__ = ["DRAWS", "LOWERINGS", "NO_GRADIENT", "POINTWISE", "is_lowered", "lower", "modes"]
