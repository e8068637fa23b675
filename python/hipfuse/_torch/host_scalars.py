"""CPU tensors with no axes in a call on another device. The kernels get each as a number."""

from typing import Any

import torch

from hipfuse._host.numbers import Number
from hipfuse._host.script import Node
from hipfuse._ops import Unsupported, has_gradient, lacking
from hipfuse._torch import memory
from hipfuse._torch.aten.operands import as_type, stored
from hipfuse._torch.checks import checks_of
from hipfuse._torch.values import Source
from hipfuse._tracing.arrays import Array, Storage
from hipfuse._tracing.trace import Trace


def is_one(tensor: Any) -> bool:
    return bool(tensor.device.type == "cpu" and tensor.ndim == 0)


def goes_along(trace: Trace, tensor: Any) -> bool:
    return trace.example.device.type != "cpu" and is_one(tensor) and not trace.graph.stands_alone


def sources(trace: Trace) -> dict[Storage, Source]:
    found: dict[Storage, Source] = trace.notes.setdefault(sources, {})
    return found


def read(trace: Trace, tensor: Any, node: Node) -> Array:
    script = trace.script
    script.require_type(node, type(tensor))
    checks_of(trace).admit(node, tensor)
    with memory.untraced():
        value = tensor.item()
    number: Any = Number(script, script.call(torch.Tensor.item, node), value)
    array = Array.new(stored(bool(number) if type(value) is bool else number, as_type(tensor.dtype)))
    sources(trace)[array.storage] = Source(tensor, node)
    return array


def _are_apart(*tensors: Any) -> bool:
    return len({each.data_ptr() for each in tensors}) == len(tensors)


def _copy(tensor: Any, value: Any) -> None:
    tensor.data.copy_(value)


def write_back(trace: Trace) -> None:
    checks, script, known = checks_of(trace), trace.script, sources(trace)
    written = [storage for storage in known if storage.writes]
    if written:
        if checks.asserts or not _are_apart(*(each.real for each in known.values())):
            raise Unsupported(
                "a CPU tensor beside those of a GPU cannot be written if it shares its memory with another, "
                "or if the function checks elements; move it to the GPU"
            )
        script.require_is(script.call(_are_apart, *(each.node for each in known.values())), True)
    for storage in written:
        if has_gradient(storage.term):
            raise lacking("gradient for a tensor of another device; move it first")
        real, node = known[storage]
        holder, found = checks.own_input(storage.term.dtype, "scalar")
        holder.write(storage.term)
        checks.note_write(node, real)
        script.afterwards(_copy, node, found)
