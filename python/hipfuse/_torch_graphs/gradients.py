"""The gradient of `hipfuse::run` in a graph of torch.compile's.

Which trace a call takes is known only when it runs, since the function may read from outside. So the forward
operator leaves that trace's backward pass on a ticket, a tensor that the graph saves for the backward one.
"""

import ast
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from hipfuse import _ops as ops
from hipfuse._calls.function import Function
from hipfuse._calls.tracer import Tracer
from hipfuse._torch import checks
from hipfuse._torch_autograd.backward import ALL_WANTED, Backward, needs_of
from hipfuse._torch_autograd.nodes import function_of

_latest = threading.local()
_parse = functools.lru_cache(maxsize=4096)(ast.literal_eval)


class _Ticket(NamedTuple):
    """An int is a place among the tensors that the operator reads. The graph decides how long those live."""

    backward: Function | None = None  # None if no result depends on a tensor that requires a gradient
    numbers: tuple[Any, ...] = ()
    kept: Sequence[Any] = ()
    leaves: Sequence[Any] = ()


def _note(*fields: Any) -> None:
    _latest.ticket = _Ticket(*fields)


class Ticketed(Function):
    """Its results go to `out`. `differentiable` tells for which of them the graph has gradients."""

    def __init__(self, function: Callable[..., object], differentiable: Sequence[bool]) -> None:
        super().__init__(function)
        self._differentiable = differentiable

    def _connect(self, tracer: Tracer) -> None:
        trace, terms = tracer.trace, tracer.outputs.given
        script, own = trace.script, checks.checks_of(trace)
        refuse_effects(trace)
        if any(now > then for now, then in zip(ops.have_gradients(terms), self._differentiable, strict=True)):
            raise RuntimeError(
                f"something that {self._name} reads from outside has changed which results have gradients "
                "since torch.compile saw it; pass that as an argument"
            )
        results = [term for term, is_wanted in zip(terms, self._differentiable, strict=True) if is_wanted]
        needs = needs_of(trace, results, keeps_reductions=False)
        script.afterwards(
            _note,
            function_of(Backward(trace, results, needs, gives_zeros=True), self._name),
            needs.numbers,
            script.tuple_of(each.node for each in needs.kept),
            script.tuple_of(each.storage.source for each in own.leaves.values()),
        )


def refuse_effects(trace: Any) -> None:
    """The graph may run a call twice, as checkpointing does, and knows nothing of what a write overwrote."""
    own = checks.checks_of(trace).own
    if any(
        each.name == "seed" if each.node in own else each.storage.writes and not each.storage.is_constant
        for each in trace.inputs
    ):
        raise ops.lacking(
            "gradient inside torch.compile's graph for a function with hipfuse's names that writes to a "
            "tensor or draws random numbers; call it through torch.compiler.disable"
        )


def issue(ticket: Any, read: Sequence[Any], call: Callable[[], object]) -> None:
    _latest.ticket = _Ticket()
    call()
    places = {id(each): place for place, each in enumerate(read)}
    backward, numbers, *tensors = vars(_latest).pop("ticket")
    kept, leaves = ([places.get(id(each), each) for each in group] for group in tensors)
    ticket.untyped_storage()._hipfuse = _Ticket(backward, numbers, kept, leaves)


def run(text: str, read: Sequence[Any], written: Sequence[Any]) -> None:
    """It reads a ticket, what the forward operator read, and the results' gradients."""
    count, wanted = _parse(text)
    ticket, inputs, gradients = (
        getattr(read[0].untyped_storage(), "_hipfuse", None),
        read[1 : count + 1],
        read[count + 1 :],
    )
    if ticket is None:
        raise RuntimeError("a fused call inside torch.compile cannot have its saved tensors copied or moved")
    targets = dict(zip(wanted, written, strict=True))
    with torch.no_grad(), checks.outside_other_tracers():
        if ticket.backward:
            kept = (inputs[each] if type(each) is int else each for each in ticket.kept)
            ticket.backward(
                ALL_WANTED, *kept, *gradients, *ticket.numbers, out=tuple(map(targets.pop, ticket.leaves))
            )
        for unused in targets.values():
            unused.zero_()


class Call(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, text: str, differentiable: list[bool], allocate: Any, *read: Any) -> Any:
        made = allocate()
        ticket = made[0].new_empty(1, dtype=torch.uint8)
        torch.ops.hipfuse.run(text, list(read), [*made, ticket])
        ctx.differentiable = differentiable
        ctx.save_for_backward(ticket, *read)
        ctx.mark_non_differentiable(
            *(each for each, flag in zip(made, differentiable, strict=True) if not flag)
        )
        return tuple(made)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *gradients: Any) -> Any:
        ticket, *read = ctx.saved_tensors
        wanted = [place for place, flag in enumerate(ctx.needs_input_grad[3:]) if flag]
        made = {place: torch.empty_like(read[place]) for place in wanted}
        given = [
            each.resolve_conj() for each, flag in zip(gradients, ctx.differentiable, strict=True) if flag
        ]
        torch.ops.hipfuse.run_backward(
            repr((len(read), wanted)), [ticket, *read, *given], list(made.values())
        )
        return None, None, None, *map(made.get, range(len(read)))
