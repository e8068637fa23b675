"""Runs a routine as one call of XLA's foreign function interface, on XLA's stream."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.interpreters import mlir

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._jax import memory
from hipfuse._jax.library import Jax
from hipfuse._jax.routines import PRIMITIVE, Routine
from hipfuse._jax.tracers import Traced
from hipfuse._jax.values import Value, dims, type_of
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.history import History
from hipfuse._tracing.steps import dense_strides
from hipfuse._tracing.trace import Trace

_TARGET = "hipfuse"
_PLATFORMS = {"cpu": "cpu", "cuda": "CUDA", "hip": "ROCM"}  # XLA's name for each back end


@functools.cache
def _register(back_end: str) -> None:
    jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(), _PLATFORMS[back_end])


def _row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return dense_strides(tuple(shape), range(len(shape)))


def _words(array: Any) -> Any:
    return jax.random.key_data(array) if memory.is_key(array.dtype) else array


def _traced(routine: Routine, device: Any, operands: Sequence[Any]) -> tuple[Trace, list[Any]]:
    """The graph's inputs are the operands and then the trace's constants. Also gives its outputs' forms."""
    library, forms = Jax(), []
    trace = Trace("fused", library, memory.example_on(device), "fused", History())
    results: list[Traced] = []

    def body() -> list[Traced]:
        values = []
        for place, each in enumerate(operands):
            aval = jax.typeof(each)
            is_key = memory.is_key(aval.dtype)
            shape, dtype = ((*aval.shape, 2), ops.uint32) if is_key else (aval.shape, type_of(aval.dtype))
            term, _ = ops.declare_input(f"operand_{place}", dtype, dims(shape), _row_major(shape))
            values.append(Value.of_input(Array.new(term), aval, None))
        results.extend(map(Traced, routine.lower(values)))
        return results

    with trace.running():
        library.run(trace, body)
        for place, each in enumerate(results):
            array = each._hipfuse_value.array
            ops.declare_output(array.term, f"result_{place}", _row_major(array.shape))
            forms.append(jax.ShapeDtypeStruct(array.shape, array.dtype.dtype))
    return trace, forms


def _launch(device: Any, *operands: Any, routine: Routine) -> list[Any]:
    trace, forms = _traced(routine, device, operands)
    graph, (back_end, _, ordinal) = trace.graph.builder.finish(), trace.device.partition(":")
    key = hashlib.sha256(back_end.encode() + graph.to_binary()).hexdigest()
    workspace = jax.ShapeDtypeStruct(
        (max(_native.add_xla_plan(key, graph, back_end, int(ordinal)), 1),), np.uint8
    )
    _register(back_end)
    constants = [np.asarray(_words(each.real)) for each in trace.inputs]
    *results, _ = jax.ffi.ffi_call(_TARGET, [*forms, workspace])(*map(_words, operands), *constants, plan=key)
    return [
        memory.as_keys(each)
        if memory.is_key(aval.dtype)
        else memory.weakened(each)
        if aval.weak_type
        else each
        for each, aval in zip(results, routine.avals, strict=True)
    ]


def _lowering(platform: str, context: Any, *operands: Any, routine: Routine) -> Any:
    device = jax.local_devices(backend=platform)[0]
    return mlir.lower_fun(functools.partial(_launch, device))(context, *operands, routine=routine)


def _eagerly(*operands: Any, routine: Routine) -> list[Any]:
    """Outside jax.jit. The call runs where JAX would run any other."""
    committed = [each for each in operands if isinstance(each, jax.Array) and each.committed]
    device = next(iter(committed[0].devices())) if committed else memory.default_device()
    with jax.core.eval_context():
        return _launch(device, *operands, routine=routine)


PRIMITIVE.def_impl(_eagerly)
for _platform in "cpu", "cuda", "rocm":
    mlir.register_lowering(PRIMITIVE, functools.partial(_lowering, _platform), _platform)
