"""hipfuse's own functions where JAX is tracing. The core graph gives their gradients and their batches."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp

from hipfuse import _ops as ops
from hipfuse._host.sizes import Shape
from hipfuse._jax.routines import Flags, Routine, chosen, merged, with_first_axis
from hipfuse._jax.values import Value, dims, of_array, pin_lengths
from hipfuse._ops import Term
from hipfuse._tracing.arrays import Array


def _like(array: Array, term: Term) -> Array:
    made = Array.new(term)
    made.is_weak = array.is_weak
    return made


def _zeros(like: Term) -> Term:
    return ops.full(like.shape, 0, like.dtype)


def _pulled(seeds: Sequence[tuple[Term, Term]], variables: Sequence[Term]) -> list[Term]:
    found = ops.gradients([(result, ops.convert(seed, result.dtype)) for result, seed in seeds], variables)
    return [term or _zeros(each) for term, each in zip(found, variables, strict=True)]


@dataclasses.dataclass(eq=False, repr=False)
class Own(Routine):
    """The function is mapped over the batch's axes only when it is lowered, so no batch is differentiated."""

    function: Callable[..., Sequence[Array]]
    avals: Sequence[Any]
    batch: Shape = ()

    def lower(self, values: Sequence[Value]) -> list[Value]:
        arrays = [each.array for each in values]
        return [
            of_array(each) for each in (self._over_batch(arrays) if self.batch else self.function(*arrays))
        ]

    def _over_batch(self, arrays: Sequence[Array]) -> list[Array]:
        graph, rank = ops.active_graph(), len(self.batch)
        with ops.recording(ops.Graph("", graph.script)) as one:
            inputs = [ops.variable(ops.full(ops.shown(each.shape[rank:]), 0, each.dtype)) for each in arrays]
            one.variables.clear()
            results = self.function(*map(_like, arrays, inputs))
            terms = [each.term for each in results]
        pin_lengths(one)
        inputs += one.scalars.values()
        batch = dims(self.batch)
        given = [ops.rounded(each.term) if not each.dtype.is_inexact else each.term for each in arrays]
        given += [ops.broadcast_to(ops.runtime_scalar(graph, *key), batch) for key in one.scalars]
        copies = iter(
            graph.builder.include(
                one.builder,
                [one.builder.hint(each) for each in one.builder.free_symbols()],
                list(zip(ops.tensors_of(inputs), ops.tensors_of(given), strict=True)),
                ops.tensors_of(terms),
                ops.extents(batch),
                True,
            )
        )
        made = (
            ops.of_tensors(graph, [next(copies) for _ in ops.parts_of(each)], each.dtype) for each in terms
        )
        return list(map(_like, results, made))

    def derivative(self, moving: Flags) -> Routine:
        """A gradient is linear in its seeds, so its own gradient by those is the derivative."""
        function, are_inexact = self.function, self.are_inexact

        def derived(*arrays: Array) -> list[Array]:
            operands, tangents = arrays[: len(moving)], [each.term for each in arrays[len(moving) :]]
            with ops.variables([each.term for each in chosen(moving, operands)]) as variables:
                copies = map(_like, chosen(moving, operands), variables)
                results = chosen(
                    are_inexact, function(*merged(moving, copies, chosen(moving, operands, False)))
                )
                with ops.variables([_zeros(each.term) for each in results]) as seeds:
                    pulled = _pulled(
                        [(each.term, seed) for each, seed in zip(results, seeds, strict=True)], variables
                    )
                    return list(map(_like, results, _pulled(list(zip(pulled, tangents, strict=True)), seeds)))

        return Own(derived, chosen(are_inexact, self.avals), self.batch)

    def transposed(self, linear: Flags, avals: Sequence[Any], seeded: Flags) -> Routine:
        """A gradient conjugates, which JAX's transposition does not."""
        function, rank, known = self.function, len(self.batch), len(linear) - len(avals)

        def transposed(*arrays: Array) -> list[Array]:
            zeros = [ops.full(each.shape[rank:], 0, ops.as_dtype(each.dtype)) for each in avals]
            with ops.variables(zeros) as variables:
                results = chosen(seeded, function(*merged(linear, map(Array.new, variables), arrays[:known])))
                seeds = [
                    (each.term, ops.conj(seed.term))
                    for each, seed in zip(results, arrays[known:], strict=True)
                ]
                return [Array.new(ops.conj(each)) for each in _pulled(seeds, variables)]

        return Own(transposed, [each.update(weak_type=False) for each in avals], self.batch)

    def mapped(self, size: int, operands: Sequence[Any], are_mapped: Flags) -> list[Any]:
        spread = (jnp.broadcast_to(each, (size, *each.shape)) for each in chosen(are_mapped, operands, False))
        routine = Own(self.function, with_first_axis(size, self.avals), (size, *self.batch))
        return routine(*merged(are_mapped, chosen(are_mapped, operands), spread))
