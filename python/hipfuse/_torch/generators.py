"""Keys for random numbers.

Each call has PyTorch draw a seed into a tensor on the device. So its generators govern the numbers, and a
captured graph, which holds that draw, gets new ones in each replay.
"""

from typing import Any

import torch

from hipfuse import _ops as ops
from hipfuse._host.script import Node
from hipfuse._torch.checks import checks_of
from hipfuse._tracing.library import node_of
from hipfuse._tracing.trace import current_trace


class Generator:
    """Stands for a `torch.Generator` that each call finds at the node."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def manual_seed(self, seed: Any) -> "Generator":
        reseed(current_trace().script.attribute(self.node, "manual_seed"), seed)
        return self

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else ops.lacking(f"torch.Generator.{name}")


def reseed(function: Any, seed: Any) -> None:
    trace = current_trace()
    trace.script.call(function, node_of(trace.script, seed), fresh=True)
    trace.notes.pop(Generator, None)


def _fill(seed: Any, generator: Any) -> None:
    seed.random_(generator=generator)


def _new_seed(generator: Generator | None) -> ops.Term:
    trace = current_trace()
    if trace.graph.stands_alone:
        return ops.declare_input(f"seed_{len(trace.notes[Generator])}", ops.int64, (), ())[0]
    seed, node = checks_of(trace).own_input(ops.int64, "seed")
    if generator is None:
        trace.script.call(torch.Tensor.random_, node, fresh=True)
    else:
        trace.script.call(_fill, node, generator.node, fresh=True)
    return seed.term


def use_seed(seed: ops.Term) -> None:
    """For the draws that follow, in a graph whose caller draws the seeds."""
    current_trace().notes[Generator] = {None: (seed, 0)}


def next_key(generator: Any) -> ops.RandomKey:
    if not isinstance(generator, Generator | None):
        raise ops.lacking("way to draw from a generator that the fused function made; pass it as an argument")
    seeds = current_trace().notes.setdefault(Generator, {})
    seed, draws = seeds.get(generator) or (_new_seed(generator), 0)
    seeds[generator] = seed, draws + 1
    return ops.RandomKey(seed, ops.scalar(draws, ops.int64))
