"""What AOTAutograd expands while it traces. Tracing is slow, so an operation that we lower stays whole,
unless the backward pass should be able to recompute a part of it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._prims_common import suggest_memory_format

from hipfuse._backend import hardware
from hipfuse._backend.ir import name_of
from hipfuse._torch import aten as lowerings

aten = torch.ops.aten

_ADDED = """_softmax _log_softmax native_group_norm miopen_batch_norm
_fused_rms_norm narrow_copy permute_copy unbind_copy view_copy uniform addmv"""
_LEFT_WHOLE = """_scaled_dot_product_flash_attention_for_cpu baddbmm _euclidean_dist max_unpool2d max_unpool3d
unfold_backward reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward"""


def _wide(x: Any) -> Any:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _normalised(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, eps: float) -> tuple[Any, Any]:
    """Also gives the reciprocal of the deviation."""
    scale, by_channel = torch.rsqrt(variance + eps), (-1, *[1] * (x.ndim - 2))
    y = (_wide(x) - mean.view(by_channel)) * (scale if weight is None else scale * weight).view(by_channel)
    return (y if bias is None else y + bias.view(by_channel)).to(x.dtype), scale


def _batch_norm_in_evaluation(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, _momentum: float, eps: float
) -> tuple[Any, ...]:
    y, scale = _normalised(x, weight, bias, _wide(mean), _wide(variance), eps)
    return (
        (y, scale.new_empty(0), scale.new_empty(0))
        if x.device.type == "cpu"
        else (y, _wide(mean).clone(), scale)
    )


def _batch_norm(
    x: Any,
    weight: Any,
    bias: Any,
    old_mean: Any,
    old_variance: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Any, ...]:
    """Also gives the new running statistics, if there are any."""
    if not training:
        results = _batch_norm_in_evaluation(x, weight, bias, old_mean, old_variance, momentum, eps)
        return *results, old_mean.clone(), old_variance.clone()
    variance, mean = torch.var_mean(_wide(x), [0, *range(2, x.ndim)], correction=0)
    y, scale = _normalised(x, weight, bias, mean, variance, eps)
    kept = (
        x.dtype
        if x.device.type == "cpu"
        and all(each is None or each.dtype is x.dtype for each in (weight, old_mean))
        else mean.dtype
    )
    if old_mean is None:
        return y, mean.to(kept), scale.to(kept)
    count = x.numel() // x.shape[1]
    pairs = (old_mean, mean), (old_variance, variance * (count / (count - 1)))
    moved = (torch.lerp(old.to(new.dtype), new, momentum).to(old.dtype) for old, new in pairs)
    return y, mean.to(kept), scale.to(kept), *moved


def _batch_norm_without_statistics(
    x: Any, weight: Any, bias: Any, training: bool, momentum: float, eps: float
) -> Any:
    return _batch_norm(x, weight, bias, None, None, True, momentum, eps) if training else NotImplemented


def _nll_loss_backward(
    grad: Any, scores: Any, target: Any, weight: Any, reduction: int, ignore_index: int, total_weight: Any
) -> Any:
    """A comparison with each class's number, in place of a scatter onto zeros."""
    if scores.ndim == 1:
        target = target.reshape(())
    counts = target != ignore_index
    share = -(grad / total_weight if reduction == 1 else grad)
    if weight is not None:
        share = share * weight.index_select(0, torch.where(counts, target, 0).flatten()).view(target.shape)
    axis = min(1, scores.ndim - 1)
    classes = torch.arange(scores.shape[axis], device=scores.device)
    classes = classes if scores.ndim <= 2 else classes.view(-1, *[1] * (scores.ndim - 2))
    return torch.where(classes == target.unsqueeze(axis), torch.where(counts, share, 0).unsqueeze(axis), 0)


