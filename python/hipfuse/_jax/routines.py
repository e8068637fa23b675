"""One primitive for whatever hipfuse computes where JAX is tracing, with its rules for the transformations.

Each rule binds the primitive again with another routine, so they compose in any order. The derivative's
routine reads the operands and computes the rest again.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching

from hipfuse._jax.lowering import Site, rule
from hipfuse._jax.values import Value
from hipfuse._ops import Term

_Item = TypeVar("_Item")
Flags = Sequence[bool]

PRIMITIVE = Primitive("hipfuse")
PRIMITIVE.multiple_results = True
PRIMITIVE.def_abstract_eval(lambda *_operands, routine: routine.avals)


def chosen(flags: Flags, items: Iterable[_Item], wanted: bool = True) -> list[_Item]:
    return [each for flag, each in zip(flags, items, strict=True) if flag == wanted]


def merged(flags: Flags, if_true: Iterable[Any], if_false: Iterable[Any]) -> list[Any]:
    sources = iter(if_false), iter(if_true)
    return [next(sources[flag]) for flag in flags]


class Routine(ABC):
    avals: Sequence[Any]  # of the results

    @property
    def are_inexact(self) -> list[bool]:
        return [bool(jnp.issubdtype(each.dtype, jnp.inexact)) for each in self.avals]

    def __call__(self, *operands: Any) -> list[Any]:
        return list(PRIMITIVE.bind(*operands, routine=self))

    @abstractmethod
    def lower(self, values: Sequence[Value]) -> list[Value]:
        """Into the graph that is being traced."""

    @abstractmethod
    def derivative(self, moving: Flags) -> Routine:
        """From the operands and the tangents of those that move, the tangents of the inexact results."""

    @abstractmethod
    def transposed(self, linear: Flags, avals: Sequence[Any], seeded: Flags) -> Routine:
        """From the other operands and the seeded results' cotangents, those of the linear operands."""

    @abstractmethod
    def mapped(self, size: int, operands: Sequence[Any], are_mapped: Flags) -> list[Any]:
        """The results for operands of which some have a first axis of this size. Each result has one."""


def with_first_axis(size: int, avals: Sequence[Any]) -> list[Any]:
    return [jax.core.ShapedArray((size, *each.shape), each.dtype, weak_type=each.weak_type) for each in avals]


@rule("hipfuse")
def _lower(site: Site, *_terms: Term) -> list[Value]:
    found: list[Value] = site["routine"].lower(site.values)
    return found


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, routine: Routine) -> tuple[Any, Any]:
    moving = [type(each) is not ad.Zero for each in tangents]
    are_inexact = routine.are_inexact
    found = routine.derivative(moving)(*primals, *chosen(moving, tangents)) if any(are_inexact) else []
    zeros = (ad.Zero(each.to_tangent_aval()) for each in chosen(are_inexact, routine.avals, False))
    return routine(*primals), merged(are_inexact, found, zeros)


def _transpose(cotangents: Sequence[Any], *operands: Any, routine: Routine) -> list[Any]:
    linear = [bool(ad.is_undefined_primal(each)) for each in operands]
    seeded = [type(each) is not ad.Zero for each in cotangents]
    if not any(seeded):
        return [None] * len(operands)
    transposed = routine.transposed(linear, [each.aval for each in chosen(linear, operands)], seeded)
    found = transposed(*chosen(linear, operands, False), *chosen(seeded, cotangents))
    return merged(linear, found, [None] * len(operands))


def _batch(_axis: Any, operands: Sequence[Any], axes: Sequence[Any], *, routine: Routine) -> tuple[Any, Any]:
    are_mapped = [each is not None for each in axes]
    if not any(are_mapped):
        return routine(*operands), [None] * len(routine.avals)
    moved = [
        each if axis is None else jnp.moveaxis(each, axis, 0)
        for each, axis in zip(operands, axes, strict=True)
    ]
    return routine.mapped(chosen(are_mapped, moved)[0].shape[0], moved, are_mapped), [0] * len(routine.avals)


ad.primitive_jvps[PRIMITIVE] = _jvp
ad.primitive_transposes[PRIMITIVE] = _transpose
batching.fancy_primitive_batchers[PRIMITIVE] = _batch
