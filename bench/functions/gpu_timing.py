"""Times on a GPU with no cost of the host in them."""

import statistics
from collections.abc import Callable

import torch

_CALLS = 10
_ROUNDS = 7


def replayed_microseconds(call: Callable[[], object]) -> float:
    """The median over replays of a captured graph of several calls. The first replay only warms up."""
    graph, rounds = torch.cuda.CUDAGraph(), []
    call()
    with torch.cuda.graph(graph):
        for _ in range(_CALLS):
            call()
    for _ in range(_ROUNDS + 1):
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        begin.record()
        graph.replay()
        end.record()
        end.synchronize()
        rounds.append(float(begin.elapsed_time(end)) * 1e3 / _CALLS)
    return statistics.median(rounds[1:])


def copy_bytes_per_microsecond() -> float:
    """Bytes read plus written. It is not captured, since a captured copy takes another and slower path."""
    source = torch.zeros(1 << 30, dtype=torch.uint8, device="cuda")
    target, rounds = source.clone(), []
    for _ in range(_ROUNDS):
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        begin.record()
        for _ in range(_CALLS):
            target.copy_(source)
        end.record()
        end.synchronize()
        rounds.append(float(begin.elapsed_time(end)) * 1e3 / _CALLS)
    return 2 * int(source.nbytes) / statistics.median(rounds)
