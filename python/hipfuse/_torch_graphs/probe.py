"""Traces a call whose tensors belong to another tracer, and so may have no memory and symbolic dims."""

import operator
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, cast

import torch
from torch.utils import _pytree as pytree

from hipfuse import _ops as ops
from hipfuse._calls.libraries import library_of
from hipfuse._calls.tracer import Tracer
from hipfuse._host.numbers import Number
from hipfuse._host.script import Node, Stage
from hipfuse._host.sizes import Size, extent_of
from hipfuse._torch import checks, memory
from hipfuse._torch.library import PyTorch
from hipfuse._torch.scalars import Scalar
from hipfuse._torch.values import Traced
from hipfuse._torch_graphs import flat_calls
from hipfuse._tracing import steps
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.history import History
from hipfuse._tracing.library import CPU, CUDA, Description
from hipfuse._tracing.trace import Input, Trace

_EXTENT_FUNCTIONS = {"div": operator.floordiv, "min": torch.sym_min, "max": torch.sym_max}
QUERIES = {
    "symbol",
    "simplified",
    "hint",
    "fix",
    "is_equal",
    "is_at_most",
    "shape",
    "broadcast_shapes",
    "cut_of",
    "type",
    "depend_on",
}


def hint(number: Any) -> Any:
    """Its value in this call, without making PyTorch's graph depend on that."""
    return number if type(number) in (int, float) else number.node.hint


class Handle(int):
    """A tensor of the builder's, as opposed to any other integer."""


def map_handles(function: Callable[[Handle], Any], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map_handles(function, each) for each in value)
    return function(value) if type(value) is Handle else value


class _LoggingBuilder:
    def __init__(self, builder: Any) -> None:
        self.builder = builder
        self.log: list[tuple[str, tuple[Any, ...], Any]] = []

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def logged(*arguments: Any) -> Any:
            result = getattr(self.builder, name)(*map_handles(int, arguments))
            if name == "function":
                result = Handle(result[0]), result[1]
            elif name in ("centre", "gradients"):
                result = tuple(None if each is None else Handle(each) for each in result)
            elif name not in QUERIES:
                result = Handle(result)
            self.log.append((name, arguments, result))
            return result

        logged.__name__ = name
        return logged


class _Guesses(History):
    def __init__(self, varying: set[int]) -> None:
        super().__init__()
        self._varying = varying

    def has_changed(self, key: Hashable, value: Any) -> bool:
        return isinstance(key, tuple) and type(value) is int and value in self._varying


