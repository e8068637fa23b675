"""Five NumPy functions of 100 MB or more on the CPU: under `hf.fuse`, as they are, by numexpr and by jax.jit.

Each takes its library as an argument, so that JAX traces the same text. Set MALLOC_MMAP_MAX_=0,
MALLOC_ARENA_MAX=1 and MALLOC_TRIM_THRESHOLD_=100000000000, or page faults take half of everyone's time.
"""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import hipfuse as hf
import jax
import numexpr
import numpy as np


def haversine(xp: Any, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    a = xp.sin((lat2 - lat1) / 2) ** 2 + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * xp.arcsin(xp.sqrt(a))


def huber(xp: Any, guess: Any, truth: Any) -> Any:
    error = xp.abs(guess - truth)
    return xp.where(error < 0.5, 0.5 * error**2, 0.5 * (error - 0.25))


def standardize(xp: Any, x: Any) -> Any:
    return (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)


def heat_step(xp: Any, u: Any) -> Any:
    around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    return u + 0.1 * (around - 4 * u)


def most_likely(xp: Any, logits: Any) -> Any:
    weights = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
    return xp.argmax(logits, axis=1), 1 / xp.sum(weights, axis=1)


# The arguments' shapes and type, and the function as numexpr takes it, if it can.
PROGRAMS: dict[Callable[..., Any], tuple[list[tuple[int, ...]], Any, str | None]] = {
    haversine: (
        [(4_000_000,)] * 4,
        np.float64,
        "2 * 6371.0 * arcsin(sqrt(sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2))",
    ),
    huber: (
        [(8_000_000,)] * 2,
        np.float64,
        "where(abs(a - b) < 0.5, 0.5 * (a - b) ** 2, 0.5 * (abs(a - b) - 0.25))",
    ),
    standardize: ([(50_000, 256)], np.float64, None),
    heat_step: ([(5_000, 5_000)], np.float32, None),
    most_likely: ([(25_000, 1_000)], np.float32, None),
}


def _milliseconds(call: Callable[[], Any], expected: Any) -> float:
    for got, want in zip(jax.tree.leaves(call()), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)
    rounds = []
    for _ in range(7):
        start = time.perf_counter()
        jax.block_until_ready(call())
        rounds.append((time.perf_counter() - start) * 1e3)
    return statistics.median(rounds)


def _times(function: Callable[..., Any], arrays: list[Any], expression: str | None) -> dict[str, float]:
    calls = {
        "hipfuse": functools.partial(hf.fuse(functools.partial(function, np)), *arrays),
        "NumPy": functools.partial(function, np, *arrays),
        "jax.jit": functools.partial(
            jax.jit(functools.partial(function, jax.numpy)), *jax.device_put(arrays)
        ),
    }
    if expression:
        calls["numexpr"] = functools.partial(
            numexpr.evaluate, expression, dict(zip("abcd", arrays, strict=False))
        )
    expected = calls["NumPy"]()
    return {name: _milliseconds(call, expected) for name, call in calls.items()}


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    generator, names, rows = np.random.default_rng(0), ["hipfuse", "NumPy", "numexpr", "jax.jit"], []
    print(f"| Function, ms | {' | '.join(names)} |\n|---|---|---|---|---|")
    for function, (shapes, dtype, expression) in PROGRAMS.items():
        rows.append(_times(function, [generator.random(shape, dtype) for shape in shapes], expression))
        cells = (f"{rows[-1][name]:.1f}" if name in rows[-1] else "" for name in names)
        print(f"| {function.__name__} | {' | '.join(cells)} |")
    means = (
        statistics.geometric_mean(row[name] / row["hipfuse"] for row in rows if name in row) for name in names
    )
    print(f"| Geometric mean, over hipfuse's | {' | '.join(f'{each:.2f}' for each in means)} |")


if __name__ == "__main__":
    main()
