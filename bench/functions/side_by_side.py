"""Times PyTorch functions on a GPU under `hf.fuse` and under `torch.compile`, and checks both results.

Each function has a process of its own. All compile at once; then they take turns, so nothing else runs on the
GPU while one is timed.
"""

import argparse
import concurrent.futures
import functools
import json
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import hipfuse as hf
import torch
from gpu_timing import copy_bytes_per_microsecond, replayed_microseconds

Function = Callable[..., Any]


class Case(NamedTuple):
    function: Function
    arguments: Callable[[], tuple[Any, ...]]
    unread_bytes: int = 0  # of the arguments, such as the rows of a table that no index names
    check: Callable[..., bool] | None = None  # given the result and the arguments, if eager's would differ
    moves_memory: bool = True  # else arithmetic bounds it, and its share counts in no mean
    is_trained: bool = False  # the last argument is the result's gradient, and the backward pass counts too


class Figures(NamedTuple):
    moved_bytes: int
    ours: float
    theirs: float | None  # a wrong result gets no time
    first_ms: float
    plan: str


def _leaves(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def _widened(argument: Any) -> Any:
    return argument.double() if argument.is_floating_point() else argument


def _agrees(got: Any, want: Any) -> bool:
    if got.shape != want.shape or not got.is_floating_point():
        return bool(torch.equal(got, want))
    step = 0.02 if got.element_size() == 2 else 1e-3
    got, want = got.double(), want.double()
    return bool(((got - want).abs() <= step * (want.abs() + want.abs().mean())).all())


def _step(function: Function, *arguments: Any) -> tuple[Any, ...]:
    """The leaves are new each time, since an old one would tie a captured backward pass to its stream."""
    given = [each.detach().requires_grad_(each.is_floating_point()) for each in arguments[:-1]]
    result, leaves = function(*given), [each for each in given if each.requires_grad]
    return result.detach(), *torch.autograd.grad(result, leaves, arguments[-1].to(result.dtype))


def _timed(case: Case, function: Function) -> Function:
    return functools.partial(_step, function) if case.is_trained else function


def _is_right(case: Case, result: Any, arguments: tuple[Any, ...]) -> bool:
    if case.check:
        return case.check(result, *arguments)
    expected = _timed(case, case.function)(*map(_widened, arguments))
    return all(_agrees(*pair) for pair in zip(_leaves(result), _leaves(expected), strict=True))


def _measure(case: Case, turn: Any, compiled: Any) -> Figures:
    try:
        torch.manual_seed(0)
        arguments = case.arguments()
        forward, read_again = hf.fuse(case.function), arguments[:-1] if case.is_trained else ()
        fused = _timed(case, forward)
        peer = _timed(case, torch.compile(case.function, fullgraph=True, dynamic=False))
        peer(*arguments)
        hf.fuse(torch.neg)(torch.ones(1, device="cuda"))  # a process loads the compiler only once
    finally:
        compiled.wait()
    with turn:
        start = time.perf_counter()
        result = fused(*arguments)
        torch.cuda.synchronize()
        first = time.perf_counter() - start
        if not _is_right(case, result, arguments):
            raise RuntimeError("hipfuse is wrong")
        peer_is_right = _is_right(case, peer(*arguments), arguments)
        torch.cuda.empty_cache()
        return Figures(
            sum(each.nbytes for each in (*arguments, *read_again, *_leaves(result))) - case.unread_bytes,
            replayed_microseconds(lambda: fused(*arguments)),
            replayed_microseconds(lambda: peer(*arguments)) if peer_is_right else None,
            first * 1e3,
            forward.explain(*read_again or arguments).splitlines()[0].partition(": ")[2],
        )


def _measure_named(cases: Callable[[], dict[str, Case]], name: str, turn: Any, compiled: Any) -> Figures:
    return _measure(cases()[name], turn, compiled)


def _row(cells: Iterable[object]) -> None:
    print("|", " | ".join(f"{each:.1f}" if isinstance(each, float) else str(each) for each in cells), "|")


def _save(path: Path, bandwidth: float, figures: dict[str, Figures]) -> None:
    """In the form of the peers' results, for their chart."""
    graphs = [
        {"name": name, "bytes": own.moved_bytes, "floor_us": own.moved_bytes / bandwidth}
        | {"hipfuse": {"us": own.ours, "verified": True}}
        | {"compile": {"us": own.theirs, "verified": own.theirs is not None}}
        for name, own in figures.items()
    ]
    machine = {"device": "cuda:0", "model": torch.cuda.get_device_name(), "copy_gb_per_s": bandwidth / 1e3}
    run = {"replayed": True, "packages": {"torch": torch.__version__}, "peers": ["compile"], "graphs": graphs}
    path.write_text(json.dumps({"version": 1, **machine, **run}, indent=1) + "\n", encoding="utf-8")


def main(description: str | None, cases: Callable[[], dict[str, Case]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("filters", nargs="*", help="only the functions whose names have one of these")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="saves the figures that memory bounds, as JSON"
    )
    options = parser.parse_args()
    filters = options.filters or [""]
    names = [name for name in cases() if any(each in name for each in filters)]
    if not names or not torch.cuda.is_available():
        parser.error("this needs a GPU" if names else f"the functions are {', '.join(cases())}")

    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, concurrent.futures.ProcessPoolExecutor(len(names), context) as pool:
        turn, compiled = manager.Lock(), manager.Barrier(len(names))
        futures = {name: pool.submit(_measure_named, cases, name, turn, compiled) for name in names}
        concurrent.futures.wait(futures.values())

    bandwidth, figures = copy_bytes_per_microsecond(), {}
    print(f"{torch.cuda.get_device_name()}, copy {bandwidth / 1e3:.0f} GB/s, PyTorch {torch.__version__}\n")
    _row(["Function", "Floor, us", "hipfuse", "torch.compile", "Share, %", "First call, ms", "Plan"])
    _row(["---"] * 7)
    for name, future in futures.items():
        if error := future.exception():
            _row([name, repr(error)])
            continue
        moved, ours, theirs, first, plan = figures[name] = future.result()
        share = 100 * moved / bandwidth / ours if cases()[name].moves_memory else "arithmetic"
        _row([name, moved / bandwidth, ours, theirs or "wrong", share, first, plan])

    bound = {name: own for name, own in figures.items() if cases()[name].moves_memory}
    if shares := [100 * own.moved_bytes / bandwidth / own.ours for own in bound.values()]:
        print(
            f"\nShare of the floor, geometric mean of {len(shares)}: {statistics.geometric_mean(shares):.1f}%"
        )
    if gains := [own.theirs / own.ours for own in figures.values() if own.theirs]:
        print(f"Over torch.compile, geometric mean of {len(gains)}: {statistics.geometric_mean(gains):.2f}x")
    if firsts := [own.first_ms for own in figures.values()]:
        print(f"First call: median {statistics.median(firsts):.0f} ms, worst {max(firsts):.0f} ms")
    if options.out:
        _save(options.out, bandwidth, bound)
    if len(figures) < len(names):
        raise SystemExit(1)
