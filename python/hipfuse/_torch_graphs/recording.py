"""A fused call under a tracer whose graph may outlive the process: such as torch.export or make_fx.

A function that is plain PyTorch is recorded as its own operations. One with hipfuse's names becomes an
operator that carries, as text, the builder's calls that make its graph.
"""

import ast
import functools
from collections.abc import Sequence
from typing import Any

import torch

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._calls.function import Function
from hipfuse._torch import checks
from hipfuse._torch.dispatch import BY_ZERO
from hipfuse._torch_autograd.nodes import Differentiable
from hipfuse._torch_graphs import flat_calls
from hipfuse._torch_graphs.probe import QUERIES, Handle, Probe, map_handles
from hipfuse._torch_graphs.reach import reach_of
from hipfuse._tracing.arrays import Array
from hipfuse._tracing.trace import current_trace


def undecorated(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    result = function(*args, **kwargs)
    if out is None:
        return result
    is_many = isinstance(result, (tuple, list))
    outs, filled = out if isinstance(out, tuple) else (out,), []
    for target, each in zip(outs, result if is_many else [result], strict=True):
        if target is not None and (
            target.shape != each.shape or (each.is_floating_point() and not target.dtype.is_floating_point)
        ):
            raise ValueError("out does not have the shape of the result, or a type that can hold it")
        filled.append(each if target is None else each.clone())  # a result may be a view of another's target
    filled = [
        each if target is None else target.copy_(each) for target, each in zip(outs, filled, strict=True)
    ]
    return tuple(filled) if is_many else filled[0]


def _literal(value: Any) -> Any:
    """A handle is a set of one number. A float is bytes, since no literal spells infinity."""
    if type(value) in (tuple, list):
        return type(value)(map(_literal, value))
    return {int(value)} if type(value) is Handle else value.hex().encode() if type(value) is float else value


def _parsed(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_parsed, value))
    return (
        Handle(*value)
        if type(value) is set
        else float.fromhex(value.decode())
        if type(value) is bytes
        else value
    )


def _described(term: ops.Term) -> tuple[Any, ...]:
    parts = [term] if term.imag is None else [term.real, term.imag]
    return tuple((each.tensor, each.dtype.name, each.held.name) for each in parts)


def call_carrying(
    fused: Function, spec: flat_calls.Spec, leaves: Sequence[Any], objects: Sequence[Any] = ()
) -> Any:
    if flat_calls.number_places(spec):
        raise ops.lacking("way to export a call with one of NumPy's scalars; pass a Python number")
    fixed = [
        int(each)
        if isinstance(each, torch.SymInt)
        else float(each)
        if isinstance(each, torch.SymFloat)
        else each
        for each in leaves
    ]
    with torch.enable_grad():  # so that the graph tells where the function itself switches them off
        probe = Probe(fused, spec, fixed, objects, is_symbolic=False)
    if probe.trace.graph.scalars or probe.tracer._stores:
        raise ops.lacking(
            "way to record a function that assigns outside itself, or draws numbers on the host"
        )
    # A division by zero goes unchecked, as it does on a GPU.
    if checks.checks_of(probe.trace).asserts or any(each.message != BY_ZERO for each in probe.trace.checks):
        raise ops.lacking("way to record a check of a tensor's elements")
    read = [each for each in probe.trace.inputs if not any(each is other for other in probe.written)]
    log = [entry for entry in probe.builder.log if entry[0] not in (*QUERIES, "input", "output")]
    inputs = [(each.tensor, each.storage.term.shape) for each in (*read, *probe.written)]
    results = [_described(term) for term in (*(each.storage.term for each in probe.written), *probe.terms)]
    text = repr(_literal((_native.__version__, inputs, len(read), log, results)))

    seeds, made = checks.checks_of(probe.trace).own, probe.allocate()
    tensors = [
        torch.randint(2**62, (), device=each.real.device) if each.node in seeds else each.real
        for each in read
    ]
    torch.ops.hipfuse.run_graph(text, tensors, [*(each.real for each in probe.written), *made])
    return probe.result(made)


@functools.lru_cache(maxsize=1024)
def _replayer(text: str) -> tuple[Function, int]:
    version, inputs, read, log, results = _parsed(ast.literal_eval(text))
    if version != _native.__version__:
        raise RuntimeError(
            f"the program was exported with hipfuse {version}; export it again with this version"
        )

    def recorded(*tensors: Any) -> Any:
        trace, handles = current_trace(), {}
        for (handle, shape), tensor in zip(inputs, tensors, strict=True):
            if tuple(map(int, tensor.shape)) != shape:
                raise ValueError(
                    f"a fused call was recorded for the shape {shape}, not {ops.shown(tensor.shape)}"
                )
            term = trace.library.array_of(tensor).term
            handles[handle] = (term if term.imag is None else ops.as_pairs(term)).tensor
        for name, arguments, result in log:
            made = getattr(trace.graph.builder, name)(*map_handles(handles.__getitem__, arguments))
            pairs = zip(result, made, strict=True) if type(result) is tuple else [(result, made)]
            handles |= {old: new for old, new in pairs if type(old) is Handle}
        terms = []
        for result in results:
            parts = [
                ops.Term(trace.graph, handles[at], ops.BY_NAME[own], ops.BY_NAME[held])
                for at, own, held in result
            ]
            terms.append(ops.pair(*parts) if len(parts) == 2 else parts[0])
        for tensor, term in zip(tensors[read:], terms, strict=False):
            tensor._array.write(term)
        return tuple(trace.library.wrap(Array.new(term)) for term in terms[len(tensors) - read :])

    return Differentiable(recorded), len(inputs) - read


def run(text: str, read: Sequence[Any], written: Sequence[Any]) -> None:
    fused, changed = _replayer(text)
    with torch.no_grad(), checks.outside_other_tracers():
        fused(*read, *written[:changed], out=tuple(written[changed:]))


class _NoBackward(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, written: Any, *_read: Any) -> Any:
        ctx.mark_dirty(written)
        return written

    @staticmethod
    def backward(_ctx: Any, _gradient: Any) -> Any:
        raise ops.lacking(
            "way to trace the backward pass of a recorded call with hipfuse's names; "
            "run the program as it is, or give torch.compile the original"
        )


def run_with_autograd(text: str, read: Sequence[Any], written: Sequence[Any]) -> None:
    needs_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in (*read, *written))
    is_traced = checks.is_under_another_tracer() or any(type(each) is not torch.Tensor for each in written)
    if needs_gradient and not is_traced:
        fused, changed = _replayer(text)
        for target, result in zip(written[changed:], fused(*read, *written[:changed]), strict=True):
            target.copy_(result)
        return
    with torch._C._AutoDispatchBelowAutograd():
        torch.ops.hipfuse.run_graph(text, read, written)
    for each in written if needs_gradient else ():
        if (each.is_floating_point() or each.is_complex()) and not (each.requires_grad and each.is_leaf):
            _NoBackward.apply(each, *read)


def call_recorded(fused: Function, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    if not reach_of(fused, args, kwargs).has_our_names:
        return undecorated(fused._function, args, kwargs, out)
    if torch._C._are_functorch_transforms_active():
        raise ops.lacking(
            "rule for vmap, grad and the other transforms of torch.func, except for plain PyTorch code"
        )
    if torch._C._is_tracing():  # it would drop an operator that only writes
        raise ops.lacking("rule for torch.jit.trace, except for plain PyTorch code; use torch.export")
    leaves: list[Any] = []
    objects: list[Any] = []
    return call_carrying(fused, flat_calls.flatten((args, kwargs, out), leaves, objects), leaves, objects)
