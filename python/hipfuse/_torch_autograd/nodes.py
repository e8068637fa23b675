"""Gives the results of a call their place in autograd's graph, once its kernels have been launched."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._calls.function import Function
from hipfuse._calls.tracer import Tracer
from hipfuse._torch.checks import checks_of
from hipfuse._torch_autograd.backward import ALL_WANTED, Backward, needs_of
from hipfuse._tracing.arrays import Array


class Differentiable(Function):
    def _connect(self, tracer: Tracer) -> None:
        connect(tracer)


def function_of(backward: Backward, name: str) -> Function:
    def body(*arguments: Any) -> Any:
        return backward.body(*arguments)

    body.__name__ = f"{name}_backward"
    return Differentiable(body)


def _in_memory(gradient: Any) -> Any:
    if gradient is None:
        return None
    if gradient._is_zerotensor():  # as the second derivative of `abs` is
        return torch.zeros((), dtype=gradient.dtype, device=gradient.device).expand(gradient.shape)
    if gradient.is_sparse:
        return gradient.to_dense()
    is_lazy = gradient.is_conj() or gradient.is_neg()
    return gradient.resolve_conj().resolve_neg() if is_lazy else gradient


# It is false where the caller names the inputs, as for `torch.autograd.grad`.
_takes_every_gradient = torch.autograd._is_checkpoint_valid
_LEAST_WORTH_ASKING = 2**16  # elements; the engine's exception costs more than a smaller gradient


def _is_wanted(node: Any) -> bool:
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:  # for a leaf whose gradient is to be returned
        return True


def _unwanted(edges: tuple[tuple[Any, int], ...], tensors: tuple[Any, ...]) -> frozenset[int]:
    """A set is a constant to the function that gets it."""
    if len(edges) == 1 or all(each is None or each.numel() < _LEAST_WORTH_ASKING for each in tensors):
        return ALL_WANTED
    return frozenset(at for at, (node, _) in enumerate(edges) if not _is_wanted(node))


class FusedCall(torch.autograd.Function):  # type: ignore[misc]
    """The results exist already. They come in a tuple, so that autograd does not take them for inputs."""

    @staticmethod
    def forward(ctx: Any, given: tuple[Any, ...], *_leaves: Any) -> Any:
        ctx.function, ctx.numbers, kept, results = given
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*kept)
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        if all(each is None for each in gradients):
            return (None,) * len(ctx.needs_input_grad)
        tensors = (*ctx.saved_tensors, *map(_in_memory, gradients))
        unwanted = ALL_WANTED if _takes_every_gradient() else _unwanted(ctx.next_functions, tensors)
        return None, *ctx.function(unwanted, *tensors, *ctx.numbers)


class FusedWrite(torch.autograd.Function):  # type: ignore[misc]
    """Hands a tensor the history of another with the same memory. Only a node with one result may do that."""

    @staticmethod
    def forward(ctx: Any, target: Any, _contents: Any) -> Any:
        ctx.is_view = target._is_view()
        ctx.mark_dirty(target)
        return target

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        # For a view, None would drop the gradient of the rest of its base.
        return gradient.new_zeros(()).expand_as(gradient) if ctx.is_view else None, gradient


# The method in Python only prepares for torch.func, under which no trace runs.
_record: Callable[..., Any] = super(torch.autograd.Function, FusedCall).apply


def _record_with_writes(targets: tuple[Any, ...], given: tuple[Any, ...], *leaves: Any) -> None:
    contents = tuple(each.detach() for each in targets)
    _record((*given[:-1], given[-1] + contents), *leaves)
    for target, each in zip(targets, contents, strict=True):
        FusedWrite.apply(target, each)


def _is_leaf_or_its_view(tensor: Any) -> bool:
    return bool(tensor.requires_grad and (tensor.is_leaf or (tensor._is_view() and tensor._base.is_leaf)))


def connect(tracer: Tracer) -> None:
    """For a trace in which a tensor that requires a gradient was used."""
    trace, outputs = tracer.trace, tracer.outputs
    script, leaves = trace.script, checks_of(trace).leaves.values()
    if any(ops.have_gradients(outputs.given)):
        raise RuntimeError("a result requires a gradient, and out= takes none; return the result instead")

    rewritten = [each for each in trace.inputs if each.storage.has_new_history]
    are_active = ops.have_gradients([each.storage.term for each in rewritten])
    targets = [
        each
        for each, is_active in zip(rewritten, are_active, strict=True)
        if is_active or each.real.requires_grad
    ]
    for each in targets:
        if _is_leaf_or_its_view(each.real):
            raise RuntimeError(
                f"{each.name} is a leaf that requires a gradient, or a view of one, and is written in place"
            )
        script.require_is(script.call(_is_leaf_or_its_view, each.node), False)
    are_active = ops.have_gradients([each.term for each in outputs.new_arrays])
    results = [
        (each.term, each.node)
        for each, is_active in zip(outputs.new_arrays, are_active, strict=True)
        if is_active
    ]
    if not results and not targets:
        return

    written = [each.storage.term for each in targets]
    needs = needs_of(trace, [*(term for term, _ in results), *written], keeps_reductions=True)
    # Autograd saves no inference tensor, and PyTorch's own operations might not have needed to.
    inferred = {each.node for each in trace.inputs if each.real.is_inference()}
    kept = [
        each.node if each.node and each.node not in inferred else outputs.new(Array.new(each.term))
        for each in needs.kept
    ]
    # A second derivative reaches a leaf that was overwritten by way of its copy.
    results += [
        (each.term, node)
        for each, node in zip(needs.kept, kept, strict=True)
        if each.is_leaf and each.node is None
    ]
    backward = Backward(trace, [*(term for term, _ in results), *written], needs, gives_zeros=False)
    tensors = script.tuple_of(kept), script.tuple_of(node for _, node in results)
    given = script.tuple_of([function_of(backward, tracer.name), needs.numbers, *tensors])
    record = functools.partial(script.first_afterwards, _record)
    if targets:
        record = functools.partial(
            script.first_afterwards, _record_with_writes, script.tuple_of(each.node for each in targets)
        )
    record(given, *(each.storage.source for each in leaves))
