"""Real tensors: their description, and how a call allocates and finds its stream."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.sizes import Shape
from hipfuse._tracing.library import CPU, CUDA, ROCM, Description

_DEVICE_KINDS = {"cpu": CPU, "cuda": ROCM if torch.version.hip else CUDA}

untraced = torch._C._DisableTorchDispatch  # within it, operations on real tensors run


def torch_type(dtype: ops.DType) -> Any:
    return getattr(torch, dtype.name)


def retyped(tensor: Any, dtype: Any) -> Any:
    """`view(dtype)`, which would stop a gradient between complex numbers and their parts."""
    if tensor.requires_grad and tensor.is_complex() and dtype is tensor.dtype.to_real():
        return torch.view_as_real(tensor).flatten(-2)
    if (
        tensor.requires_grad
        and not tensor.is_complex()
        and dtype.is_complex
        and tensor.dtype is dtype.to_real()
    ):
        return torch.view_as_complex(tensor.unflatten(-1, (tensor.shape[-1] // 2, 2)))
    return tensor.view(dtype)


def runtime_name(device: Any) -> str:
    return f"{'hip' if _DEVICE_KINDS[device.type] == ROCM else device.type}:{device.index or 0}"


def describe(tensor: Any) -> Description:
    device = tensor.device
    if device.type not in _DEVICE_KINDS:
        raise ValueError(f"a tensor is on the device {device}; hipfuse runs on CUDA, ROCm and the CPU")
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("a fused function takes strided tensors, not sparse or nested ones")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(
            f"{type(tensor).__name__} is a subclass with operations of its own; pass a plain tensor"
        )
    if torch._C._functorch.is_legacy_batchedtensor(tensor):
        raise TypeError(
            "a fused function takes no batch of gradients, as is_grads_batched and vectorize=True give it; "
            "use torch.func"
        )
    kind, dtype = _DEVICE_KINDS[device.type], ops.as_dtype(tensor.dtype)
    return tensor.data_ptr(), kind, device.index or 0, dtype, tuple(tensor.shape), tensor.stride(), 1


def allocation(device: Any, shape: Shape, strides: Shape, dtype: ops.DType) -> Callable[[], Any]:
    element = torch_type(dtype)
    general = functools.partial(torch.empty_strided, shape, strides, dtype=element, device=device)
    # Inductor's own allocation skips the dispatcher, but knows only the current device.
    direct = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", None)
    if direct is None:
        return general
    if device.type == "cpu" or torch.cuda.device_count() == 1:
        return functools.partial(direct, shape, strides, element)
    current_device, index = torch._C._cuda_getDevice, device.index
    return lambda: direct(shape, strides, element) if current_device() == index else general()


def stream_getter(device: Any) -> Callable[[], int] | None:
    if device.type == "cpu":
        return _native.openmp_stream(torch._C.__file__).__int__
    if raw_stream := getattr(torch._C, "_cuda_getCurrentRawStream", None):  # much the faster
        return functools.partial(raw_stream, device.index)
    return lambda: int(torch.cuda.current_stream(device).cuda_stream)


def snapshot(tensor: Any) -> object:
    with untraced():
        plain = tensor.detach().cpu().to_dense().resolve_conj().resolve_neg()
        flat = plain.clone(memory_format=torch.contiguous_format).view(-1)
        return tuple(tensor.shape), tensor.dtype, tensor.device, flat.view(torch.uint8).numpy().tobytes()