class Probe(PyTorch):
    """Nothing that it traces will run, so it leaves the checks to the call that does."""

    def __init__(
        self,
        fused: Any,
        spec: flat_calls.Spec,
        leaves: Sequence[Any],
        objects: Sequence[Any],
        is_symbolic: bool,
    ) -> None:
        super().__init__()
        tensors = tuple(each for each in leaves if isinstance(each, torch.Tensor))
        self._symbols: dict[str, tuple[Any, Any]] = {}  # by name: our extent, and PyTorch's dim
        self._is_replayed = not is_symbolic  # perhaps on tensors that require gradients
        self._values: dict[str, Any] | None = None  # of the symbols, unless they are fixed

        def body(*traced: Any) -> None:
            rest = iter(traced)
            given = [next(rest) if isinstance(each, torch.Tensor) else each for each in leaves]
            self.arguments = given
            self.results, self._structure = flat_calls.traced_call(fused, spec, given, objects)
            if any(type(each) is Scalar for each in self.results):
                raise ops.lacking("way to return the number of item() while PyTorch traces the call")
            self.new = flat_calls.new_arrays(self.results)
            self.form = flat_calls.form_of(self.results, given)
            self.terms = [each.term for each in self.new.values()]

        with checks.outside_other_tracers():
            dims = (dim for each in tensors for dim in each.shape if is_symbolic and type(dim) is not int)
            self.tracer = Tracer((), fused._name, _Guesses(set(map(hint, dims))), tensors, {}, None)
            self.tracer.library = self
            self.tracer.run(body)
        self.trace = self.tracer.trace
        own = checks.checks_of(self.trace).own
        inputs = (each for each in self.trace.inputs if not each.storage.is_constant and each.node not in own)
        self.written = [each for each in inputs if each.storage.writes]

    def describe(self, array: Any) -> Description:
        if array.layout is not torch.strided or array.is_nested:
            return memory.describe(array)
        place = hash((self._storage_of(array), hint(array.storage_offset())))
        shape, strides = (tuple(map(hint, each)) for each in (array.shape, array.stride()))
        device = array.device
        return (
            place,
            CPU if device.type == "cpu" else CUDA,
            device.index or 0,
            ops.as_dtype(array.dtype),
            shape,
            strides,
            1,
        )

    def _storage_of(self, tensor: Any) -> int:
        return int(tensor.untyped_storage()._cdata)

    def admit(self, trace: Trace, node: Node, array: Any) -> None:
        pass

    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        (written,) = (each for each in trace.inputs if each.node is node)
        for other in trace.inputs:
            is_shared = other is not written and self._storage_of(other.real) == self._storage_of(array)
            if is_shared and other.storage.last_use > written.storage.first_write:
                raise ops.lacking(
                    "way to use one view of a tensor after writing another while PyTorch traces the call"
                )

    def wrap_guest(self, trace: Trace, real: Any, node: Node) -> Any:
        return None  # a fake tensor has no number to read

    def snapshot_of(self, array: Any) -> Callable[[Any], object]:
        return id

    def run(self, trace: Trace, body: Callable[[], Iterable[Any]]) -> None:
        self.builder = _LoggingBuilder(trace.graph.builder)
        trace.graph.builder = trace.graph.symbols.builder = cast(Any, self.builder)
        trace.graph.may_have_variables = self._is_replayed
        self.tracer.watcher.library_of = lambda value: self if self.owns(value) else library_of(value)
        super().run(trace, body)

    def wrap_input(self, array: Array, real: Any, node: Node, is_argument: bool) -> Any:
        for ours, theirs in zip(array.shape, real.shape, strict=True):
            if isinstance(ours, Size):
                self._symbols.setdefault(repr(ours.extent), (ours.extent, theirs))
            elif type(theirs) is not int:
                torch._check(theirs == ours)
        return super().wrap_input(array, real, node, is_argument)

    def _theirs(self, extent: Any, **trial: int) -> Any:
        """An extent's text is a formula of Python's, in the symbols and three functions."""
        if extent is None or isinstance(extent, int):
            return extent
        if self._values is None:
            return self.builder.builder.hint(extent)
        return eval(self._text(extent), {"__builtins__": {}}, _EXTENT_FUNCTIONS | self._values | trial)

    def _text(self, extent: Any) -> str:
        return repr(self.builder.builder.simplified(extent))

    def _solve(self) -> None:
        """Finds the symbols that the builder added, as in s0 = 2*s1. If it cannot, all dims are fixed."""
        self._values = values = {name: dim for name, (_, dim) in self._symbols.items()}
        for extent, dim in sorted(self._symbols.values(), key=lambda each: len(self._text(each[0]))):
            unknown = set(re.findall(r"s\d+", self._text(extent))) - values.keys()
            if len(unknown) == 1:
                (name,) = unknown
                at_0, at_1, at_2 = (self._theirs(extent, **{name: each}) for each in range(3))
                if hint(at_2 - at_1) == hint(at_1 - at_0) > 0:
                    values[name] = (dim - at_0) // (at_1 - at_0)
            if unknown - values.keys():
                self._values = None
                return

    def _dims(self, value: Any) -> Any:
        return [self._theirs(extent_of(each)) for each in value]

    def hand_over_assumptions(self) -> None:
        """Asks PyTorch each question that could have decided a shape, so that it guards the answer too."""
        if not any(check.stage == Stage.SIZED for check in self.trace.script.checks):
            self._solve()
        for extent, dim in self._symbols.values():
            torch._check(dim == self._theirs(extent))
        for name, arguments, _ in self.builder.log:
            if name in ("is_equal", "is_at_most"):
                a, b = map(self._theirs, arguments)
                bool(a == b if name == "is_equal" else a <= b)
            elif name == "cut_of":
                length, *bounds, step = map(self._theirs, arguments)
                least, ends = -(step < 0), []
                for bound, default in zip(
                    bounds, (least, least + length)[:: 1 if step > 0 else -1], strict=True
                ):
                    bound = default if bound is None else bound + length if bound < 0 else bound
                    ends.append(
                        least + length if bound >= least + length else bound if bound >= least else least
                    )
                bool((ends[1] - ends[0]) * step >= 0)

    def allocate(self) -> list[Any]:
        made = []
        for array in self.new.values():
            strides = steps.dense_strides(array.shape, array.order) if array.steps else array.strides
            element, device = memory.torch_type(array.dtype), self.trace.example.device
            made.append(
                torch.empty_strided(
                    self._dims(array.shape), self._dims(strides), dtype=element, device=device
                )
            )
        return made

    def input_of(self, traced: Any) -> Input:
        return next(each for each in self.trace.inputs if each.storage is traced._array.storage)

    def _view(self, tensor: Any, step: steps.Step) -> Any:
        if isinstance(step, steps.Sliced):
            for axis, cut in enumerate(step.cuts):
                start, length = self._dims(cut[:2])
                tensor = torch.ops.aten.slice(tensor, axis, start, start + length * cut.step, cut.step)
            return tensor
        if isinstance(step, steps.Part):
            return getattr(tensor, step.name)
        if isinstance(step, steps.Retyped):
            return memory.retyped(tensor, memory.torch_type(step.dtype))
        name = {steps.Permuted: "permute", steps.Reshaped: "view", steps.Broadcast: "expand"}[type(step)]
        return getattr(tensor, name)(self._dims(step[0]))

    def result(self, made: Sequence[Any]) -> Any:
        """What the function returns, from the tensors that the operator has filled."""
        filled = dict(zip(self.new, made, strict=True))

        def real(value: Any) -> Any:
            if isinstance(value, Size):
                return self._theirs(value.extent)
            if not isinstance(value, Traced):
                if isinstance(value, Number) or not isinstance(value, int | float | str | torch.dtype | None):
                    raise ops.lacking(
                        f"way to return a {value.__class__.__name__} while PyTorch traces the call"
                    )
                return value
            array = value._array
            tensor = filled[array.storage] if array.storage in filled else self.input_of(value).real
            for step in () if self.new.get(array.storage) is array else array.steps:
                tensor = self._view(tensor, step)
            is_detached = array.detachment and not array.detachment.history
            tensor = tensor.detach() if tensor.requires_grad and is_detached else tensor
            return tensor if value.device == tensor.device else tensor.to(value.device)

        known = {id(each): real(each) for each in self.results}
        return pytree.tree_unflatten([known[id(each)] for each in self.results], self._structure)
