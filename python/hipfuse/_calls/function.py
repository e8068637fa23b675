"""A function with its traces. `Fused` adds the ways in which users and other tracers call one."""

import functools
import inspect
import itertools
import weakref
from collections.abc import Callable
from typing import Any

from hipfuse import _native
from hipfuse._calls.saved import Graph
from hipfuse._calls.tracer import Tracer
from hipfuse._tracing.history import History

_serial_numbers = itertools.count()

# A graph of torch.compile's can hold only a text.
BY_IDENTITY: weakref.WeakValueDictionary[str, "Function"] = weakref.WeakValueDictionary()


def _parameters_of(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # a builtin may not tell
        return {}


class Function:
    def __init__(self, function: Callable[..., object]) -> None:
        parameters = _parameters_of(function)
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._name = str(getattr(function, "__name__", type(function).__name__))
        self._parameters = tuple(
            name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD
        )
        self._owns_out = "out" not in parameters  # else it is the function's, like any other argument
        self._calls = _native.CallTable()
        self._history = History()
        self._identity = f"{self._name}#{next(_serial_numbers)}"
        self._in_graphs: dict[str, Function] = {}  # for each way in which such a graph calls it
        BY_IDENTITY[self._identity] = self

    def __call__(self, /, *args: Any, out: Any = None) -> Any:
        result = self._calls.run(args, {}, out)
        return self._call_first(args, {}, out) if result is NotImplemented else result

    def graph(self, /, *args: Any, **kwargs: Any) -> Graph:
        """The graph for these arguments, with their shapes fixed. Nothing is compiled or run."""
        return Graph(self._traced_apart(args, kwargs, stands_alone=True).trace.graph.builder.finish())

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """The kernels for these arguments on their device, as `hipfuse explain` shows them."""
        trace = self._traced_apart(args, kwargs, stands_alone=False).trace
        return trace.graph.builder.finish().explain(trace.device)

    def _traced_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any], stands_alone: bool) -> Tracer:
        out = kwargs.pop("out", None) if self._owns_out else None
        tracer = Tracer(self._parameters, self._name, History(), args, kwargs, out)
        tracer.run(self._function, stands_alone)
        tracer.apply_side_effects()
        return tracer

    def _record(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
        raise TypeError(f"{self._name} cannot run under another tracer")

    def _connect(self, tracer: Tracer) -> None:
        """Tells the library's autograd of a call in which a tensor requires a gradient."""
        raise TypeError(f"{self._name} has no gradient")

    def _call_first(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
        tracer = Tracer(self._parameters, self._name, self._history, args, kwargs, out)
        if tracer.library.is_recorded(out):
            if staged_call := tracer.library.staged_call:
                return staged_call(self._name, self._function, args, kwargs)
            return self._record(args, kwargs, out)
        try:
            tracer.run(self._function)
        except TypeError:
            if not self._history.has_variables:
                raise
            # What ran with fixed dims and ints must not stop running because one of them has changed.
            tracer = Tracer(self._parameters, self._name, History(), args, kwargs, out)
            tracer.run(self._function)
        if tracer.trace.graph.variables:
            with tracer.trace.running():
                self._connect(tracer)
        result = self._calls.run_first(tracer.native_call(), args, kwargs, out)
        if result is NotImplemented:
            for first, second in tracer.trace.kept_apart:
                raise ValueError(
                    f"{first} and {second} overlap, and the function uses one after it writes the other; "
                    "pass a copy of one"
                )
            raise RuntimeError(
                f"something that {self._name} reads changed while it was traced, so the trace does not hold"
            )
        tracer.apply_side_effects()
        tracer.release()
        return result
