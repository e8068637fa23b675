"""A max pool that saves a byte for each window, not an int64, and whose gradient is a gather."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._backend.editing import insert, is_call, replace, value_of, without_aliases
from hipfuse._backend.ir import leaves
from hipfuse._torch.aten import windows
from hipfuse._torch.aten.operands import each_axis
from hipfuse._torch.aten.table import lowers
from hipfuse._tracing.arrays import Array

aten = torch.ops.aten

_MOST_TAPS = 25
_GEOMETRY = "int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode"
_library = torch.library.Library("hipfuse", "FRAGMENT")
_library.define(f"max_pool(Tensor x, {_GEOMETRY}) -> (Tensor, Tensor)")
_library.define(f"max_pool_backward(Tensor grad, Tensor taps, int[] size, {_GEOMETRY}) -> Tensor")


def _corners(like: Any, stride: Sequence[int], padding: Sequence[int]) -> list[Any]:
    rows, columns = (
        torch.arange(like.shape[at], device=like.device) * stride[at] - padding[at] for at in (-2, -1)
    )
    return [rows[:, None], columns]


def _in_aten(x: Any, *geometry: Any) -> tuple[Any, Any]:
    kernel_size, stride, padding, dilation, _ = geometry
    values, places = aten.max_pool2d_with_indices(x, *geometry)
    top, left = _corners(values, stride, padding)
    row, column = (places // x.shape[-1] - top) // dilation[0], (places % x.shape[-1] - left) // dilation[1]
    return values, torch.empty_like(values, dtype=torch.int8).copy_(row * kernel_size[1] + column)


def _backward_in_aten(grad: Any, taps: Any, size: Sequence[int], *geometry: Any) -> Any:
    kernel_size, stride, padding, dilation, _ = geometry
    top, left = _corners(grad, stride, padding)
    places = (
        (top + taps.long() // kernel_size[1] * dilation[0]) * size[1]
        + left
        + taps.long() % kernel_size[1] * dilation[1]
    )
    return aten.max_pool2d_with_indices_backward(
        grad, grad.new_empty((*grad.shape[:-2], *size)), *geometry, places
    )


_library.impl("max_pool", _in_aten, "CompositeExplicitAutograd")
_library.impl("max_pool_backward", _backward_in_aten, "CompositeExplicitAutograd")


@lowers("hipfuse::max_pool")
def _max_pool(x: Array, *geometry: Any) -> tuple[ops.Term, ops.Term]:
    values, taps = windows.peaks(x.term, windows.windows_of(2, *geometry[:4]), geometry[4])
    return values, ops.cast(taps, ops.int8)


@lowers("hipfuse::max_pool_backward")
def _max_pool_backward(grad: Array, taps: Array, size: Sequence[int], *geometry: Any) -> ops.Term:
    """Each element asks the few windows that cover it whether they chose it."""
    parts = [
        (grad.term, ops.cast(taps.term, ops.int32), ops.scalar(0, ops.int32), ops.scalar(True, ops.bool))
    ]
    for axis, (width, step, margin, spacing) in enumerate(
        windows.windows_of(2, *geometry[:4]), grad.ndim - 2
    ):
        at, wider = ops.iota([size[axis - grad.ndim]], 0, ops.int32) + margin, []
        for back in range((width - 1) * spacing // step + 1):
            window = ops.trunc_divide(at, step) - back
            gap = ops.along(at - window * step, axis, grad.ndim)
            is_tap = gap <= (width - 1) * spacing
            is_tap = is_tap if spacing == 1 else is_tap & ops.equal(ops.fmod(gap, spacing), 0)
            for values, chosen, own, holds in parts:
                taken = [ops.gather(each, window, axis, "skip") for each in (values, chosen)]
                wider.append(
                    (taken[0], taken[1], own * width + ops.trunc_divide(gap, spacing), holds & is_tap)
                )
        parts = wider
    terms = [ops.where(holds & ops.equal(chosen, own), values, 0) for values, chosen, own, holds in parts]
    return sum(terms[1:], terms[0])


def compact(graph: Any) -> None:
    """Rewrites each pool whose indices only its gradient reads."""
    for backward in graph.find_nodes(
        op="call_function", target=aten.max_pool2d_with_indices_backward.default
    ):
        grad, x, *given, ceil_mode, indices = backward.args
        indices = without_aliases(indices)
        if indices.target is not operator.getitem or not is_call(
            pool := indices.args[0], "max_pool2d_with_indices"
        ):
            continue
        geometry = [list(each_axis(each, 2)) for each in (given[0], given[1] or given[0], *given[2:])]
        size = list(value_of(x).shape[-2:])
        if len(indices.users) > 1 or any(type(each) is not int for each in leaves((size, geometry))):
            continue
        if (
            math.prod(geometry[0]) > _MOST_TAPS
            or pool.args[0] is not x
            or not value_of(x).is_floating_point()
        ):
            continue
        ours = insert(pool, torch.ops.hipfuse.max_pool.default, x, *geometry, ceil_mode)
        parts = [insert(pool, operator.getitem, ours, place) for place in (0, 1)]
        gradient = insert(
            backward, torch.ops.hipfuse.max_pool_backward.default, grad, parts[1], size, *geometry, ceil_mode
        )
        gradient.meta["val"] = value_of(backward)
        replace(backward, gradient)
        for values in [each for each in pool.users if each.args[1] == 0]:
            parts[0].meta["val"] = value_of(values)
            replace(values, parts[0])