def _is_patchwise(x: Any, weight: Any, geometry: Sequence[Any]) -> bool:
    """Its windows tile the image, so it is one matrix product. Libraries are slow with few channels."""
    stride, padding, dilation, is_transposed, _, groups = geometry
    if x.ndim != 4 or not hardware.uses_matrix_units(x.device, x.dtype) or is_transposed or groups != 1:
        return False
    if not all(type(each) is int for each in (*x.shape[1:], *weight.shape)):
        return False
    window = list(weight.shape[2:])
    is_tiled = list(stride) == window and not any(padding) and set(dilation) == {1}
    return is_tiled and x.shape[1] % 8 != 0 and not (x.shape[2] % window[0] or x.shape[3] % window[1])


def _patches(x: Any, window: Sequence[int]) -> Any:
    """A row for each window, with the channels fastest."""
    split = x.unflatten(3, (-1, window[1])).unflatten(2, (-1, window[0]))
    return split.permute(0, 2, 4, 3, 5, 1).reshape(-1, math.prod(window) * x.shape[1])


def _format_of(x: Any, weight: Any) -> Any:
    is_last = torch.channels_last in (suggest_memory_format(x), suggest_memory_format(weight))
    return torch.channels_last if is_last else torch.contiguous_format


def _convolution(x: Any, weight: Any, bias: Any, *geometry: Any) -> Any:
    if _is_patchwise(x, weight, geometry):
        window = weight.shape[2:]
        y = _patches(x, window) @ _patches(weight, window).t()
        y = y.view(x.shape[0], x.shape[2] // window[0], x.shape[3] // window[1], -1).permute(0, 3, 1, 2)
        y = y.contiguous(memory_format=_format_of(x, weight))
    elif bias is not None and hardware.is_gpu(x.device):  # ATen too adds it in a kernel of its own
        y = aten.convolution(x, weight, None, *geometry)
    else:
        return NotImplemented
    return y if bias is None else y + bias.view(-1, *[1] * (x.ndim - 2))


def _convolution_backward(grad: Any, x: Any, weight: Any, bias_sizes: Any, *rest: Any) -> Any:
    *geometry, wanted = rest
    if _is_patchwise(x, weight, geometry):
        window, rows = weight.shape[2:], grad.permute(0, 2, 3, 1).reshape(-1, weight.shape[0])

        def restored(patches: Any, like: Any) -> Any:
            split = patches.view(
                like.shape[0], like.shape[2] // window[0], like.shape[3] // window[1], *window, -1
            )
            whole = split.permute(0, 5, 1, 3, 2, 4).reshape(like.shape)
            return whole.contiguous(memory_format=_format_of(x, weight))

        of_x = restored(rows @ _patches(weight, window), x) if wanted[0] else None
        of_weight = restored(rows.t() @ _patches(x, window), weight) if wanted[1] else None
    elif wanted[2] and hardware.is_gpu(x.device):
        of_x, of_weight, _ = aten.convolution_backward(
            grad, x, weight, bias_sizes, *geometry, [*wanted[:2], False]
        )
    else:
        return NotImplemented
    return of_x, of_weight, grad.sum([0, *range(2, grad.ndim)]) if wanted[2] else None


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = {
        op: function
        for op, function in dict(core_aten_decompositions()).items()
        if not lowerings.is_lowered(name_of(op)) and name_of(op) not in _LEFT_WHOLE.split()
    }
    table |= get_decompositions([getattr(aten, name) for name in _ADDED.split() if hasattr(aten, name)])
    return table | {
        aten._native_batch_norm_legit_functional.default: _batch_norm,
        aten._native_batch_norm_legit_no_training.default: _batch_norm_in_evaluation,
        aten._native_batch_norm_legit.no_stats: _batch_norm_without_statistics,
        aten.nll_loss_backward.default: _nll_loss_backward,
        aten.nll_loss2d_backward.default: _nll_loss_backward,
        aten.convolution.default: _convolution,
        aten.convolution_backward.default: _convolution_backward,
    }
