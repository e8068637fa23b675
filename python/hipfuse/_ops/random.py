"""Random numbers, which are a function of a key and of each element's place."""

from collections.abc import Sequence
from typing import NamedTuple

from hipfuse._host.sizes import Dim
from hipfuse._ops import dtypes
from hipfuse._ops.arithmetic import remainder
from hipfuse._ops.conversions import cast
from hipfuse._ops.dtypes import DType
from hipfuse._ops.terms import Term
from hipfuse._ops.views import extents


class RandomKey(NamedTuple):
    """Two integers with one element each. Any two keys give independent numbers."""

    seed: Term
    offset: Term


def uniform(key: RandomKey, shape: Sequence[Dim], dtype: DType) -> Term:
    """From 0 up to but not including 1."""
    graph = key.seed.graph
    made = graph.builder.random_uniform(extents(shape), key.seed.tensor, key.offset.tensor, dtype.code)
    return Term(graph, made, dtype, dtype.working)


def normal(key: RandomKey, shape: Sequence[Dim], dtype: DType) -> Term:
    graph = key.seed.graph
    made = graph.builder.random_normal(extents(shape), key.seed.tensor, key.offset.tensor, dtype.code)
    return Term(graph, made, dtype, dtype.working)


def integers(key: RandomKey, shape: Sequence[Dim], low: Term, count: Term) -> Term:
    """`count` values from `low` on, both int64. Each is likely to within count / 2**64."""
    graph = key.seed.graph
    bits = Term(
        graph, graph.builder.random_bits(extents(shape), key.seed.tensor, key.offset.tensor), dtypes.int64
    )
    return low + cast(remainder(cast(bits, dtypes.uint64), cast(count, dtypes.uint64)), dtypes.int64)
