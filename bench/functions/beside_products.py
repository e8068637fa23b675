"""Alternates fused calls with PyTorch's matrix products on the CPU, to see how much each slows the other."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import hipfuse as hf
import torch

_ROUNDS = 60


def _activation(x: Any, bias: Any) -> Any:
    return torch.nn.functional.gelu(x + bias)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _compare(rows: int, width: int) -> None:
    x, weight, bias = torch.randn(rows, width), torch.randn(width, width) / width**0.5, torch.randn(width)
    y, z, fused = x @ weight, torch.empty(rows, width), hf.fuse(_activation)
    torch.testing.assert_close(fused(y, bias), _activation(y, bias), rtol=1e-4, atol=1e-5)
    calls = {"product": lambda: torch.mm(x, weight, out=y), "fused": lambda: fused(y, bias, out=z)}

    times: dict[tuple[str, bool], list[float]] = {}
    for _ in range(_ROUNDS // 10):
        for name, call in calls.items():
            time.sleep(0.3)
            times.setdefault((name, False), []).extend([_seconds(call) for _ in range(12)][2:])
        for _ in range(10):
            for name, call in calls.items():
                times.setdefault((name, True), []).append(_seconds(call))
    for name in calls:
        alone, mixed = (statistics.median(times[name, each]) * 1e6 for each in (False, True))
        print(
            f"| {rows} x {width} | {name} | {alone:.0f} | {mixed:.0f} | {100 * (mixed / alone - 1):+.0f}% |"
        )


def main() -> None:
    print(f"{torch.get_num_threads()} threads, PyTorch {torch.__version__}\n")
    print("| Result | Call | Alone, us | In turns, us | Change |\n|---|---|---|---|---|")
    for rows, width in (1024, 512), (8192, 512), (65536, 256):
        _compare(rows, width)


if __name__ == "__main__":
    main()
