"""A fused call under jax.jit, grad, vmap and their kin.

The function becomes a jaxpr, which JAX itself differentiates and maps. So a gradient has JAX's choices at
ties, and follows `custom_jvp`, `custom_vjp` and `stop_gradient`. What comes of that is fused again.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax

from hipfuse._jax import memory
from hipfuse._jax.library import Jax
from hipfuse._jax.routines import Flags, Routine, chosen, merged, with_first_axis
from hipfuse._jax.tracers import Traced
from hipfuse._jax.values import Value, value_of
from hipfuse._tracing.history import History
from hipfuse._tracing.trace import Trace


@dataclasses.dataclass(eq=False, repr=False)
class Staged(Routine):
    function: Callable[..., Sequence[Any]]  # of JAX's arrays
    avals: Sequence[Any]

    def lower(self, values: Sequence[Value]) -> list[Value]:
        return [value_of(each) for each in self.function(*map(Traced, values))]

    def derivative(self, moving: Flags) -> Routine:
        function, are_inexact = self.function, self.are_inexact

        def derived(*given: Any) -> Any:
            operands, still = given[: len(moving)], chosen(moving, given[: len(moving)], False)
            return jax.jvp(
                lambda *moved: chosen(are_inexact, function(*merged(moving, moved, still))),
                chosen(moving, operands),
                list(given[len(moving) :]),
            )[1]

        return Staged(derived, chosen(are_inexact, self.avals))

    def transposed(self, linear: Flags, avals: Sequence[Any], seeded: Flags) -> Routine:
        function, known = self.function, len(linear) - len(avals)

        def transposed(*given: Any) -> Any:
            pull = jax.linear_transpose(
                lambda *unknown: chosen(seeded, function(*merged(linear, unknown, given[:known]))),
                *(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in avals),
            )
            return pull(list(given[known:]))

        return Staged(transposed, avals)

    def mapped(self, size: int, operands: Sequence[Any], are_mapped: Flags) -> list[Any]:
        function = jax.vmap(self.function, tuple(0 if each else None for each in are_mapped))
        return Staged(function, with_first_axis(size, self.avals))(*operands)


class _Staging(Jax):
    """No array has a term yet, so each of hipfuse's own functions waits in the jaxpr."""

    def is_deferred(self, value: object) -> bool:
        return True


def _are_arrays(leaves: Sequence[Any]) -> list[bool]:
    return [isinstance(each, jax.Array) for each in leaves]


def call(name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The arrays that the function reads from elsewhere become operands too, as the jaxpr's constants."""
    leaves, structure = jax.tree.flatten((args, kwargs))
    are_arrays = _are_arrays(leaves)
    returned: list[Any] = []

    def flat(*arrays: Any) -> list[Any]:
        own_args, own_kwargs = jax.tree.unflatten(
            structure, merged(are_arrays, arrays, chosen(are_arrays, leaves, False))
        )
        results, tree = jax.tree.flatten(function(*own_args, **own_kwargs))
        returned[:] = tree, _are_arrays(results), chosen(_are_arrays(results), results, False)
        return chosen(returned[1], results)

    operands = chosen(are_arrays, leaves)
    with Trace(name, _Staging(), memory.example_on(jax.local_devices()[0]), name, History()).running():
        closed = jax.make_jaxpr(flat)(*operands)
    jaxpr, count = closed.jaxpr, len(closed.consts)
    routine = Staged(
        lambda *given: jax.core.eval_jaxpr(jaxpr, given[:count], *given[count:]), closed.out_avals
    )
    tree, flags, others = returned
    return jax.tree.unflatten(
        tree, merged(flags, routine(*closed.consts, *operands) if any(flags) else [], others)
    )
