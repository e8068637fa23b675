"""Gives convolutions the channels-last operands that NVIDIA's matrix units need.

The library would otherwise transpose each one on the way in and out. Fused kernels change the order for free.
"""

import operator
from typing import Any

import torch

from hipfuse._backend import hardware, support
from hipfuse._backend.editing import insert, is_call, is_lowered, value_of
from hipfuse._backend.ir import name_of

aten = torch.ops.aten


def _is_image(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.ndim != 4 or value.layout is not torch.strided:
        return False
    return all(type(each) is int for each in (*value.shape[1:], *value.stride()))


def _is_last(value: Any) -> bool:
    _, channels, height, width = value.shape
    wanted = (channels * height * width, 1, width * channels, channels)
    return all(
        (type(dim) is int and dim == 1) or a == b
        for dim, a, b in zip(value.shape, value.stride(), wanted, strict=True)
    )


def _gains(node: Any) -> bool:
    if not is_call(node, "convolution", "convolution_backward"):
        return False
    is_backward = is_call(node, "convolution_backward")
    operands, groups = [value_of(each) for each in node.args[: 2 + is_backward]], node.args[-1 - is_backward]
    if not all(map(_is_image, operands)) or groups != 1:
        return False
    return hardware.uses_matrix_units(operands[0].device, operands[0].dtype) and hardware.is_recent_nvidia(
        operands[0].device
    )


def _takes_any_order(node: Any) -> bool:
    if not is_lowered(node) or node.target.is_view or node.target._schema.is_mutable:
        return False
    return name_of(node.target) not in ("_unsafe_view", "unsafe_split")


def prefer_channels_last(graph: Any) -> None:
    """The order spreads through fused nodes. Views, results and other calls get the strides that they had."""
    convolutions = {node for node in graph.nodes if _gains(node)}
    changed: set[Any] = set()
    copies: dict[Any, Any] = {}

    def change(node: Any) -> None:
        old = value_of(node)
        if not _is_image(old) or _is_last(old) or not old.is_contiguous():
            return
        node.meta["val"] = torch.empty_like(old, memory_format=torch.channels_last)
        changed.add(node)
        if strict := [each for each in node.users if each not in convolutions and not _takes_any_order(each)]:
            copy = insert(node, aten.clone.default, node, memory_format=torch.contiguous_format)
            node.append(copy)
            for user in strict:
                user.replace_input_with(node, copy)

    for node in list(graph.nodes) if convolutions else ():
        if node in convolutions:
            for operand in node.all_input_nodes:
                if _is_image(value_of(operand)) and not _is_last(value_of(operand)):
                    if operand not in copies:
                        copies[operand] = insert(
                            node, aten.clone.default, operand, memory_format=torch.channels_last
                        )
                    node.replace_input_with(operand, copies[operand])
            change(node)
        elif node.target is operator.getitem:
            if node.args[0] in convolutions or (
                _takes_any_order(node.args[0]) and changed.intersection(node.args[0].all_input_nodes)
            ):
                change(node)
        elif (
            _takes_any_order(node)
            and support.is_light(name_of(node.target))
            and changed.intersection(node.all_input_nodes)
        ):
            change(node)
