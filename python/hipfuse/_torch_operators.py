"""The custom operators that stand for fused calls in PyTorch's graphs. Defining them imports nothing more."""

import functools
import importlib
from typing import Any

import torch

# They write into tensors that the graph allocates. So the graph itself holds the results' shapes and types,
# and PyTorch's caches cannot mistake one function's for another's.
_SCHEMA = "(str call, Tensor[] read, Tensor(a!)[] written) -> ()"


@functools.cache
def _module(name: str) -> Any:
    return importlib.import_module(f"hipfuse._torch_graphs.{name}")


def _run(module: str, *arguments: Any) -> None:
    _module(module).run(*arguments)


_library = torch.library.Library("hipfuse", "DEF")
for _name, _home in ("run", "compile"), ("run_backward", "gradients"), ("run_graph", "recording"):
    _library.define(_name + _SCHEMA)
    _library.impl(_name, functools.partial(_run, _home), "CompositeExplicitAutograd")
    _library.impl(_name, lambda *_: None, "Meta")
_library.impl("run_graph", lambda *given: _module("recording").run_with_autograd(*given), "Autograd")
