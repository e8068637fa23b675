"""JAX as a library."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import config, core
from jax.extend.core import set_current_trace

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.numbers import is_number, plain
from hipfuse._host.script import Node, Script
from hipfuse._host.sizes import Shape
from hipfuse._jax import memory, stand_ins
from hipfuse._jax.fp8 import encode_result
from hipfuse._jax.own_routines import Own
from hipfuse._jax.tracers import Lowering, Traced, traced
from hipfuse._jax.values import IMMUTABLE, Value, held_value, of_array, pin_lengths, value_of
from hipfuse._ops import DType
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.library import Allocator, Description, Library
from hipfuse._tracing.steps import Step
from hipfuse._tracing.trace import Trace, current_trace

_WEAK = {"signed": int, "unsigned": int, "floating": float, "complex": complex, "bool": bool}


def _placeholder(value: Any) -> Array:
    aval = jax.typeof(value)
    array = Array.new(ops.full(aval.shape, 0, ops.as_dtype(aval.dtype)))
    array.is_weak = aval.weak_type
    return array


def _modes() -> object:
    """All the settings that JAX's own traces depend on, and whether one of those is under way."""
    return config.trace_context(), core.trace_state_clean()


def _value_and_gradients(function: Callable[..., Any], *chosen: Any) -> Any:
    derived = jax.value_and_grad(function, tuple(range(len(chosen))), has_aux=True)
    return stand_ins.Function(derived, "hipfuse.grad", False)(*chosen)


def _canonical(kind: Any) -> DType:
    return ops.as_dtype(jax.dtypes.canonicalize_dtype(kind))


class Jax(Library):
    name = "JAX"
    synchronizes = True
    own_value_and_gradients = staticmethod(_value_and_gradients)

    def __init__(self) -> None:
        self.reader = _native.ArrayReader(memory.describe, None)

    @property
    def index_type(self) -> DType:  # type: ignore[override]
        return _canonical(int)

    def owns(self, value: object) -> bool:
        return not is_number(value) and isinstance(value, jax.Array)

    def describe(self, array: Any) -> Description:
        return memory.describe(array)

    def allocator(self, like: Any) -> Allocator:
        return functools.partial(memory.allocator, memory.device_of(like), like.committed)

    def admit(self, trace: Trace, node: Node, array: Any) -> None:
        """The shape too is fixed, since JAX's code has seen it."""
        for name in "shape", "committed", "dtype" if memory.is_key(array.dtype) else "weak_type":
            trace.script.require_value(trace.script.attribute(node, name), getattr(array, name))

    def note_write(self, trace: Trace, node: Node, array: Any) -> None:
        raise TypeError(IMMUTABLE)

    def host_view(self, script: Script, node: Node, step: Step) -> Node:
        raise AssertionError("JAX has no views")

    def snapshot_of(self, array: Any) -> Callable[[Any], object]:
        return id  # its elements never change

    def is_recorded(self, out: Any) -> bool:
        if out is not None:
            raise TypeError(IMMUTABLE)
        return not core.trace_state_clean()

    def is_deferred(self, value: object) -> bool:
        """Whether hipfuse's own functions of it go into a jaxpr, as in the body of a scan or a jit."""
        return issubclass(type(value), jax.core.Tracer) and type(value) is not Traced

    def run(self, trace: Trace, body: Callable[[], Iterable[Any]]) -> None:
        trace.script.require_value(trace.script.call(_modes), _modes())
        lowering = trace.notes[Lowering] = Lowering(stand_ins.Function)
        try:
            with set_current_trace(lowering):
                for leaving in body():
                    if type(leaving) is Traced and not trace.graph.stands_alone:
                        encode_result(leaving._hipfuse_value)
        finally:
            lowering.invalidate()
        pin_lengths(trace.graph)

    def wrap(self, array: Array) -> Any:
        return Traced(of_array(array))

    def wrap_input(self, array: Array, real: Any, node: Node, is_argument: bool) -> Any:
        script = current_trace().script

        def pinned() -> Any:
            script.require_is(node, script.constant(real))
            return real

        return Traced(Value.of_input(array, real, None if is_argument else pinned))

    def unwrap(self, value: object) -> Array | None:
        held = held_value(value)
        return None if held is None else held.array

    def deliver(self, script: Script, value: Any, node: Node) -> Node:
        held: Value = value._hipfuse_value
        if held.array.storage.source is node:
            return node
        if memory.is_key(value.dtype):
            return script.make(memory.as_keys, node)
        return script.make(memory.weakened, node) if value.aval.weak_type else node

    def stand_in(self, value: Any, node: Node, is_callee: bool) -> Any:
        replaced = stand_ins.stand_in(value, is_callee)
        if replaced is not value:
            script = current_trace().script
            is_bound = hasattr(type(value), "__self__")  # made anew by each look-up
            (script.require_value if is_bound else script.require_is)(node, script.constant(value))
        return replaced

    def foreign_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if function is not getattr:
            return super().foreign_call(function, *args, **kwargs)
        number, name = args
        return functools.partial(traced, number) if name == "__jax_array__" else getattr(traced(number), name)

    def constant(self, value: Any) -> Array:
        if isinstance(value, list | tuple):
            value = stand_ins.Function(jnp.asarray, "jax.numpy.asarray")(value)
        return _placeholder(value) if self.is_deferred(value) else value_of(value).array

    def common_type(self, operands: Sequence[Any]) -> DType:
        def kind(operand: Any) -> Any:
            if not isinstance(operand, Array):
                return plain(operand)
            return _WEAK[operand.dtype.kind] if operand.is_weak else operand.dtype.dtype

        return _canonical(jnp.result_type(*map(kind, operands)))

    def floating_type(self, dtype: DType) -> DType:
        return dtype if dtype.is_inexact else _canonical(float) if dtype.itemsize == 8 else ops.float32

    def sum_type(self, dtype: DType) -> DType:
        return dtype if dtype.is_inexact else _canonical("uint64" if dtype.kind == "unsigned" else int)

    def order_like(self, shape: Shape, arrays: Sequence[Array]) -> Sequence[int]:
        return range(len(shape))

    def own_function(self, name: str) -> Callable[..., Any] | None:
        found = getattr(jnp, name, None)
        return None if found is None else stand_ins.Function(found, f"hipfuse.{name}")

    def given_type(self, dtype: object) -> DType:
        return _canonical(ops.as_dtype(dtype).dtype)

    def perform(self, function: Callable[..., Any], *values: Any) -> Any:
        if not any(map(self.is_deferred, values)):
            return super().perform(function, *values)
        is_tuple = False

        def on_arrays(*arrays: Array) -> tuple[Array, ...]:
            nonlocal is_tuple
            rest = iter(arrays)
            made = function(*(each if is_number(each) else next(rest) for each in numbers))
            is_tuple = isinstance(made, tuple)
            return made if is_tuple else (made,)

        numbers = [each if is_number(each) else None for each in values]  # a jaxpr must hold no tracer
        operands = [jnp.asarray(each) for each in values if not is_number(each)]
        with ops.recording():
            avals = tuple(of_array(each).aval for each in on_arrays(*map(_placeholder, operands)))
        results = Own(on_arrays, avals)(*operands)
        return tuple(results) if is_tuple else results[0]
