"""PyTorch's global settings. Later calls check only those that their trace has read."""

import torch

from hipfuse import _ops as ops
from hipfuse._tracing.trace import current_trace


def default_type() -> ops.DType:
    script, dtype = ops.active_graph().script, torch.get_default_dtype()
    script.require_is(script.call(torch.get_default_dtype), dtype)
    return ops.as_dtype(dtype)


def follow_determinism() -> None:
    """For a scatter that adds."""
    graph, is_on = ops.active_graph(), torch._C._get_deterministic_algorithms
    graph.is_deterministic = is_on()
    graph.script.require_is(graph.script.call(is_on), graph.is_deterministic)


def is_on_cpu() -> bool:
    """A few operations give other types or memory orders there."""
    return current_trace().device.startswith("cpu")
