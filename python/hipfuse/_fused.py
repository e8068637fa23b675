"""The decorator."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from hipfuse._calls.function import Function
from hipfuse._calls.tracer import Tracer
from hipfuse._tracing.trace import current

_current_trace = current.get
_modules = sys.modules


class Fused(Function):
    """A function that runs as fused kernels on the arrays it is given. `fuse` makes one."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        out = kwargs.pop("out", None) if kwargs and self._owns_out else None
        if "torch._dynamo" in _modules and _modules["torch.compiler"].is_dynamo_compiling():
            from hipfuse._torch_graphs.compile import call_in_graph

            return call_in_graph(self, args, kwargs, out)
        if (trace := _current_trace()) is not None:
            if out is not None:
                raise TypeError("a fused function takes no out= when another calls it")
            return trace.see_function(self._function)(*args, **kwargs)
        result = self._calls.run(args, kwargs, out)
        return self._call_first(args, kwargs, out) if result is NotImplemented else result

    def __get__(self, owner: object, _kind: type | None = None) -> Any:
        if owner is None:
            return self
        if "torch._dynamo" in _modules and _modules["torch.compiler"].is_dynamo_compiling():
            return functools.partial(self, owner)  # Dynamo can make no subclass of it
        return _Method(self, owner)

    def __reduce__(self) -> str:
        """Pickles by name, as a function does."""
        return str(self.__dict__["__qualname__"])

    def _record(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
        from hipfuse._torch_graphs.recording import call_recorded

        return call_recorded(self, args, kwargs, out)

    def _connect(self, tracer: Tracer) -> None:
        from hipfuse._torch_autograd.nodes import connect

        connect(tracer)


class _Method(functools.partial[Any]):
    """A fused function that was looked up on an object."""

    func: Any

    def graph(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.func.graph(*self.args, *args, **kwargs)

    def explain(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.func.explain(*self.args, *args, **kwargs)


def fuse(function: Callable[..., object]) -> Fused:
    """Makes a function of NumPy, PyTorch, CuPy or JAX arrays run as fused kernels.

    It gives what the function gives, or raises an error that names what it cannot do. `out=` takes an array
    for the result, or a tuple of them.
    """
    return Fused(function)
