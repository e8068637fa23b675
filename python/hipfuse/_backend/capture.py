"""`mode="reduce-overhead"`: PyTorch's trees of CUDA or HIP graphs record a program and replay it."""

import importlib
import logging
import sys
from collections.abc import Callable, Collection
from typing import Any

import torch

from hipfuse._backend import simplify, support
from hipfuse._backend.ir import Form, Graph

log = logging.getLogger("hipfuse")

_TREES = "torch._inductor.cudagraph_trees"
Function = Callable[[list[Any]], Any]


def _devices(graph: Graph) -> set[Any]:
    """Attention's own bookkeeping does not count."""
    users = graph.users()
    nodes = (node for node in graph.nodes if type(node.form) is Form and not support.is_library_call(node))
    used = (
        node for node in nodes if node.op != "input" or not all(map(support.is_library_call, users[node]))
    )
    operands = (
        node.inputs[0] for node in graph.nodes if support.is_library_call(node) and node.name != "getitem"
    )
    return {node.form.device for node in (*used, *operands) if node.form}


def device_index(graph: Graph) -> int:
    return int(_devices(graph).pop().index)


def is_possible(module: Any, graph: Graph) -> bool:
    from torch._inductor.utils import get_first_incompatible_cudagraph_node

    devices = _devices(graph)
    if len(devices) != 1 or next(iter(devices)).type != "cuda":
        reason = f"its tensors are on {', '.join(sorted(map(str, devices))) or 'no device'}"
    elif node := get_first_incompatible_cudagraph_node(module):
        reason = f"{node.target} cannot be captured"
    elif any(
        isinstance(node.op, torch._ops.HigherOrderOperator) and node.name in ("cond", "while_loop")
        for node in graph.nodes
    ):
        reason = "it branches on a tensor"
    else:
        return True
    log.info("a graph is not captured: %s", reason)
    return False


def captured(
    function: Function,
    graph: Graph,
    steady: Collection[int],
    device: int,
    is_backward: bool,
    is_inference: bool,
) -> Function:
    from torch._inductor.cudagraph_utils import PlaceholderInfo

    written, recorded = simplify.mutated(graph), list[Function]()
    constants = (node.kwargs["value"] for node in graph.nodes if node.op == "constant" and node.form)
    options = {
        "device_index": device,
        "is_backward": is_backward,
        "is_inference": is_inference,
        "stack_traces": [None] * len(graph.outputs),
        "constants": tuple(constants),
        "placeholders": tuple(
            PlaceholderInfo(f"input {at}", None, [], None) for at in range(len(graph.inputs))
        ),
        "mutated_input_idxs": tuple(at for at, node in enumerate(graph.inputs) if node in written),
    }

    def run(inputs: list[Any]) -> Any:
        if not recorded:
            trees = importlib.import_module(_TREES)
            recorded.append(trees.cudagraphify_impl(function, inputs, sorted(steady), **options))
        return recorded[0](inputs)

    return run


def after_captured_forward(function: Function, device: int) -> Function:
    """The trees must learn that the backward pass has run, although they do not run it."""

    def run(inputs: list[Any]) -> Any:
        if manager := importlib.import_module(_TREES).get_manager(device, create_if_none_exists=False):
            manager.set_to_running_backward()
        return function(inputs)

    return run


def reset() -> None:
    if _TREES in sys.modules:
        sys.modules[_TREES].reset_cudagraph_trees()
