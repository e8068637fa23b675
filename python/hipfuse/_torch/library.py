"""PyTorch as a library: its tensors on CUDA, ROCm and the CPU."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from hipfuse import _native
from hipfuse._host.numbers import is_number
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Shape
from hipfuse._ops import DType, Term
from hipfuse._torch import checks, dispatch, generators, host_scalars, intercepts, memory
from hipfuse._torch.aten import copied_views, modes, operands
from hipfuse._torch.scalars import Scalar
from hipfuse._torch.values import Chosen, Extreme, Home, Source, Traced
from hipfuse._tracing import steps
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Allocator, Description, Library, node_of
from hipfuse._tracing.subscripts import refuse_selection
from hipfuse._tracing.trace import Trace, current_trace

_VIEWS = {
    steps.Permuted: torch.Tensor.permute,
    steps.Reshaped: torch.Tensor.reshape,
    steps.Broadcast: torch.Tensor.expand,
}


class PyTorch(Library):
    name = "PyTorch"

    def __init__(self) -> None:
        self.reader = _native.ArrayReader(
            memory.describe, getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        )

    def owns(self, value: object) -> bool:
        return issubclass(type(value), torch.Tensor)

    def describe(self, array: Any) -> Description:
        if isinstance(array, Traced):
            raise TypeError("a traced value was kept from another call of a fused function")
        return memory.describe(array)

    def allocator(self, like: Any) -> Allocator:
        return functools.partial(memory.allocation, like.device)

    def stream_getter(self, like: Any) -> Callable[[], int] | None:
        return memory.stream_getter(like.device)

    def admit(self, trace: Trace, node: Node, array: Any) -> None:
        checks.checks_of(trace).admit(node, array)

    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        checks.checks_of(trace).note_write(node, array)

    def host_view(self, script: Script, node: Node, step: steps.Step) -> Node:
        if isinstance(step, steps.Sliced):
            return script.make(
                operator.getitem, node, node_of(script, tuple(cut.as_slice() for cut in step.cuts))
            )
        if isinstance(step, steps.Part):
            return script.make(getattr, node, step.name)
        if isinstance(step, steps.Retyped):
            return script.make(memory.retyped, node, memory.torch_type(step.dtype))
        return script.make(_VIEWS[type(step)], node, node_of(script, step[0]))

    def snapshot_of(self, array: Any) -> Callable[[Any], object]:
        return memory.snapshot

    def can_merge(self, first: Any, second: Any) -> bool:
        """Autograd tells `x` from `x.detach()`."""
        return not (
            (first.requires_grad or second.requires_grad)
            and checks.checks_of(current_trace()).wants_gradients
        )

    def is_recorded(self, out: Any) -> bool:
        return checks.is_under_another_tracer()

    def run(self, trace: Trace, body: Callable[[], Iterable[Any]]) -> None:
        trace.graph.is_recording, trace.graph.credits_overwritten = torch.is_grad_enabled, True
        with checks.checks_of(trace).function_running(), intercepts.Mode().pushed():
            body()
        host_scalars.write_back(trace)
        dispatch.check_borrowed()
        copied_views.check_writes()

    @contextlib.contextmanager
    def differentiating(self) -> Iterator[None]:
        own = checks.checks_of(current_trace())
        modes.follow_determinism()
        own.own_gradients += 1
        try:
            with torch.enable_grad():
                yield
        finally:
            own.own_gradients -= 1

    def wrap(self, array: Array) -> Traced:
        return Traced._of(array, Home(current_trace().example.device))

    def wrap_input(self, array: Array, real: Any, node: Node, is_argument: bool) -> Any:
        passes_on_its_class = type(real).__torch_function__ is not torch._C._disabled_torch_function_impl
        made = Traced._of(array, Home(real.device, type(real) if passes_on_its_class else torch.Tensor))
        made._source = Source(real, node)
        return made

    def may_go_along(self, array: Any) -> bool:
        return host_scalars.is_one(array)

    def wrap_guest(self, trace: Trace, real: Any, node: Node) -> Any:
        if not host_scalars.goes_along(trace, real):
            return None
        return self.wrap_input(host_scalars.read(trace, real, node), real, node, False)

    def unwrap(self, value: object) -> Array | None:
        return value._array if type(value) is Traced or type(value) is Scalar else None

    def _true_view(self, copy: copied_views.Copy, array: Array) -> Node:
        trace, node = current_trace(), copy.base.storage.source
        script = trace.script

        def argument(value: Any) -> Node:
            if not isinstance(value, Term):
                return node_of(script, value)
            index, found = checks.checks_of(trace).own_input(value.dtype, "index")
            index.write(value)
            return found

        assert node is not None
        for step in copy.base.steps:
            node = self.host_view(script, node, step)
        node = script.make(copy.method, node, *map(argument, copy.fixed))
        for step in array.steps:  # a reshape may now have to copy, as it would in PyTorch
            node = self.host_view(script, node, step)
        return node

    def deliver(self, script: Script, value: Any, node: Node) -> Node:
        trace, storage = current_trace(), value._array.storage
        if type(value) is Scalar:
            value.array()
            return script.make(torch.Tensor.item, node)
        if source := host_scalars.sources(trace).get(storage):
            node = source.node
            for step in value._array.steps:
                node = self.host_view(script, node, step)
            return node if value._source else script.make(torch.Tensor.detach, node)
        if value._source:
            return node
        if (copy := copied_views.copies().get(storage)) and copy.base.storage.source:
            node, storage = self._true_view(copy, value._array), copy.base.storage
        detachment = value._array.detachment
        requires_grad = any(each.storage is storage and each.real.requires_grad for each in trace.inputs)
        if detachment and not detachment.history and (requires_grad or trace.graph.variables):
            node = script.make(torch.Tensor.detach, node)
        if value._home.device != trace.example.device:
            node = script.make(torch.Tensor.to, node, value._home.device)
        if value._home.kind is not torch.Tensor:
            node = script.make(torch.Tensor.as_subclass, node, value._home.kind)
        return node

    def stand_in(self, value: Any, node: Node, is_callee: bool) -> Any:
        script = current_trace().script
        if type(value) is torch.Generator:
            script.require_type(node, torch.Generator)
            return generators.Generator(node)
        if (replaced := intercepts.stand_in(value)) is not value:
            script.require_is(node, script.constant(value))
        return replaced

    def foreign_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if function is getattr or isinstance(getattr(function, "__self__", function), np.ufunc):
            return super().foreign_call(function, *args, **kwargs)
        return intercepts.intercept(function, args, kwargs)

    def constant(self, value: Any) -> Array:
        if isinstance(value, Chosen):
            raise refuse_selection()
        if isinstance(value, np.ndarray):
            raise TypeError(
                "mixed libraries: an operand is an array of NumPy's, but the others are from PyTorch"
            )
        return dispatch.from_data(value)

    def operand(self, value: Any) -> Any:
        return value if is_number(value) else self.array_of(value)

    def array_of(self, value: Any) -> Array:
        if isinstance(value, torch.Tensor | Extreme | Scalar):
            found: Array = dispatch.array_of(value)
            return found
        return super().array_of(value)

    def term_of(self, operand: Any, dtype: DType) -> Term:
        return operands.term(operand, dtype)

    def common_type(self, given: Sequence[Any]) -> DType:
        return operands.result_type(*given)

    def floating_type(self, dtype: DType) -> DType:
        return operands.floating_type(dtype)

    def sum_type(self, dtype: DType) -> DType:
        return operands.sum_type(dtype)

    def order_like(self, shape: Shape, arrays: Sequence[Array]) -> Sequence[int]:
        return operands.order_like(shape, arrays)

    def given_type(self, dtype: object) -> DType:
        return operands.as_type(dtype)
