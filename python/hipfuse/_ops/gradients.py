"""Gradients of terms, and ways to tell what a composite's gradient is where its parts would mislead.

The ways add nothing to a graph in which no gradient is being taken.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from hipfuse._ops import dtypes
from hipfuse._ops.conversions import pointwise
from hipfuse._ops.terms import Graph, Term, pair


def parts_of(x: Term) -> list[Term]:
    """A gradient takes a complex term for two real ones, which is PyTorch's convention."""
    return [x] if x.imag is None else [x.real, x.imag]


def tensors_of(terms: Sequence[Term]) -> list[int]:
    return [part.tensor for each in terms for part in parts_of(each)]


def of_tensors(graph: Graph, tensors: Sequence[int], dtype: dtypes.DType) -> Term:
    """From the builder's tensors for its parts, which may be of any floating type."""
    parts = []
    for tensor in tensors:
        held = dtypes.by_code(graph.builder.type(tensor))
        part = Term(graph, tensor, dtype.real, held)
        if held is not dtype.real and held is not dtype.real.working:
            wide = dtype.real.working
            part = Term(graph, pointwise("identity", [part], dtypes.float32, wide), dtype.real, wide)
        parts.append(part)
    return pair(*parts) if len(parts) == 2 else parts[0]


def _is_noted(x: Term) -> bool:
    return x.graph.notes_gradients and x.dtype.is_inexact


def _redirected(x: Term, targets: Sequence[Sequence[int]]) -> Term:
    graph, parts = x.graph, []
    for part, to in zip(parts_of(x), targets, strict=True):
        make = graph.builder.redirect_gradient
        parts.append(
            part.like(make(part.tensor, list(to)) if to else graph.remembered(make, part.tensor, ()))
        )
        graph.originals[parts[-1].tensor] = graph.originals.get(part.tensor, part.tensor)
    return pair(*parts) if len(parts) == 2 else parts[0]


def stop_gradient(x: Term) -> Term:
    return _redirected(x, [()] * len(parts_of(x))) if _is_noted(x) and x.known is None else x


def with_gradient_of(x: Term, other: Callable[[], Term]) -> Term:
    """The value of `x`, whose gradient goes to another term. That is computed only if a gradient reads it."""
    return _redirected(x, [[each] for each in tensors_of([other()])]) if _is_noted(x) else x


def with_slopes(x: Term, operands: Sequence[Term], slopes: Callable[[Term], Sequence[Term]]) -> Term:
    """`slopes` takes the result, and gives its derivative by each operand. All are real, or all complex."""
    if not _is_noted(x):
        return x
    result = _redirected(x, [tensors_of(operands)] * len(parts_of(x)))
    found = slopes(result)
    rows = [list(found)]
    if x.imag is not None:
        pairs = [parts_of(each) for each in found]
        rows = [[each for a, b in pairs for each in (a, -b)], [each for a, b in pairs for each in (b, a)]]
    for part, row in zip(parts_of(result), rows, strict=True):
        for place, slope in enumerate(row):
            x.graph.builder.set_slope(part.tensor, place, slope.tensor)
    return result


def mark_boundary(x: Term) -> None:
    """For the result of a library's operation. Behind it a branch not chosen can make NaN, as there."""
    for tensor in tensors_of([x]) if _is_noted(x) else ():
        x.graph.builder.mark_boundary(tensor)


def variable(x: Term) -> Term:
    """The same value, by which gradients can be taken from now on."""
    made = _redirected(x, [[each] for each in tensors_of([x])])
    x.graph.variables += tensors_of([made])
    return made


@contextlib.contextmanager
def variables(terms: Sequence[Term]) -> Iterator[list[Term]]:
    made = [variable(each) for each in terms]
    try:
        yield made
    finally:
        for each in made:
            for tensor in tensors_of([each]):
                each.graph.variables.remove(tensor)


def have_gradients(terms: Sequence[Term]) -> list[bool]:
    """Whether each depends on a variable, be it with a slope of 0."""
    if not terms or not terms[0].graph.variables:
        return [False] * len(terms)
    answers = iter(terms[0].graph.builder.depend_on(tensors_of(terms), terms[0].graph.variables))
    return [any([next(answers) for _ in parts_of(each)]) for each in terms]


def has_gradient(x: Term) -> bool:
    return have_gradients([x])[0]


def gradients(seeds: Sequence[tuple[Term, Term]], by: Sequence[Term]) -> list[Term | None]:
    """A seed is a result and its gradient. None is for a variable that no result depends on."""
    if not by:
        return []
    graph, made = by[0].graph, list[Term | None]()
    pairs = zip(*(tensors_of([each[side] for each in seeds]) for side in (0, 1)), strict=True)
    found = iter(graph.builder.gradients(list(pairs), tensors_of(by), graph.gradient_options))
    for each in by:
        tensors = [next(found) for _ in parts_of(each)]
        if all(tensor is None for tensor in tensors):
            made.append(None)
            continue
        zero = graph.builder.float_literal(0.0, each.dtype.real.working.code)
        zeros = graph.builder.broadcast_to(zero, graph.builder.shape(each.tensor))
        made.append(
            of_tensors(graph, [zeros if tensor is None else tensor for tensor in tensors], each.dtype)
        )
    return made
