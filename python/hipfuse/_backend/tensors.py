"""Makes real tensors what tracing foretold, since kernels and views know only their addresses."""

import logging
from typing import Any

import torch

log = logging.getLogger("hipfuse")

view = torch._C._dynamo.guards._reinterpret_tensor  # its offset counts from the tensor's own


def conformed(tensor: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    """The type is None if only ATen reads the tensor, which then may have any type and shape."""
    if tensor.shape != shape:
        if dtype is not None:
            raise RuntimeError(
                f"an operator gave the shape {tuple(tensor.shape)}, but {shape} when it was traced"
            )
        return tensor
    axes = zip(shape, tensor.stride(), strides, strict=True)
    is_in_order = not tensor.numel() or all(dim == 1 or own == wanted for dim, own, wanted in axes)
    if is_in_order and dtype in (None, tensor.dtype):
        return tensor
    log.info(
        "a tensor is copied, since it is %s with the strides %s, and was traced as %s with %s",
        *(tensor.dtype, tensor.stride(), dtype or tensor.dtype, strides),
    )
    made = tensor.new_empty_strided(shape, strides, dtype=dtype)
    once = tuple(slice(None if stride else 1) for stride in strides)
    made[once].copy_(tensor[once])
    return made


def resolved(tensor: Any) -> Any:
    """A tangent may be zeros that have no memory, or have a sign that its memory lacks."""
    return tensor.clone() if tensor._is_zerotensor() or tensor.is_conj() or tensor.is_neg() else tensor


def as_strided_scatter(base: Any, source: Any, shape: Any, strides: Any, offset: int) -> Any:
    """The offset counts from the base's, which need not be the one that was traced."""
    return torch.as_strided_scatter(base, source, shape, strides, base.storage_offset() + offset)


def as_strided_copy(base: Any, shape: Any, strides: Any, offset: int) -> Any:
    return torch.as_strided_copy(base, shape, strides, base.storage_offset() + offset)
