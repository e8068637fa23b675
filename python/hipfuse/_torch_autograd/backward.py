"""The backward pass of one trace. It is a function like any other, so it has a backward pass of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._host.sizes import extent_of
from hipfuse._ops import DType, Term
from hipfuse._torch.aten.modes import follow_determinism
from hipfuse._torch.checks import checks_of
from hipfuse._tracing.arrays import Array, Storage
from hipfuse._tracing.trace import Trace, current_trace

ALL_WANTED = frozenset[int]()


class Kept(NamedTuple):
    """A value of the forward pass that the backward pass reads."""

    term: Term
    node: Node | None  # None if the call must write it to a new tensor
    is_leaf: bool = False


class Form(NamedTuple):
    """Of a term of the forward pass. Unlike the term, it does not keep the trace alive."""

    tensors: list[int]
    dtype: DType

    @staticmethod
    def of(term: Term) -> "Form":
        return Form(ops.tensors_of([term]), term.dtype)


def _key(term: Term) -> tuple[Any, ...]:
    return term.dtype, *ops.tensors_of([term])


def _source(term: Term, storage: Storage, is_leaf: bool) -> Kept:
    is_overwritten = storage.writes and not storage.is_constant
    return Kept(term, None if is_overwritten else storage.source, is_leaf)


class Needs(NamedTuple):
    """What a call must hand to its backward pass."""

    kept: list[Kept]
    scalars: list[Kept]
    unread: list[Kept]  # the other values that the graph starts from
    numbers: Node  # a tuple of the scalars, and then the symbols


def needs_of(trace: Trace, results: Sequence[Term], keeps_reductions: bool) -> Needs:
    """An input that requires a gradient is a leaf from its first such use on, and a constant before that."""
    graph, leaves = trace.graph, checks_of(trace).leaves.values()
    tensors = [_source(each.term, each.storage, True) for each in leaves]
    tensors += [_source(each.term, each.storage, False) for each in trace.inputs]
    scalars = [Kept(term, node) for (node, _), term in graph.scalars.items()]
    reductions, answers = graph.builder.needs(
        ops.tensors_of(results),
        ops.tensors_of([each.term for each in leaves]),
        ops.tensors_of([each.term for each in tensors + scalars]),
        graph.gradient_options,
    )
    rest, unread = iter(answers), list[Kept]()

    def those_read(sources: list[Kept]) -> list[Kept]:
        read: list[Kept] = []
        for each in sources:
            (read if any([next(rest) for _ in ops.parts_of(each.term)]) else unread).append(each)
        return read

    tensors, scalars = those_read(tensors), those_read(scalars)
    for tensor in reductions if keeps_reductions else ():
        tensors.append(Kept(Term(graph, tensor, ops.by_code(graph.builder.type(tensor))), None))
    symbols = map(trace.script.extent, graph.builder.free_symbols())
    return Needs(
        tensors, scalars, unread, trace.script.tuple_of([*(each.node for each in scalars), *symbols])
    )


class Backward:
    def __init__(self, trace: Trace, results: Sequence[Term], needs: Needs, gives_zeros: bool) -> None:
        self._forward = trace.graph.builder
        self._results = [Form.of(each) for each in results]
        self._kept = [(Form.of(each.term), each.is_leaf) for each in needs.kept]
        self._scalars = [Form.of(each.term) for each in needs.scalars]
        self._unread = ops.tensors_of([each.term for each in needs.unread])
        leaves = checks_of(trace).leaves.values()
        self._leaves = [Form.of(each.term) for each in leaves]
        self._orders = [Array.of(each.storage).order for each in leaves]
        self._gives_zeros = gives_zeros  # in place of None

    def body(self, unwanted: frozenset[int], *arguments: Any) -> tuple[Any, ...]:
        """Takes the kept tensors, a gradient or None for each result, and the numbers. Gives the leaves'."""
        library, rest = current_trace().library, iter(arguments)
        follow_determinism()
        given = [(form, self._term(next(rest), is_leaf)) for form, is_leaf in self._kept]
        arrived = [(form, each) for form in self._results if (each := next(rest)) is not None]
        seeds = [(form, self._term(each, True)) for form, each in arrived]
        given += [(form, ops.scalar(next(rest), form.dtype)) for form in self._scalars]
        places = [at for at in range(len(self._leaves)) if at not in unwanted]
        wanted = [*(form for form, _ in seeds), *(self._leaves[at] for at in places)]
        terms = self._replayed(given, self._symbols([*given, *seeds], list(rest)), wanted)
        results, leaves = terms[: len(seeds)], terms[len(seeds) :]
        found = ops.gradients(
            [(result, seed) for result, (_, seed) in zip(results, seeds, strict=True)], leaves
        )

        # A gradient that passes through unchanged, as that of a residual does, is not copied.
        made = {_key(seed): each for (_, seed), (_, each) in zip(seeds, arrived, strict=True)}
        gradients: list[Any] = [None] * len(self._leaves)
        for at, leaf, term in zip(places, leaves, found, strict=True):
            if term is not None:
                gradients[at] = made.setdefault(_key(term), library.wrap(Array.new(term, self._orders[at])))
            elif self._gives_zeros:
                gradients[at] = library.wrap(Array.new(ops.full(leaf.shape, 0, leaf.dtype)))
        return tuple(gradients)

    def _replayed(
        self, given: Sequence[tuple[Form, Term]], symbols: list[Any], wanted: Sequence[Form]
    ) -> list[Term]:
        graph = ops.active_graph()
        values: list[tuple[int, int | None]] = [(each, None) for each in self._unread]
        for form, term in given:
            values += zip(form.tensors, ops.tensors_of([term]), strict=True)
        tensors = [tensor for form in wanted for tensor in form.tensors]
        copies = iter(graph.builder.include(self._forward, symbols, values, tensors, [], False))
        return [ops.of_tensors(graph, [next(copies) for _ in form.tensors], form.dtype) for form in wanted]

    @staticmethod
    def _term(tensor: Any, is_differentiable: bool) -> Term:
        library = current_trace().library
        return library.array_of(tensor if is_differentiable else tensor.detach()).term

    def _symbols(self, known: Sequence[tuple[Form, Term]], numbers: Sequence[Any]) -> list[Any]:
        """A tensor's dim serves better than the number, since its bounds are known."""
        dims: dict[_native.Extent | int, Any] = {}
        for form, term in known:
            dims.update(zip(self._forward.shape(form.tensors[0]), term.shape, strict=True))
        pairs = zip(self._forward.free_symbols(), numbers, strict=True)
        return [extent_of(dims[symbol] if symbol in dims else ops.as_dim(number)) for symbol, number in pairs]
