"""Puts a call of a fused function into a graph of torch.compile's, as a custom operator.

The operator calls the fused function, so whatever that reads from outside is checked in each run.
"""

import ast
import contextlib
import functools
import threading
from collections.abc import Sequence
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._calls.function import BY_IDENTITY, Function
from hipfuse._torch import checks
from hipfuse._torch_graphs import flat_calls, gradients, recording
from hipfuse._torch_graphs.probe import Probe, hint
from hipfuse._torch_graphs.reach import reach_of
from hipfuse._tracing.trace import current_trace

_parse = functools.lru_cache(maxsize=4096)(ast.literal_eval)
_latest = threading.local()


def _flat_form(fused: Function, spec: flat_calls.Spec, form: str, differentiable: Sequence[bool]) -> Function:
    def flat(*leaves: Any) -> Any:
        results, _ = flat_calls.traced_call(fused, spec, leaves)
        if flat_calls.form_of(results, leaves) != form:
            raise RuntimeError(
                f"something that {fused._name} reads from outside has changed the form of its results since "
                "torch.compile saw it; pass that as an argument"
            )
        return tuple(map(current_trace().library.wrap, flat_calls.new_arrays(results).values()))

    flat.__name__ = fused._name
    return gradients.Ticketed(flat, differentiable) if differentiable else type(fused)(flat)


def run(call: str, read: Sequence[Any], written: Sequence[Any]) -> None:
    identity, spec, form, sources, changed, autocast, wanted, differentiable = _parse(call)
    if differentiable:
        read = [each.detach().requires_grad_(flag) for each, flag in zip(read, wanted, strict=True)]
    fused, tensors = BY_IDENTITY[identity], (*read, *written)
    if call not in fused._in_graphs:
        fused._in_graphs[call] = _flat_form(fused, spec, form, differentiable)
    leaves = [
        tensors[what]
        if kind == "tensor"
        else tensors[what].item()
        if kind == "number"
        else float(what)
        if kind == "float"
        else what
        for kind, what in sources
    ]
    # A compiled graph runs with autocast off, since its own casts are already in it.
    casting = (
        torch.autocast(autocast[0], getattr(torch, autocast[1])) if autocast else contextlib.nullcontext()
    )
    with torch.set_grad_enabled(bool(differentiable)), casting, checks.outside_other_tracers():
        flat = functools.partial(fused._in_graphs[call], *leaves)
        if differentiable:
            *made, ticket = written
            gradients.issue(ticket, read, lambda: flat(out=tuple(each.detach() for each in made)))
        else:
            flat(out=tuple(written[changed:]))


def _call_by_identity(fused: Function, spec: flat_calls.Spec, leaves: list[Any]) -> Any:
    leaves = [int(each) if isinstance(each, torch.SymInt) else each for each in leaves]
    examples = [hint(each) if isinstance(each, torch.SymFloat) else each for each in leaves]
    numbers = {place: leaves[place] for place in flat_calls.number_places(spec)}
    for place, tensor in numbers.items():
        examples[place] = 1.0 if tensor.is_floating_point() else True if tensor.dtype is torch.bool else 1
    for place, each in enumerate(leaves):
        if isinstance(each, torch.SymFloat):  # only arithmetic with a tensor keeps it out of the guards
            numbers[place] = torch.ones((), dtype=torch.float64, device="cpu") * each

    probe = Probe(fused, spec, examples, (), is_symbolic=True)
    probe.hand_over_assumptions()
    inputs = {
        place: probe.input_of(each)
        for place, each in enumerate(probe.arguments)
        if isinstance(each, torch.Tensor)
    }
    own = checks.checks_of(probe.trace).own
    if any(
        not (each.storage.is_constant or each.node in own or any(each is given for given in inputs.values()))
        for each in probe.trace.inputs
    ):
        raise ops.lacking(
            "way to tell torch.compile of a tensor that the function reads from outside; pass it"
        )
    read = {each.node: each.real for each in inputs.values() if not each.storage.writes} | numbers
    written = {each.node: each.real for each in probe.written}
    order = [*read, *written]

    def source(place: int, leaf: Any) -> tuple[str, Any]:
        if place in numbers:
            return "number", order.index(place)
        if place in inputs:
            return "tensor", order.index(inputs[place].node)
        return ("float", repr(leaf)) if isinstance(leaf, float) else ("int", leaf)

    device, differentiable = probe.trace.example.device.type, ops.have_gradients(probe.terms)
    if probe.trace.graph.variables:
        gradients.refuse_effects(probe.trace)
    autocast = torch.is_autocast_enabled(device) and (
        device,
        ops.as_dtype(torch.get_autocast_dtype(device)).name,
    )
    call = (
        fused._identity,
        spec,
        probe.form,
        [source(*each) for each in enumerate(leaves)],
        len(written),
        autocast,
        [each.requires_grad and any(differentiable) for each in read.values()],
        differentiable if any(differentiable) else [],
    )
    if any(differentiable):
        return probe.result(gradients.Call.apply(repr(call), differentiable, probe.allocate, *read.values()))
    made = probe.allocate()
    torch.ops.hipfuse.run(repr(call), list(read.values()), [*written.values(), *made])
    return probe.result(made)


