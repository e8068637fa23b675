"""Functions that are called with 200 lengths on a GPU: their kernels, their speed, and a new shape's cost."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import hipfuse as hf
import numpy as np
import torch
from gpu_timing import replayed_microseconds

LONGEST = 20_000
TIMED = 7_001, 12_288, 19_997


def _norm(x: Any) -> Any:
    rows = x.reshape(-1, 1024)
    return rows * torch.rsqrt((rows * rows).mean(-1, keepdim=True) + 1e-6)


PATTERNS: dict[str, tuple[Callable[..., Any], Callable[[int], list[tuple[int, ...]]]]] = {
    "x[1:] - x[:-1]": (lambda x: x[1:] - x[:-1], lambda n: [(n * 4097,)]),
    "cat([past, new], 1)": (lambda *parts: torch.cat(parts, 1), lambda n: [(32, n, 128), (32, 1, 128)]),
    "norm of x.reshape(-1, 1024)": (_norm, lambda n: [(4, n, 1024)]),
    "x.sum(0) / x.shape[0]": (lambda x: x.sum(0) / x.shape[0], lambda n: [(n, 4096)]),
}


def _kernels() -> int:
    counts = hf.cache_counts()
    return counts["disk_hits"] + counts["misses"]


def _arguments(shapes: list[tuple[int, ...]]) -> list[Any]:
    return [torch.randn(shape, device="cuda") for shape in shapes]


def _host_microseconds(fused: hf.Fused, arguments: list[Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    fused(*arguments)
    return (time.perf_counter() - start) * 1e6


def _share_of_fixed(fused: hf.Fused, function: Callable[..., Any], arguments: list[Any]) -> float:
    fixed = hf.fuse(function)
    torch.testing.assert_close(fixed(*arguments), fused(*arguments), rtol=1e-4, atol=1e-4)
    return replayed_microseconds(lambda: fixed(*arguments)) / replayed_microseconds(lambda: fused(*arguments))


def main() -> None:
    lengths = np.random.default_rng(0).choice(np.arange(2, LONGEST), 400, replace=False).tolist()
    print(f"| Function | Kernels | Of the fixed speed, at {TIMED} | A new shape, us |\n|---|---|---|---|")
    for name, (function, shapes) in PATTERNS.items():
        fused, before = hf.fuse(function), _kernels()
        for length in lengths[:200]:
            arguments = _arguments(shapes(length))
            torch.testing.assert_close(fused(*arguments), function(*arguments), rtol=1e-4, atol=1e-4)
        kernels = _kernels() - before
        new = statistics.median(_host_microseconds(fused, _arguments(shapes(n))) for n in lengths[200:])
        shares = [_share_of_fixed(fused, function, _arguments(shapes(length))) for length in TIMED]
        print(f"| `{name}` | {kernels} | {', '.join(f'{each:.1%}' for each in shares)} | {new:.1f} |")


if __name__ == "__main__":
    main()