def _taken_apart(value: Any, parts: list[Any]) -> flat_calls.Spec:
    if type(value) in (tuple, list):
        return type(value).__name__, tuple(_taken_apart(each, parts) for each in value)
    if type(value) is dict:
        return "dict", tuple(_taken_apart(each, parts) for each in value.values()), tuple(value)
    if not isinstance(value, torch.Tensor | torch.SymInt | tuple):
        return "constant", value
    parts.append(value)
    return "leaf", len(parts) - 1


def _put_together(spec: flat_calls.Spec, parts: Sequence[Any]) -> Any:
    if spec[0] in ("constant", "leaf"):
        return spec[1] if spec[0] == "constant" else parts[spec[1]]
    items = [_put_together(each, parts) for each in spec[1]]
    return (
        dict(zip(spec[2], items, strict=True))
        if spec[0] == "dict"
        else items
        if spec[0] == "list"
        else tuple(items)
    )


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call(identity: str, spec: flat_calls.Spec, leaves: list[Any], is_exported: bool) -> Any:
    """Dynamo takes no dict or constant from a node, so it asks for the result's structure afterwards."""
    parts: list[Any] = []
    result = (recording.call_carrying if is_exported else _call_by_identity)(
        BY_IDENTITY[identity], spec, leaves
    )
    _latest.structure = _taken_apart(result, parts)
    return tuple(parts)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _latest_structure() -> Any:
    return _latest.structure


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _reach(identity: str) -> tuple[bool, bool]:
    found = reach_of(BY_IDENTITY[identity])
    return found.has_tensors, found.has_our_names


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_exporting() -> bool:
    """Asked outside Dynamo, which in PyTorch 2.11 always answers yes."""
    return bool(torch.compiler.is_exporting())


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_outside_graph(fused: Function, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    return fused(*args, **kwargs) if out is None else fused(*args, **kwargs, out=out)


def call_in_graph(fused: Function, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    """Dynamo runs this. An operator must be given each tensor that it touches, and takes no objects."""
    leaves: list[Any] = []
    objects: list[Any] = []
    spec = flat_calls.flatten((args, kwargs, out), leaves, objects)
    has_tensors, has_our_names = _reach(fused._identity)
    is_exported = _is_exporting()
    # PyTorch differentiates plain code itself, and then chooses what to save across the whole graph.
    needs_gradient = torch.is_grad_enabled() and any(
        [isinstance(each, torch.Tensor) and each.requires_grad for each in leaves]
    )
    if not objects and not has_tensors and (has_our_names or not (is_exported or needs_gradient)):
        parts = _call(fused._identity, spec, leaves, is_exported)
        return _put_together(_latest_structure(), parts)
    if has_our_names:
        return _call_outside_graph(fused, args, kwargs, out)
    return recording.undecorated(fused._function, args, kwargs, out)
